// Recursive multiplying: in each round, groups of up to k ranks show each other their partial
// results, and all reduce them in rank order. Where p has no handy factors, the first ranks pair up
// before and after, which leaves a number that has.
//
// Cost:   log_k p (ts + (k - 1) m tw), and two rounds more with pairs.
// Wins:   on short vectors.
// Serves: everything. In the reproducible order a group that is no subtree sends several parts.
#include "algorithms/general/entries.hpp"
#include "algorithms/general/steps.hpp"

namespace tutti {
namespace {

/// The rounds for a team. A *seat* is a member that takes part in them, or a pair's first member.
struct Rounds {
  std::vector<int> radices;
  int pairs = 0;

  [[nodiscard]] int member_at(int seat) const { return seat + std::min(seat, pairs); }
  [[nodiscard]] Span members_at(int first_seat, int seats) const {
    return {member_at(first_seat), member_at(first_seat + seats)};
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

Rounds plan_rounds(int size, int radix) {
  Rounds paired;
  int seats = 1;
  while (size / seats > 1) {
    paired.radices.push_back(std::min(radix, size / seats));
    seats *= paired.radices.back();
  }
  paired.pairs = size - seats;
  const std::vector<int> factors = factors_up_to(radix, size);
  const bool factors_are_quicker = !factors.empty() && factors.size() <= paired.radices.size() + 2;
  return paired.pairs > 0 && factors_are_quicker ? Rounds{factors} : paired;
}

}  // namespace

void recursive_multiplying(Builder& builder, const Team& team, const Grouping& grouping, int radix,
                           const Slice& own, const Slice& out) {
  const Rounds rounds = plan_rounds(team.size(), radix);
  const int me = team.me();
  const bool is_paired = me < 2 * rounds.pairs;
  if (is_paired && me % 2 == 1) {
    builder.send(team.rank(me - 1), own);
    builder.receive(sent_by(team, me - 1), out);
    builder.next_round(static_cast<int>(rounds.radices.size()) + 2);
    return;
  }
  Slice partial = own;
  if (is_paired) {
    partial = grouping.combine(
        builder, {{{me, me + 1}, own}, {{me + 1, me + 2}, {}, sent_by(team, me + 1)}}, out);
  }
  builder.next_round();

  const int seat = is_paired ? me / 2 : me - rounds.pairs;
  int stride = 1;
  for (const int members : rounds.radices) {
    const int own_index = seat / stride % members;
    const auto seat_of = [&](int index) { return seat + (index - own_index) * stride; };
    for (int ahead = 1; ahead < members; ++ahead) {
      builder.send(team.rank(rounds.member_at(seat_of((own_index + ahead) % members))), partial);
    }
    std::vector<Term> terms;
    for (int index = 0; index < members; ++index) {
      const Span span = rounds.members_at(seat_of(index) - seat % stride, stride);
      terms.push_back(index == own_index
                          ? Term{span, partial}
                          : Term{span, {}, sent_by(team, rounds.member_at(seat_of(index)))});
    }
    stride *= members;
    const bool is_last = stride == team.size() - rounds.pairs;
    partial = grouping.combine(builder, terms, out, is_last ? out : Slice{});
    builder.next_round();
  }

  if (is_paired) {
    builder.send(team.rank(me + 1), out);
  }
  builder.next_round();
}

namespace {

void build(Builder& builder, const Problem& problem, const Parameters& parameters) {
  recursive_multiplying(builder, builder.everyone(), Grouping{problem},
                        radix_of(parameters, problem.rank_count()), builder.input(),
                        builder.output());
}

int most_parts(const Problem& problem, const Rounds& rounds, int stride) {
  const Grouping grouping{problem};
  if (problem.order != Order::tree || rounds.pairs == 0) {
    return grouping.most_parts(problem.rank_count(), stride);
  }
  int most = 1;
  for (int seat = 0; seat < problem.rank_count() - rounds.pairs; seat += stride) {
    most = std::max(most, grouping.part_count(rounds.members_at(seat, stride)));
  }
  return most;
}

Cost cost(const Problem& problem, const Parameters& parameters) {
  Tally tally{*problem.layout};
  const Rounds rounds = plan_rounds(tally.size(), radix_of(parameters, tally.size()));
  int reduced = 0;
  int stride = 1;
  for (const int members : rounds.radices) {
    const int parts = most_parts(problem, rounds, stride);
    tally.groups(members, stride, parts, Tally::Talk::all, rounds.pairs == 0);
    reduced += (members - 1) * parts;
    stride *= members;
  }
  Cost total = tally.cost(1, reduced, 0);
  if (rounds.pairs > 0) {
    total += cost_of_pairing(*problem.layout, 1);
  }
  return total;
}

}  // namespace

void add_recursive_multiplying(Entries& entries) {
  entries.push_back({Collective::allreduce, "recursive-multiplying",
                     "groups of k ranks exchange whole vectors, in ever wider groups",
                     "log_k p (ts + (k - 1) m tw)", takes_radix, radix_variants, nullptr, cost,
                     build});
}

}  // namespace tutti
