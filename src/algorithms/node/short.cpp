// The short-message exchange: each rank writes its data once, beside a flag, and returns as soon as
// it has read what it needs from its peers.
//
// Cost:   ts + (p - 1) m tw, where ts is one cache line's crossing.
// Wins:   on short messages among ranks that share a cache.
// Serves: one host, every op, and as much as fits a rank's slot.
#include "algorithms/node/one_round.hpp"
#include "algorithms/patterns/exchange.hpp"
#include "common/limits.hpp"

namespace tutti {
namespace {

Refusal short_refusal(const Problem& problem, const Parameters& /*parameters*/) {
  const auto blocks =
      static_cast<std::uint64_t>(sends_to_each(problem.collective) ? problem.rank_count() - 1 : 1);
  return problem.bytes > short_message_bytes / blocks ? "a rank's data must fit 4 KiB" : Refusal{};
}

}  // namespace

void add_short(Entries& entries) {
  for (const Collective collective : all_collectives) {
    if (lacks_common_size(collective)) {
      continue;
    }
    entries.push_back({
        .collective = collective,
        .name = "short",
        .description = "one exchange of flags and data through shared memory, up to 4 KiB a rank",
        .formula = collective == Collective::bcast ? "ts + m tw" : "ts + (p-1) m tw",
        .refusal = short_refusal,
        .cost = [](const Problem& problem, const Parameters&) { return direct_cost(problem); },
        .build =
            [](Builder& builder, Problem const& problem, const Parameters&) {
              Problem in_tree_order = problem;
              in_tree_order.order = Order::tree;
              build_direct(builder, in_tree_order);
            },
        .is_within_host = true,
        .is_short = true,
    });
    if (can_be_exchange(collective)) {
      entries.back() = as_exchange(entries.back());
    }
  }
}

}  // namespace tutti
