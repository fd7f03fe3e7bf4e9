// What all ranks settle in Init, so that each can decide alike from then on without asking.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/native_mpi.hpp"
#include "select/selector.hpp"
#include "topology/layout.hpp"
#include "topology/processors.hpp"

namespace tutti {

/// What a rank brings to the agreement.
struct Situation {
  Variables variables;
  Whereabouts whereabouts;
  std::string prefix;  ///< Of the installation.
  bool (*may_get_gpu_buffers)() = [] { return false; };
  Caches (*find_caches)(int ranks_on_host) = [](int) { return Caches{}; };
};

struct Agreement {
  Settings settings;
  /// Why every call goes to the native MPI; if so, only the settings and the host count are known.
  std::string stand_aside_reason;
  int host_count = 0;
  std::uint64_t job_key = 0;
  int ranks_per_processor = 1;
  std::shared_ptr<const Table> table;
  Grid grid;
  std::vector<Place> places;
  std::size_t own_cache_bytes = SIZE_MAX;  ///< It steers only how this rank copies.

  // On rank 0 alone.
  std::vector<std::string> notes;  ///< Which it has printed.
  std::string table_file;
  std::vector<std::string> host_names;  ///< By rank.
};

/// Collective over the job. Rank 0 hears from all and decides, so the others' traffic and memory
/// grow only by each rank's place.
Agreement agree(NativeMpi& job, const Situation& situation);

}  // namespace tutti
