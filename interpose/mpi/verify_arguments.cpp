#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <thread>

#include "mpi/verify.hpp"

namespace tutti::mpi {
namespace {

using Statement = ArgumentCheck::Statement;

template <typename... Values>
void write(Statement::Text& text, fmt::format_string<Values...> format, Values&&... values) {
  fmt::format_to_n(text.data(), text.size() - 1, format, std::forward<Values>(values)...);
}

Statement state(Collective collective, CallForm form, const BoundCall* bound) {
  Statement statement;
  write(statement.collective, "{}", function_name(collective, form));
  write(statement.validity, "{} arguments", bound != nullptr ? "valid" : "invalid");
  if (bound == nullptr) {
    return statement;
  }
  write(statement.root, "{}", bound->call.root);
  write(statement.op, "{}", describe_reduction(bound->prepared->kind));
  if (!lacks_common_size(collective)) {
    write(statement.size, "{} bytes", bound->call.bytes);
  }
  return statement;
}

}  // namespace

ArgumentCheck::ArgumentCheck(Communicator& communicator, Collective collective, CallForm form,
                             const BoundCall* bound)
    : engine_(communicator.team().context().engine()),
      reach_(communicator.team().reach()),
      own_(state(collective, form, bound)) {
  if (reach_.size() == 1) {
    return;
  }
  MPI_Comm comm = communicator.comm();
  statements_.resize(reach_.job_ranks.size());
  require_success(PMPI_Iallgather(&own_, sizeof own_, MPI_BYTE, statements_.data(), sizeof own_,
                                  MPI_BYTE, comm, &gathering_),
                  "MPI_Iallgather");
  if (bound != nullptr && has_uneven_blocks(collective)) {
    list_blocks(bound->call);
    require_success(PMPI_Ialltoall(sent_bytes_.data(), 1, MPI_UINT64_T, arriving_bytes_.data(), 1,
                                   MPI_UINT64_T, comm, &trading_),
                    "MPI_Ialltoall");
  }
}

void ArgumentCheck::list_blocks(const Call& call) {
  const Collective collective = call.collective;
  for (int rank = 0; rank < reach_.size(); ++rank) {
    const bool is_sent_to = collective != Collective::gatherv || rank == call.root;
    const bool is_heard = collective != Collective::scatterv || rank == call.root;
    sent_bytes_.push_back(is_sent_to ? call.input.size(sends_to_each(collective) ? rank : 0) : 0);
    room_bytes_.push_back(is_heard ? call.output.size(receives_from_each(collective) ? rank : 0)
                                   : 0);
  }
  // A call with edges has only those, and any other has none.
  for (const Edge& edge : call.edges) {
    sent_bytes_[static_cast<std::size_t>(edge.rank)] += edge.out.block_bytes;
    room_bytes_[static_cast<std::size_t>(edge.rank)] += edge.in.block_bytes;
  }
  arriving_bytes_.resize(sent_bytes_.size());
}

void ArgumentCheck::compare(Statement::Text Statement::*field, std::string_view what) const {
  if (std::ranges::all_of(statements_, [&](const Statement& statement) {
        return statement.*field == own_.*field;
      })) {
    return;
  }
  std::map<std::string_view, std::vector<int>> ranks_by_value;
  for (std::size_t index = 0; index < statements_.size(); ++index) {
    ranks_by_value[(statements_[index].*field).data()].push_back(reach_.job_ranks[index]);
  }
  std::vector<std::string> parts;
  parts.reserve(ranks_by_value.size());
  for (const auto& [value, holders] : ranks_by_value) {
    parts.push_back(fmt::format("{} on {}", value, list_ranks(holders)));
  }
  // One rank speaks, unless it is not looking at its call in flight.
  std::this_thread::sleep_for(std::chrono::seconds{reach_.own_rank == 0 ? 0 : 5});
  abort_job(fmt::format("TUTTI_VERIFY: ranks differ in the {} of a call to {}: {}", what,
                        statements_.front().collective.data(), fmt::join(parts, "; ")));
}

bool ArgumentCheck::has_passed() {
  if (!test(gathering_)) {
    return false;
  }
  compare(&Statement::collective, "collective");
  compare(&Statement::validity, "validity");
  compare(&Statement::root, "root");
  compare(&Statement::op, "op");
  compare(&Statement::size, "size");
  statements_.clear();
  if (!test(trading_)) {
    return false;
  }
  for (std::size_t rank = 0; rank < arriving_bytes_.size(); ++rank) {
    if (std::cmp_not_equal(rank, reach_.own_rank) && arriving_bytes_[rank] != room_bytes_[rank]) {
      abort_job(fmt::format(
          "TUTTI_VERIFY: ranks differ in the size of a block in {}: rank {} sends {} bytes, but "
          "rank {} expects {}",
          function(), reach_.job_ranks[rank], arriving_bytes_[rank],
          reach_.job_rank(reach_.own_rank), room_bytes_[rank]));
    }
  }
  arriving_bytes_.clear();
  return true;
}

[[gnu::noinline]] void ArgumentCheck::wait() {
  engine_.wait_until([this] { return has_passed(); });
}

}  // namespace tutti::mpi
