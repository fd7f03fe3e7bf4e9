// What all ranks settle in Init, so that each can decide alike from then on without asking.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mpi/host.hpp"
#include "select/selector.hpp"
#include "topology/layout.hpp"

namespace tutti::mpi {

struct Agreement {
  Settings settings;
  /// Why every call goes to the host; if so, only the settings and the host count are known.
  std::string stand_aside_reason;
  std::vector<std::string> notes;  ///< On rank 0, which has printed them.
  int host_count = 0;
  std::uint64_t job_key = 0;
  int ranks_per_processor = 1;
  std::shared_ptr<const Table> table;
  std::string table_file;  ///< On rank 0.
  Grid grid;
  std::vector<Place> places;
  std::size_t own_cache_bytes = SIZE_MAX;  ///< It steers only how this rank copies.
};

/// Collective over the job.
Agreement agree(Company& job, std::string_view mpi_version);

/// Collective: rank 0's text, on all ranks.
std::string broadcast_text(MPI_Comm comm, std::string text);

/// Collective: all ranks' texts, on rank 0.
std::vector<std::string> gather_texts(MPI_Comm comm, const std::string& text);

}  // namespace tutti::mpi
