#include "algorithms/hierarchy/levels.hpp"

#include "algorithms/node/host_tree.hpp"

namespace tutti {

Levels::Levels(Builder& builder, const Problem& problem, const Parameters& parameters)
    : builder_(builder),
      problem_(problem),
      across_(problem, parameters),
      own_host_(problem.layout->host_of(builder.rank())),
      host_(problem.layout->ranks_on_host(own_host_),
            problem.layout->index_on_host(builder.rank())) {
  while (crew(own_crew_, own_host_).end <= host_.behind(leader(0))) {
    ++own_crew_;
  }
}

Span Levels::crew(int number, int host) const {
  const auto ranks = static_cast<int>(problem_.layout->ranks_on_host(host).size());
  return {number * ranks / crew_count(), (number + 1) * ranks / crew_count()};
}

int Levels::leader_on(int crew_number, int host) const {
  const bool is_prefix_sum =
      problem_.collective == Collective::scan || problem_.collective == Collective::exscan;
  return is_prefix_sum ? crew(crew_number, host).end - 1 : crew(crew_number, host).first;
}

Slice Levels::reduce_on_host(const SliceOf& share_of) {
  Slice partial;
  if (crew_count() == 1) {
    const Slice own = share_of(0);
    for (const HostTree::Result& result : HostTree{problem_, own_host_, {}}.reduce(
             builder_, own.is_adjacent() ? own : adjacent(own))) {
      partial = result.cells;
    }
  } else {
    for (int distance = 1; distance <= crew_count(); ++distance) {
      const int number = (own_crew_ + distance) % crew_count();
      if (leader(number) != host_.me()) {
        builder_.send(host_.rank(leader(number)), share_of(number));
      }
    }
    if (is_leader()) {
      const Grouping grouping = Grouping::within_host(problem_, own_host_);
      const Slice own = share_of(own_crew_);
      partial = builder_.scratch_like(own, grouping.part_count({0, host_.size()}));
      reduce_arrivals(builder_, host_, grouping, own, partial);
    }
  }
  builder_.next_phase();
  return partial;
}

Slice Levels::adjacent(const Slice& cells) {
  const Slice packed = builder_.scratch_like(cells);
  builder_.copy(cells, packed);
  return packed;
}

void Levels::cross(StandIn in, StandIn out) {
  const Layout& layout = *problem_.layout;
  std::vector<int> ranks(static_cast<std::size_t>(layout.host_count()));
  for (int host = 0; int& rank : ranks) {
    rank = layout.ranks_on_host(host)[static_cast<std::size_t>(leader_on(own_crew_, host))];
    ++host;
  }
  across_.cross(builder_, {std::move(ranks), own_host_}, std::move(in), std::move(out));
  Across::come_back(builder_);
}

Cost cost_on_host(const Layout& layout, int leaders, int messages, double cells) {
  const double share = 1.0 * leaders / layout.most_ranks_per_host();
  Cost cost;
  if (messages > 0) {
    cost.over(layout.widest_local_link()) = {
        1, cells, 1.0 * messages, cells, messages * share, cells * share};
  }
  return cost;
}

Cost cost_of_reducing_on_host(const Problem& problem, int leaders, double cells) {
  if (leaders == 1) {
    Problem to_leader = problem;
    to_leader.collective = Collective::reduce;
    return HostTree::cost(to_leader, {}).widened(cells);
  }
  const int others = problem.layout->most_ranks_per_host() - 1;
  Cost cost = cost_on_host(*problem.layout, leaders, others, others * cells);
  cost.reduced = others * cells;
  cost.posted = leaders * cells;
  return cost;
}

}  // namespace tutti
