// Recursive multiplying: in each round, groups of up to k ranks show each other their partial
// results, and all reduce them in rank order. Where p has no handy factors, the first ranks pair up
// before and after, which leaves a number that has.
//
// Cost:   log_k p (ts + (k - 1) m tw), and two rounds more with pairs.
// Wins:   on short vectors.
// Serves: everything. In the reproducible order a group that is no subtree sends several parts.
#include "algorithms/flat/steps.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {
namespace {

struct Rounds {
  std::vector<int> radices;
  Pairs pairs = {};

  [[nodiscard]] Span members_at(int first_seat, int seats) const {
    return {pairs.member_at(first_seat), pairs.member_at(first_seat + seats)};
  }
};

/// The seats that meet in one round: `members` of them, `stride` apart.
struct Circle {
  int members;
  int stride;

  [[nodiscard]] int index_of(int seat) const { return seat / stride % members; }
  [[nodiscard]] int seat_at(int index, int own_seat) const {
    return own_seat + (index - index_of(own_seat)) * stride;
  }
  [[nodiscard]] int ahead(int seat, int distance) const {
    return seat_at((index_of(seat) + distance) % members, seat);
  }
};

/// Empty if `size` has a prime factor above the radix.
std::vector<int> factors_up_to(int radix, int size) {
  std::vector<int> factors;
  for (int factor = radix; factor > 1 && size > 1;) {
    if (size % factor == 0) {
      factors.push_back(factor);
      size /= factor;
    } else {
      --factor;
    }
  }
  return size == 1 ? factors : std::vector<int>{};
}

Rounds plan_rounds(int size, int radix, const Grouping& grouping) {
  if (const Pairs pairs = grouping.pairs(); pairs.count > 0 && radix < size) {
    return {factors_up_to(radix, size - pairs.count), pairs};
  }
  Rounds paired;
  int seats = 1;
  while (size / seats > 1) {
    paired.radices.push_back(std::min(radix, size / seats));
    seats *= paired.radices.back();
  }
  paired.pairs = {size - seats};
  const std::vector<int> factors = factors_up_to(radix, size);
  const bool factors_are_quicker = !factors.empty() && factors.size() <= paired.radices.size() + 2;
  return paired.pairs.count > 0 && factors_are_quicker ? Rounds{factors} : paired;
}

void multiply(Builder& builder, const Problem& problem, const Parameters& parameters,
              const Partials& partials) {
  const Subgroup& subgroup = partials.members;
  const Grouping& grouping = partials.grouping;
  const Slice& own = partials.own;
  const Slice& out = partials.out;
  const Rounds rounds =
      plan_rounds(subgroup.size(), radix_of(parameters, problem.rank_count()), grouping);
  const Pairs& pairs = rounds.pairs;
  const int me = subgroup.me();
  if (pairs.sits_out(me)) {
    builder.send(subgroup.rank(me - 1), own);
    builder.receive(sent_by(subgroup, me - 1), out);
    builder.next_round(static_cast<int>(rounds.radices.size()) + 2);
    return;
  }
  Slice partial = own;
  if (pairs.includes(me)) {
    partial = grouping.combine(
        builder, {{{me, me + 1}, own}, {{me + 1, me + 2}, {}, sent_by(subgroup, me + 1)}}, out);
  }
  builder.next_round();

  const int seat = pairs.seat_of(me);
  int stride = 1;
  for (const int members : rounds.radices) {
    const Circle circle{members, stride};
    for (int distance = 1; distance < members; ++distance) {
      builder.send(subgroup.rank(pairs.member_at(circle.ahead(seat, distance))), partial);
    }
    std::vector<Term> terms;
    for (int index = 0; index < members; ++index) {
      const int other = circle.seat_at(index, seat);
      const Span span = rounds.members_at(other - other % stride, stride);
      terms.push_back(other == seat ? Term{span, partial}
                                    : Term{span, {}, sent_by(subgroup, pairs.member_at(other))});
    }
    stride *= members;
    const bool is_last = stride == subgroup.size() - pairs.count;
    partial = grouping.combine(builder, terms, out, is_last ? out : Slice{});
    builder.next_round();
  }

  if (pairs.includes(me)) {
    builder.send(subgroup.rank(me + 1), out);
  }
  builder.next_round();
}

void build_multiplying(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Grouping grouping{problem, radix_of(parameters, problem.rank_count())};
  multiply(builder, problem, parameters,
           {builder.everyone(), grouping, builder.input(), builder.output()});
}

/// The most parts in a message, and the most reductions by a seat, in one round.
struct Load {
  int sent = 1;
  int reduced = 0;
};

Load load_of(const Problem& problem, const Rounds& rounds, Circle circle) {
  Load most{1, circle.members - 1};
  const Grouping grouping{problem};
  const int seats = problem.order == Order::tree ? problem.rank_count() - rounds.pairs.count : 0;
  for (int first = 0; first < seats; first += circle.members * circle.stride) {
    int in_circle = 0;
    for (int index = 0; index < circle.members; ++index) {
      const int parts =
          grouping.part_count(rounds.members_at(first + index * circle.stride, circle.stride));
      most.sent = std::max(most.sent, parts);
      in_circle += parts;
    }
    const int kept = grouping.part_count(rounds.members_at(first, circle.members * circle.stride));
    most.reduced = std::max(most.reduced, in_circle - kept);
  }
  return most;
}

Cost multiplying_cost(const Problem& problem, const Parameters& parameters) {
  const int radix = radix_of(parameters, problem.rank_count());
  Meter meter{*problem.layout, Spread::even, radix};
  const Grouping grouping{problem, radix};
  const Rounds rounds = plan_rounds(meter.size(), radix, grouping);
  const Pairs& pairs = rounds.pairs;
  int reduced = 0;
  int stride = 1;
  for (const int members : rounds.radices) {
    const Circle circle{members, stride};
    const Load load = load_of(problem, rounds, circle);
    for (int distance = 1; distance < members; ++distance) {
      const auto peer = [&](int rank) {
        return pairs.sits_out(rank) ? Meter::nobody
                                    : pairs.member_at(circle.ahead(pairs.seat_of(rank), distance));
      };
      meter.message(peer, stride * std::min(distance, members - distance), load.sent);
    }
    meter.end_round();
    reduced += load.reduced;
    stride *= members;
  }
  Meter handovers{*problem.layout};
  handovers.hand_over(pairs, 1, false);
  Cost total = meter.cost(1, reduced + (pairs.count > 0 ? 1 : 0)) +=
      there_and_back(handovers.cost());
  total.keeps_layout_order = grouping.keeps_layout_order();
  return total;
}

}  // namespace

void add_recursive_multiplying(Entries& entries) {
  entries.push_back({Collective::allreduce, "recursive-multiplying",
                     "groups of k ranks exchange whole vectors, in ever wider groups",
                     "log_k p (ts + (k - 1) m tw)", takes_radix, radix_variants, nullptr,
                     multiplying_cost, build_multiplying, multiply});
}

}  // namespace tutti
