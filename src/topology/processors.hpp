// What this process can find out about where it runs.
#pragma once

#include <sched.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "topology/layout.hpp"

namespace tutti {

/// Plain bytes, so that ranks can exchange it.
struct Whereabouts {
  std::array<char, 72> host_name{};
  /// Tells running kernels apart: containers on one machine differ in name but share processors.
  std::array<char, 40> boot_id{};
  cpu_set_t processors{};
};

Whereabouts find_whereabouts();

/// For each rank, its host's number. Hosts are numbered in the order of their first ranks.
std::vector<int> number_hosts(std::span<const Whereabouts> ranks);

/// On the most crowded machine, rounded up.
int most_ranks_per_processor(std::span<const Whereabouts> ranks);

struct Caches {
  /// The cache, NUMA node and package that this process is bound within, each -1 if it is not. The
  /// caller fills in the host.
  Place own = {.cache = -1, .numa_node = -1, .package = -1};
  /// How much of the host's last-level caches each of its ranks can count on.
  std::size_t bytes_per_rank = SIZE_MAX;
  std::string warning;  ///< For the user, if hwloc could not be asked.
};

Caches find_caches(int ranks_on_host);

}  // namespace tutti
