#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "mpi/verify.hpp"

namespace tutti::mpi {
namespace {

/// A call in words, as far as it must be the same on all ranks.
struct Statement {
  using Text = std::array<char, 48>;

  Text collective{};
  Text validity{};
  Text root{};
  Text op{};
  Text size{};
};

template <typename... Values>
void write(Statement::Text& text, fmt::format_string<Values...> format, Values&&... values) {
  fmt::format_to_n(text.data(), text.size() - 1, format, std::forward<Values>(values)...);
}

Statement state(const Arguments& arguments, const PlannedCall* planned) {
  Statement statement;
  write(statement.collective, "{}", function_name(arguments.collective));
  write(statement.validity, "{} arguments", planned != nullptr ? "valid" : "invalid");
  if (planned == nullptr) {
    return statement;
  }
  const Call& call = planned->call;
  write(statement.root, "{}", call.root);
  write(statement.op, "{}", describe_reduction(planned->kind));
  if (!lacks_common_size(call.collective)) {
    write(statement.size, "{} bytes", call.bytes);
  }
  return statement;
}

/// One rank speaks, and the others wait to be ended with it.
[[noreturn]] void fail(CommBootstrap& ranks, bool is_spokesman, const std::string& message) {
  if (!is_spokesman) {
    PMPI_Barrier(ranks.comm());
  }
  abort_job("TUTTI_VERIFY: " + message);
}

void compare(CommBootstrap& ranks, const std::vector<Statement>& statements,
             Statement::Text Statement::*field, std::string_view what) {
  if (std::ranges::all_of(statements, [&](const Statement& statement) {
        return statement.*field == statements.front().*field;
      })) {
    return;
  }
  std::map<std::string_view, std::vector<int>> ranks_by_value;
  for (std::size_t index = 0; index < statements.size(); ++index) {
    ranks_by_value[(statements[index].*field).data()].push_back(ranks.members()[index]);
  }
  std::vector<std::string> parts;
  parts.reserve(ranks_by_value.size());
  for (const auto& [value, holders] : ranks_by_value) {
    parts.push_back(fmt::format("{} on {}", value, list_ranks(holders)));
  }
  fail(ranks, ranks.own_index() == 0,
       fmt::format("ranks differ in the {} of a call to {}: {}", what,
                   statements.front().collective.data(), fmt::join(parts, "; ")));
}

/// In the v-forms, each block's two ends must agree on its size.
void compare_blocks(CommBootstrap& ranks, const Call& call) {
  const Collective collective = call.collective;
  const auto size = static_cast<int>(ranks.members().size());
  // A call with edges has only those, and any other has none.
  std::vector<std::uint64_t> sent(ranks.members().size());
  std::vector<std::uint64_t> room(sent.size());
  for (const Edge& edge : call.edges) {
    sent[static_cast<std::size_t>(edge.rank)] += edge.out.block_bytes;
    room[static_cast<std::size_t>(edge.rank)] += edge.in.block_bytes;
  }
  const auto expected_from = [&](int rank) -> std::uint64_t {
    if (collective == Collective::scatterv && rank != call.root) {
      return 0;
    }
    return room[static_cast<std::size_t>(rank)] +
           call.output.size(receives_from_each(collective) ? rank : 0);
  };
  for (int rank = 0; rank < size; ++rank) {
    const bool is_sent_to = collective != Collective::gatherv || rank == call.root;
    sent[static_cast<std::size_t>(rank)] +=
        is_sent_to ? call.input.size(sends_to_each(collective) ? rank : 0) : 0;
  }
  std::vector<std::uint64_t> arriving(sent.size());
  require_success(
      PMPI_Alltoall(sent.data(), 1, MPI_UINT64_T, arriving.data(), 1, MPI_UINT64_T, ranks.comm()),
      "MPI_Alltoall");
  const auto job_rank = [&](int rank) { return ranks.members()[static_cast<std::size_t>(rank)]; };
  for (int rank = 0; rank < size; ++rank) {
    const std::uint64_t bytes = arriving[static_cast<std::size_t>(rank)];
    if (rank != ranks.own_index() && bytes != expected_from(rank)) {
      fail(
          ranks, true,
          fmt::format("ranks differ in the size of a block in {}: rank {} sends {} bytes, but rank "
                      "{} expects {}",
                      function_name(collective), job_rank(rank), bytes, job_rank(ranks.own_index()),
                      expected_from(rank)));
    }
  }
}

}  // namespace

void verify_arguments(Communicator& view, const Arguments& arguments, const PlannedCall* planned) {
  if (view.team().size() == 1) {
    return;
  }
  CommBootstrap ranks = view.bootstrap();
  const std::vector<Statement> statements = all_gather(ranks, state(arguments, planned));
  compare(ranks, statements, &Statement::collective, "collective");
  compare(ranks, statements, &Statement::validity, "validity");
  compare(ranks, statements, &Statement::root, "root");
  compare(ranks, statements, &Statement::op, "op");
  compare(ranks, statements, &Statement::size, "size");
  if (planned != nullptr && has_uneven_blocks(arguments.collective)) {
    compare_blocks(ranks, planned->call);
  }
}

}  // namespace tutti::mpi
