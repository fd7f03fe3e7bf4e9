#include "mpi/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "common/text.hpp"
#include "execute/channel.hpp"

namespace tutti::mpi {
namespace {

bool host_is_threaded() {
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

std::string host_version() {
  // Twice the room: the limit is the running MPI's, not that of the header that we were built with.
  std::vector<char> text(2 * MPI_MAX_LIBRARY_VERSION_STRING);
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  const std::vector<std::string_view> parts = split(text.data(), ",\n");
  return parts.empty() ? "" : fmt::to_string(fmt::join(split(parts.front(), " \t"), " "));
}

std::vector<int> world_ranks() {
  int size = 0;
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  std::vector<int> ranks(static_cast<std::size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

Company private_company(const std::vector<int>& ranks) {
  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  require_success(PMPI_Comm_dup(MPI_COMM_WORLD, &comm), "MPI_Comm_dup");
  PMPI_Comm_rank(comm, &rank);
  return {comm, comm, ranks, rank};
}

std::uint32_t count_contexts() {
  constexpr std::uint32_t transport_tags = 1U << 24;
  const int* largest_tag = nullptr;
  int is_known = 0;
  PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&largest_tag), &is_known);
  const std::uint32_t tags =
      is_known != 0 ? static_cast<std::uint32_t>(*largest_tag) + 1 : 1U << 15;
  return std::min(tags, transport_tags) >> Channel::context_shift;
}

}  // namespace

Job::Job()
    : is_threaded_(host_is_threaded()),
      host_mpi_(host_version()),
      ranks_(world_ranks()),
      company_(private_company(ranks_)),
      host_transport_(company_.comm(), is_threaded_),
      agreed_(agree(company_, host_mpi_)),
      context_count_(count_contexts()) {
  for (const std::string& note : agreed_.notes) {
    ledger_.note(note);
  }
  company_.is_oversubscribed = agreed_.ranks_per_processor > 1;
  if (!agreed_.stand_aside_reason.empty()) {
    return;
  }
  if (settings().transport == TransportSetting::automatic &&
      static_cast<std::size_t>(agreed_.host_count) < ranks_.size()) {
    connect_neighbours();
  }
  fabric_.emplace(FabricOptions{
      .own_rank = own_rank(),
      .job_size = static_cast<int>(ranks_.size()),
      .job_key = agreed_.job_key,
      .provider = settings().provider,
      .interface = settings().interface,
      .is_forced = settings().transport == TransportSetting::fabric,
      .is_threaded = is_threaded_,
      .is_one_host = agreed_.host_count == 1,
  });
}

void Job::connect_neighbours() {
  const auto host_of = [&](int rank) {
    return agreed_.places[static_cast<std::size_t>(rank)].host;
  };
  std::vector<int> neighbours;
  std::ranges::copy_if(ranks_, std::back_inserter(neighbours), [&](int rank) {
    return rank != own_rank() && host_of(rank) == host_of(own_rank());
  });
  std::string failure;
  shared_memory_ =
      SharedMemory::connect(company_, neighbours, agreed_.job_key, is_threaded_, failure);
  if (!shared_memory_) {
    complain(fmt::format("going on without shared memory: {}", failure), own_rank() == 0);
  }
}

void Job::finish() {
  const bool may_have_used_fabric =
      settings().transport == TransportSetting::fabric ||
      (settings().transport == TransportSetting::automatic && agreed_.host_count > 1);
  if (fabric_ && may_have_used_fabric) {
    fabric_->close(company_);
  }
  if (is_reporting()) {
    deliver_report();
  }
  MPI_Comm comm = company_.comm();
  PMPI_Comm_free(&comm);
}

void Job::deliver_report() {
  RunReport report = ledger_.report();
  // Merged along a binomial tree, so that no rank holds more than a few reports.
  const auto size = static_cast<int>(ranks_.size());
  constexpr int tag = 0;
  for (int distance = 1; distance < size; distance *= 2) {
    if ((own_rank() & distance) != 0) {
      const std::string text = to_json(report);
      PMPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, own_rank() - distance, tag,
                private_comm());
      return;
    }
    if (const int sender = own_rank() + distance; sender < size) {
      MPI_Status status;
      int length = 0;
      PMPI_Probe(sender, tag, private_comm(), &status);
      PMPI_Get_count(&status, MPI_CHAR, &length);
      std::string text(static_cast<std::size_t>(length), '\0');
      PMPI_Recv(text.data(), length, MPI_CHAR, sender, tag, private_comm(), &status);
      report.merge(run_report_from_json(text));
    }
  }
  report.host_mpi = host_mpi_;
  report.table = agreed_.table_file;
  report.ranks = size;
  report.hosts = agreed_.host_count;
  deliver(report, settings().report_file);
}

void Job::complain(const std::string& text, bool is_spokesman) {
  if (ledger_.note(text) && is_spokesman) {
    warn(text);
  }
}

std::uint32_t Job::claim_context() {
  const std::lock_guard lock{mutex_};
  if (free_contexts_.empty()) {
    return next_context_ < context_count_ ? next_context_++ : 0;
  }
  const std::uint32_t context = free_contexts_.back();
  free_contexts_.pop_back();
  return context;
}

void Job::release_context(std::uint32_t context) {
  const std::lock_guard lock{mutex_};
  free_contexts_.push_back(context);
}

}  // namespace tutti::mpi
