// Rabenseifner's reductions: a reduce-scatter by recursive halving, in which the longest messages
// go to the nearest ranks. All-reduce follows it with an all-gather by recursive doubling, and
// reduce with a gather. Beyond a power of two, the first ranks pair up before and after.
//
// Cost:   2 lg p ts + 2 (1 - 1/p) m tw for a vector, and 2 (ts + m tw) more with pairs;
//         lg p ts + (p - 1) m tw for blocks of m bytes, and 2 ts + p m tw more with pairs.
// Wins:   on medium and long vectors, where the network has full bisection bandwidth.
// Serves: any p and op; the reproducible order if p is a power of two.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

/// The share that halving leaves a seat with: its number with the bits reversed, and vice versa.
int share_of_seat(int seat, int seats) {
  int share = 0;
  for (int bit = 1; bit < seats; bit *= 2) {
    share = 2 * share + ((seat & bit) != 0 ? 1 : 0);
  }
  return share;
}

/// `starts` has the first cell of each share of `own`, and then the end.
void halve(Builder& builder, const Subgroup& seats, Slice own, const std::vector<int>& starts,
           const Slice& out) {
  const auto start = [&](int share) { return starts[static_cast<std::size_t>(share)]; };
  int first = 0;
  for (int bit = 1, half = seats.size() / 2; half > 0; bit *= 2, half /= 2) {
    const bool is_upper = (seats.me() & bit) != 0;
    const int lower_cells = start(first + half) - start(first);
    const Slice lower = own.part(0, lower_cells);
    const Slice upper = own.part(lower_cells, own.count - lower_cells);
    const Slice kept = is_upper ? upper : lower;
    builder.send(seats.rank(seats.me() ^ bit), is_upper ? lower : upper);
    first += is_upper ? half : 0;
    own = half == 1 ? out : kept.buffer == Buffer::input ? builder.scratch_like(kept) : kept;
    builder.receive_reduce(sent_by(seats, seats.me() ^ bit), is_upper ? Side::left : Side::right,
                           kept, own);
    builder.next_round();
  }
}

/// Leaves the vector in `out` of the seat `root`, or of all if there is none.
void halve_and_double(Builder& builder, const Subgroup& seats, std::optional<int> root,
                      const Slice& own, const Slice& out) {
  std::vector<int> starts(static_cast<std::size_t>(seats.size()) + 1);
  std::iota(starts.begin(), starts.end(), 0);
  int first = share_of_seat(seats.me(), seats.size());
  halve(builder, seats, own, starts, out.cell(first));
  for (int cells = 1; cells < seats.size(); cells *= 2) {
    const int bit = seats.size() / 2 / cells;
    const bool leaves = root && ((seats.me() ^ *root) & bit) != 0;
    if (!root || leaves) {
      builder.send(seats.rank(seats.me() ^ bit), out.part(first, cells));
    }
    if (leaves) {
      return;
    }
    builder.receive(sent_by(seats, seats.me() ^ bit), out.part(first ^ cells, cells));
    first &= ~cells;
    builder.next_round();
  }
}

void halve_blocks(Builder& builder, const Subgroup& seats, Pairs pairs, const Slice& own) {
  const auto blocks_of = [&](int seat) {
    return own.part(pairs.member_at(seat), seat < pairs.count ? 2 : 1);
  };
  Slice shares = own;
  std::vector<int> starts = {0};
  const bool is_in_order = seats.size() == 2;
  for (int share = 0; share < seats.size(); ++share) {
    const Slice blocks = blocks_of(share_of_seat(share, seats.size()));
    if (!is_in_order) {
      const Slice place = builder.scratch_like(blocks);
      builder.copy(blocks, place);
      shares = {Buffer::scratch, place.first - starts.back(), own.count};
    }
    starts.push_back(starts.back() + blocks.count);
  }
  if (seats.me() >= pairs.count) {
    return halve(builder, seats, shares, starts, builder.output());
  }
  const Slice both = builder.scratch_like(blocks_of(seats.me()));
  halve(builder, seats, shares, starts, both);
  builder.send(builder.rank() + 1, both.cell(1));
  builder.copy(both.cell(0), builder.output());
}

void build_rabenseifner(Builder& builder, const Problem& problem,
                        const Parameters& /*parameters*/) {
  const Pairs pairs = Pairs::among(problem.rank_count());
  std::vector<int> seated(static_cast<std::size_t>(problem.rank_count() - pairs.count));
  for (int seat = 0; int& rank : seated) {
    rank = pairs.member_at(seat++);
  }
  const int me = builder.rank();
  const Subgroup seats{std::move(seated), pairs.seat_of(me)};
  const bool has_root = is_rooted(problem.collective);
  const auto has_output = [&](int rank) { return !has_root || rank == problem.root; };
  if (is_vector(problem.collective)) {
    builder.split(seats.size());
  }
  if (pairs.sits_out(me)) {
    builder.send(me - 1, builder.input());
    if (has_output(me)) {
      builder.receive({me - 1}, builder.output());
    }
    return;
  }
  Slice own = builder.input();
  if (pairs.includes(me)) {
    own = builder.scratch_like(own);
    builder.receive_reduce({me + 1}, Side::right, builder.input(), own);
  }
  builder.next_round();
  if (!is_vector(problem.collective)) {
    return halve_blocks(builder, seats, pairs, own);
  }
  const Slice out = has_output(me) ? builder.output() : builder.scratch_like(own);
  halve_and_double(builder, seats,
                   has_root ? std::optional{pairs.seat_of(problem.root)} : std::nullopt, own, out);
  if (pairs.includes(me) && has_output(me + 1)) {
    builder.send(me + 1, out);
  }
}

Cost rabenseifner_cost(const Problem& problem, const Parameters& /*parameters*/) {
  Meter meter{*problem.layout, Spread::shrinking};
  const Pairs pairs = Pairs::among(meter.size());
  const int seats = meter.size() - pairs.count;
  const bool is_sliced = is_vector(problem.collective);
  const int all_cells = is_sliced ? seats : meter.size();
  int reduced = pairs.count > 0 ? all_cells : 0;
  for (int bit = 1; bit < seats; bit *= 2) {
    const auto partner = [&](int rank) {
      return pairs.sits_out(rank) ? Meter::nobody : pairs.member_at(pairs.seat_of(rank) ^ bit);
    };
    const int cells = divide_rounding_up(all_cells, 2 * bit);
    meter.message(partner, bit, cells);
    meter.end_round(problem.collective == Collective::allreduce ? 2 : 1);
    if (problem.collective == Collective::reduce) {
      meter.message(partner, bit, cells, 1.0 * bit / seats);
      meter.end_round();
    }
    reduced += cells;
  }
  Meter handovers{*problem.layout};
  handovers.hand_over(pairs, all_cells, false);
  if (problem.collective != Collective::reduce) {
    handovers.hand_over(pairs, is_sliced ? seats : 1, true);
  }
  Cost total = meter.cost(is_sliced ? seats : 1, reduced, is_sliced || seats == 2 ? 0 : all_cells);
  total.keeps_layout_order = Grouping{problem}.keeps_layout_order();
  return total += handovers.cost();
}

Refusal rabenseifner_refusal(const Problem& problem, const Parameters& /*parameters*/) {
  return problem.order == Order::tree && Pairs::among(problem.rank_count()).count > 0
             ? "reduces in the reproducible order only on a power of two of ranks"
             : Refusal{};
}

}  // namespace

void add_rabenseifner(Entries& entries) {
  using enum Collective;
  for (const Collective collective : {allreduce, reduce, reduce_scatter, reduce_scatter_block}) {
    entries.push_back({
        .collective = collective,
        .name = "rabenseifner",
        .description =
            collective == allreduce ? "reduce-scatter by halving, then all-gather by doubling"
            : collective == reduce  ? "reduce-scatter by halving, then gather"
                                    : "half of the blocks move on in each round, in rank order",
        .formula =
            is_vector(collective) ? "2 lg p ts + 2 (1 - 1/p) m tw" : "lg p ts + (p - 1) m tw",
        .refusal = rabenseifner_refusal,
        .cost = rabenseifner_cost,
        .build = build_rabenseifner,
    });
  }
}

}  // namespace tutti
