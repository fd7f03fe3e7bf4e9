#include "algorithms/general/levels.hpp"

#include "algorithms/general/knomial.hpp"
#include "algorithms/shared/pieces.hpp"

namespace tutti {
namespace {

int index_on_host(const Layout& layout, int rank) {
  const std::vector<int>& ranks = layout.ranks_on_host(layout.host_of(rank));
  return static_cast<int>(std::ranges::lower_bound(ranks, rank) - ranks.begin());
}

}  // namespace

Levels::Levels(Builder& builder, const Problem& problem, const Parameters& parameters)
    : builder_(builder),
      problem_(problem),
      across_(problem, parameters),
      own_host_(problem.layout->host_of(builder.rank())),
      host_(problem.layout->ranks_on_host(own_host_),
            index_on_host(*problem.layout, builder.rank())) {
  while (crew(own_crew_, own_host_).end <= host_.behind(leader(0))) {
    ++own_crew_;
  }
}

Span Levels::crew(int number, int host) const {
  const auto ranks = static_cast<int>(problem_.layout->ranks_on_host(host).size());
  return {number * ranks / crew_count(), (number + 1) * ranks / crew_count()};
}

int Levels::leader_on(int crew_number, int host) const {
  const Layout& layout = *problem_.layout;
  const auto ranks = static_cast<int>(layout.ranks_on_host(host).size());
  int first = 0;
  if (problem_.collective == Collective::scan || problem_.collective == Collective::exscan) {
    first = ranks - 1;
  } else if (is_rooted(problem_.collective) && host == layout.host_of(problem_.root)) {
    first = index_on_host(layout, problem_.root);
  }
  return (first + crew(crew_number, host).first) % ranks;
}

Subgroup Levels::fellow_leaders() const {
  const Layout& layout = *problem_.layout;
  std::vector<int> ranks;
  ranks.reserve(static_cast<std::size_t>(layout.host_count()));
  for (int host = 0; host < layout.host_count(); ++host) {
    ranks.push_back(
        layout.ranks_on_host(host)[static_cast<std::size_t>(leader_on(own_crew_, host))]);
  }
  return {std::move(ranks), own_host_};
}

Slice Levels::reduce_on_host(const BlockOf& share_of) {
  const Grouping grouping{problem_, host_.rank(0)};
  Slice partial;
  if (crew_count() == 1) {
    partial = tree_reduce(builder_, host_, grouping, {radix_on_host, leader(0)}, share_of(0));
  } else {
    for (int distance = 1; distance <= crew_count(); ++distance) {
      const int number = (own_crew_ + distance) % crew_count();
      if (leader(number) != host_.me()) {
        builder_.send(host_.rank(leader(number)), share_of(number));
      }
    }
    if (is_leader()) {
      partial = reduce_arrived(grouping, share_of(own_crew_));
    }
  }
  builder_.next_phase();
  if (is_leader() && !partial.is_adjacent()) {
    const Slice packed = builder_.scratch_like(partial);
    builder_.copy(std::exchange(partial, packed), packed);
  }
  return is_leader() ? partial : Slice{};
}

Slice Levels::reduce_arrived(const Grouping& grouping, const Slice& own) {
  if (!across_.has_parts()) {
    const Slice sum = builder_.scratch_like(own);
    reduce_arrivals(builder_, host_, problem_.order, own, sum);
    return sum;
  }
  std::vector<Term> terms;
  for (int member = 0; member < host_.size(); ++member) {
    const Span members{member, member + 1};
    terms.push_back(member == host_.me() ? Term{members, own}
                                         : Term{members, {}, sent_by(host_, member)});
  }
  return grouping.combine(builder_, terms, own);
}

void Levels::cross(StandIn in, StandIn out) {
  embed(builder_, fellow_leaders(), across_.schedule(own_host_), std::move(in), std::move(out));
}

void Levels::come_back() {
  // The embedded entry may have phases of its own.
  constexpr int most_inner_phases = 32;
  for (int phase = 0; phase < most_inner_phases; ++phase) {
    builder_.next_phase();
  }
}

Cost cost_on_host(const Layout& layout, int messages, double cells) {
  Cost cost;
  if (messages > 0) {
    cost.over(layout.widest_local_link()) = {1, cells, static_cast<double>(messages), cells};
  }
  return cost;
}

Cost cost_of_reducing_on_host(const Layout& layout, int leaders, double cells) {
  const int ranks = layout.most_ranks_per_host();
  const Knomial tree{ranks, {leaders == 1 ? radix_on_host : ranks}};
  Cost cost;
  for (int height = 0; height < tree.height(); ++height) {
    const int children = divide_rounding_up(tree.extent(height + 1), tree.extent(height)) - 1;
    cost += cost_on_host(layout, children, children * cells);
    cost.reduced += children * cells;
  }
  return cost;
}

}  // namespace tutti
