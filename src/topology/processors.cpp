#include "topology/processors.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string_view>

#include "apart/apart.hpp"
#include "apart/modules.h"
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
  tutti_caches found{.cache = -1, .numa_node = -1, .package = -1};
  Caches caches;
  std::string failure;
  if (void* find = function_apart("libtutti-hwloc.so", "tutti_find_caches", failure)) {
    reinterpret_cast<decltype(&tutti_find_caches)>(find)(&found);
  } else {
    caches.warning = "going on without knowing the host's caches: " + failure;
  }
  caches.own = {.cache = found.cache, .numa_node = found.numa_node, .package = found.package};
  if (found.cache_count > 0) {
    caches.bytes_per_rank = found.cache_bytes / static_cast<std::size_t>(divide_rounding_up(
                                                    ranks_on_host, found.cache_count));
  }
  return caches;
}

}  // namespace tutti
