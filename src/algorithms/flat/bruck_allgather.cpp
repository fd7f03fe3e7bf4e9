// All-gather after Bruck et al. A rank holds the blocks from its own on, and in each round takes
// k - 1 further runs of as many from the ranks that start them. The broadcast `scatter-allgather`
// first scatters p chunks down a tree, after van de Geijn.
//
// Cost:   log_k p ts + (p - 1) m tw; for the broadcast, 2 log_k p ts + 2 (1 - 1/p) m tw.
// Wins:   on small blocks; the broadcast on medium vectors and many ranks.
// Serves: everything.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

/// Calls `transfer` with the distance and the cells of each message, and `end_round` between.
template <typename Transfer, typename EndRound>
void for_each_message(int size, int radix, Transfer transfer, EndRound end_round) {
  for (int held = 1; held < size;) {
    const int goal = static_cast<int>(std::min<long>(size, static_cast<long>(held) * radix));
    for (int distance = held; distance < goal; distance += held) {
      transfer(distance, std::min(held, size - distance));
    }
    end_round();
    held = goal;
  }
}

}  // namespace

void bruck_allgather(Builder& builder, const Subgroup& subgroup, int radix, const Slice& own,
                     const Slice& out) {
  const Slice held = rotated_scratch(builder, out, subgroup.me());
  builder.copy(own, held.cell(0));
  std::vector<std::pair<int, int>> arrivals;
  const auto send = [&](int distance, int cells) {
    builder.send(subgroup.rank(subgroup.behind(distance)), cells == 1 ? own : held.part(0, cells));
    arrivals.emplace_back(distance, cells);
  };
  const auto receive_all = [&] {
    for (const auto& [distance, cells] : std::exchange(arrivals, {})) {
      builder.receive(sent_by(subgroup, subgroup.ahead(distance)), held.part(distance, cells));
    }
    builder.next_round();
  };
  for_each_message(subgroup.size(), radix, send, receive_all);
  const int to_end = subgroup.size() - subgroup.me();
  builder.copy(held.part(0, to_end), out.part(subgroup.me(), to_end));
  builder.copy(held.part(to_end, subgroup.me()), out.part(0, subgroup.me()));
}

void count_bruck_allgather(Meter& meter, int radix) {
  for_each_message(
      meter.size(), radix, [&](int distance, int cells) { meter.shift(distance, cells); },
      [&] { meter.end_round(); });
}

namespace {

void build_bruck_allgather(Builder& builder, const Problem& problem, const Parameters& parameters) {
  bruck_allgather(builder, builder.everyone(), radix_of(parameters, problem.rank_count()),
                  builder.input(), builder.output());
}

void build_bruck_bcast(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Subgroup& subgroup = builder.everyone();
  const int radix = radix_of(parameters, subgroup.size());
  const bool is_root = subgroup.me() == problem.root;
  builder.split(subgroup.size());
  const Slice vector = is_root ? builder.input() : builder.output();
  const Slice own =
      is_root ? vector.cell(subgroup.me()) : builder.scratch_like(vector.cell(subgroup.me()));
  tree_scatter(builder, subgroup, {radix, problem.root}, vector, own);
  bruck_allgather(builder, subgroup, radix, own, is_root ? builder.scratch_like(vector) : vector);
}

Cost bruck_allgather_cost(const Problem& problem, const Parameters& parameters) {
  const int p = problem.rank_count();
  const int radix = radix_of(parameters, p);
  Meter meter{*problem.layout, Spread::growing, radix};
  count_bruck_allgather(meter, radix);
  if (problem.collective != Collective::bcast) {
    return meter.cost(1, 0, p + 1);
  }
  count_tree(meter, radix, true);
  return meter.cost(p, 0, p + 2);
}

}  // namespace

void add_bruck_allgather(Entries& entries) {
  for (const Collective collective : {Collective::allgather, Collective::allgatherv}) {
    entries.push_back({collective, "bruck", "each rank's run of blocks grows k-fold in each round",
                       "log_k p ts + (p - 1) m tw", takes_radix, radix_variants, nullptr,
                       bruck_allgather_cost, build_bruck_allgather});
  }
  entries.push_back({Collective::bcast, "scatter-allgather",
                     "chunks are scattered down a tree, then gathered by all",
                     "2 log_k p ts + 2 (1 - 1/p) m tw", takes_radix, radix_variants, nullptr,
                     bruck_allgather_cost, build_bruck_bcast});
}

}  // namespace tutti
