#include "topology/processors.hpp"

#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <memory>
#include <string_view>

#include "common/numbers.hpp"

namespace tutti {

Whereabouts find_whereabouts() {
  Whereabouts own;
  gethostname(own.host_name.data(), own.host_name.size() - 1);
  std::ifstream{"/proc/sys/kernel/random/boot_id"}.getline(own.boot_id.data(), own.boot_id.size());
  if (sched_getaffinity(0, sizeof own.processors, &own.processors) != 0) {
    // More processors than the set can hold, and so no shortage.
    std::ranges::fill(own.processors.__bits, ~0UL);
  }
  return own;
}

std::vector<int> number_hosts(std::span<const Whereabouts> ranks) {
  std::map<std::pair<std::string_view, std::string_view>, int> numbers;
  // A rank that could not read its boot id, as with no descriptor left, is still on its host.
  const bool has_boot_ids =
      std::ranges::none_of(ranks, [](const Whereabouts& rank) { return rank.boot_id[0] == '\0'; });
  std::vector<int> hosts;
  for (const Whereabouts& rank : ranks) {
    const auto next = static_cast<int>(numbers.size());
    const char* boot_id = has_boot_ids ? rank.boot_id.data() : "";
    hosts.push_back(numbers.try_emplace({rank.host_name.data(), boot_id}, next).first->second);
  }
  return hosts;
}

int most_ranks_per_processor(std::span<const Whereabouts> ranks) {
  struct Demand {
    int ranks = 0;
    cpu_set_t processors{};
  };
  std::map<std::string_view, Demand> machines;
  for (const Whereabouts& rank : ranks) {
    Demand& demand =
        machines[rank.boot_id[0] != '\0' ? rank.boot_id.data() : rank.host_name.data()];
    ++demand.ranks;
    CPU_OR(&demand.processors, &demand.processors, &rank.processors);
  }
  int most = 1;
  for (const auto& [name, demand] : machines) {
    const int processors = std::max(1, CPU_COUNT(&demand.processors));
    most = std::max(most, divide_rounding_up(demand.ranks, processors));
  }
  return most;
}

Caches find_caches(int ranks_on_host) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) {
    return {};
  }
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner{
      topology, hwloc_topology_destroy};
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> binding{hwloc_bitmap_alloc(),
                                                                              hwloc_bitmap_free};
  // Every rank of a host does this at once, so it reads no more than it needs and moves nowhere.
  hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (hwloc_topology_load(topology) != 0 ||
      hwloc_get_cpubind(topology, binding.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    return {};
  }
  Caches caches;
  if (hwloc_obj_t first = hwloc_get_obj_by_type(topology, HWLOC_OBJ_L3CACHE, 0)) {
    const int count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_L3CACHE);
    caches.bytes_per_rank = first->attr->cache.size /
                            static_cast<std::size_t>(divide_rounding_up(ranks_on_host, count));
  }
  const auto enclosing = [&](hwloc_obj_type_t level) {
    hwloc_obj_t domain =
        hwloc_get_next_obj_covering_cpuset_by_type(topology, binding.get(), level, nullptr);
    const bool encloses =
        domain != nullptr && hwloc_bitmap_isincluded(binding.get(), domain->cpuset) != 0;
    return encloses ? hwloc_bitmap_first(domain->cpuset) : -1;
  };
  caches.own = {.cache = enclosing(HWLOC_OBJ_L3CACHE),
                .numa_node = enclosing(HWLOC_OBJ_NUMANODE),
                .package = enclosing(HWLOC_OBJ_PACKAGE)};
  return caches;
}

}  // namespace tutti
