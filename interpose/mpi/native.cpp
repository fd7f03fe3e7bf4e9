#include "mpi/native.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "abi/abi.hpp"
#include "common/text.hpp"
#include "mpi/loaded.hpp"
#include "mpi/native_wire.hpp"

namespace tutti::mpi {
namespace {

constexpr int report_tag = 0;
constexpr int unsent_tag = 1;

std::string library_version() {
  // Twice the room: the limit is the running MPI's, not that of the header that we were built with.
  std::vector<char> text(2 * MPI_MAX_LIBRARY_VERSION_STRING);
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  const std::vector<std::string_view> parts = split(text.data(), ",\n");
  return parts.empty() ? "" : fmt::to_string(fmt::join(split(parts.front(), " \t"), " "));
}

}  // namespace

void require_success(int code, const char* function) {
  if (code != MPI_SUCCESS) {
    throw std::runtime_error{fmt::format("the host's {} failed with code {}", function, code)};
  }
}

void abort_job(std::string_view message) noexcept {
  warn(message);
  // A launcher drops output that is still under way when the job is aborted.
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  PMPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

void abort_after(const char* doing, const std::exception& error) noexcept {
  std::array<char, 512> message{};
  std::snprintf(message.data(), message.size(), "failed in %s: %s", doing, error.what());
  abort_job(message.data());
}

int raise_error(MPI_Comm comm, int code) {
  PMPI_Comm_call_errhandler(comm, code);
  return code;
}

bool test(MPI_Request& request) {
  int is_done = 0;
  require_success(PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE), "MPI_Test");
  return is_done != 0;
}

void Job::all_gather(const void* own, void* all, std::size_t bytes,
                     const std::function<void()>& while_waiting) {
  const auto count = static_cast<int>(bytes);
  if (!while_waiting) {
    return require_success(PMPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, comm_),
                           "MPI_Allgather");
  }
  MPI_Request request = MPI_REQUEST_NULL;
  require_success(PMPI_Iallgather(own, count, MPI_BYTE, all, count, MPI_BYTE, comm_, &request),
                  "MPI_Iallgather");
  while (!test(request)) {
    while_waiting();
  }
}

Job::Job() {
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  // Open MPI takes its locks at every level but the lowest, and programs rely on it: under PETSc's
  // MPI_THREAD_FUNNELED, the threads of PT-Scotch 7 make collective calls at once.
  is_threaded = level != MPI_THREAD_SINGLE;
  moves_calls_in_flight = abi::runs_progress_hook_in_every_wait();
  version = library_version();
  require_success(PMPI_Comm_dup(MPI_COMM_WORLD, &comm_), "MPI_Comm_dup");
  int size = 0;
  PMPI_Comm_size(comm_, &size);
  PMPI_Comm_rank(comm_, &own_rank_);
  ranks_.resize(static_cast<std::size_t>(size));
  std::iota(ranks_.begin(), ranks_.end(), 0);
  require_success(PMPI_Irecv(nullptr, 0, MPI_BYTE, (own_rank_ + 1) % size, unsent_tag, comm_,
                             &standing_receive_),
                  "MPI_Irecv");
}

void Job::close() {
  PMPI_Cancel(&standing_receive_);
  PMPI_Wait(&standing_receive_, MPI_STATUS_IGNORE);
  PMPI_Comm_free(&comm_);
}

/// A probe does not drive every MPI's every network; a test of an open receive does.
void Job::drive() {
  if (const std::unique_lock lock{driving_, std::try_to_lock}; lock) {
    const bool would_yield = does_engine_yield && abi::set_yielding(false);
    test(standing_receive_);
    if (would_yield) {
      abi::set_yielding(true);
    }
  }
}

void Job::barrier(const std::function<void()>& while_waiting) {
  MPI_Request request = MPI_REQUEST_NULL;
  require_success(PMPI_Ibarrier(comm_, &request), "MPI_Ibarrier");
  while (!test(request)) {
    while_waiting();
  }
}

std::unique_ptr<Transport> Job::open_transport(std::uint64_t job_key) {
  return open_native_transport(comm_, job_key);
}

/// hcoll is loaded even where it is switched off, but its plug-ins are not.
std::string_view Job::collectives_in_network() const {
  if (has_loaded({"libsharp_coll."})) {
    return "SHARP";
  }
  return has_loaded({"hmca_bcol_"}) ? "hcoll" : "";
}

std::string Job::broadcast(std::string text) {
  auto length = static_cast<int>(text.size());
  require_success(PMPI_Bcast(&length, 1, MPI_INT, 0, comm_), "MPI_Bcast");
  text.resize(static_cast<std::size_t>(length));
  require_success(PMPI_Bcast(text.data(), length, MPI_CHAR, 0, comm_), "MPI_Bcast");
  return text;
}

std::vector<std::string> Job::gather(const std::string& text) {
  const auto length = static_cast<int>(text.size());
  std::vector<int> lengths(own_rank_ == 0 ? ranks_.size() : 0);
  require_success(PMPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, comm_),
                  "MPI_Gather");
  std::vector<int> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string joined(static_cast<std::size_t>(starts.back()), '\0');
  require_success(PMPI_Gatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(),
                               starts.data(), MPI_CHAR, 0, comm_),
                  "MPI_Gatherv");
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    texts.emplace_back(joined.data() + starts[index], joined.data() + starts[index + 1]);
  }
  return texts;
}

/// Along a binomial tree, so that no rank holds more than a few profiles.
Profile Job::merge(Profile own) {
  const auto size = static_cast<int>(ranks_.size());
  for (int distance = 1; distance < size; distance *= 2) {
    if ((own_rank_ & distance) != 0) {
      const std::string text = to_bytes(own);
      PMPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, own_rank_ - distance,
                report_tag, comm_);
      break;
    }
    if (const int sender = own_rank_ + distance; sender < size) {
      MPI_Status status;
      int length = 0;
      PMPI_Probe(sender, report_tag, comm_, &status);
      PMPI_Get_count(&status, MPI_CHAR, &length);
      std::string text(static_cast<std::size_t>(length), '\0');
      PMPI_Recv(text.data(), length, MPI_CHAR, sender, report_tag, comm_, &status);
      own.merge(profile_from_bytes(text));
    }
  }
  return own;
}

}  // namespace tutti::mpi
