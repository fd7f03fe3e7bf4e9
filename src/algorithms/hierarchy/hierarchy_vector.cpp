// Hierarchy for the collectives on one vector. Each of a host's leaders takes a slice of it: the
// slice goes up the host's tree to the leader, the leaders run `across` on it, and it goes back
// down. Levels overlap, as segments do. A prefix sum has one leader, the host's last rank.
//
// Cost:   that of `across` among the hosts, whose links carry each byte as if they had one rank,
//         and that of the tree within a host.
// Wins:   wherever hosts have several ranks.
// Serves: any placement for commutative ops; consecutive ranks on each host for the rest. In the
//         reproducible order a host sends a vector for each of the largest subtrees that it holds.
#include <map>

#include "algorithms/flat/steps.hpp"
#include "algorithms/hierarchy/levels.hpp"
#include "algorithms/node/host_tree.hpp"

namespace tutti {
namespace {

/// The problem whose layout the trees follow. Unless the order is the layout's, the segment size
/// changes bits, so where ranks are bound must not change what a segment has to hold.
Problem for_trees(Problem problem, const Cost& across) {
  if (!is_any_algorithm_alike(problem) && !across.keeps_layout_order) {
    problem.layout = &problem.layout->unbound();
  }
  return problem;
}

/// A rank's view of the vector's slices, and of who leads them.
class Slices {
 public:
  Slices(Builder& builder, const Problem& problem, const Parameters& parameters)
      : across_(problem, parameters), own_host_(problem.layout->host_of(builder.rank())) {
    const Cost cost = across_.cost();
    problem_ = for_trees(problem, cost);
    cells_ = cost.chunks / count();
    builder.split(cost.chunks);
  }

  [[nodiscard]] int count() const { return across_.leaders(); }
  [[nodiscard]] Slice of(const Slice& vector, int slice) const {
    return vector.part(slice * cells_, cells_);
  }
  [[nodiscard]] bool is_with_root() const { return own_host_ == root_host(); }
  [[nodiscard]] HostTree tree(int slices) const {
    return {problem_, own_host_, {.slices = slices}};
  }

  void cross(Builder& builder, int slice, const Slice& in, const Slice& out) const {
    const Layout& layout = *problem_.layout;
    // But for the root's, hosts of one shape have their leaders in the same places.
    std::map<std::pair<std::size_t, bool>, int> leaders;
    std::vector<int> ranks;
    for (int host = 0; host < layout.host_count(); ++host) {
      const auto [leader, is_new] =
          leaders.try_emplace({layout.shape_of(host), host == root_host()});
      if (is_new) {
        leader->second = HostTree{problem_, host, {.slices = count()}}.leader(slice);
      }
      ranks.push_back(layout.ranks_on_host(host)[static_cast<std::size_t>(leader->second)]);
    }
    across_.cross(builder, {std::move(ranks), own_host_}, {in}, {out});
  }

 private:
  [[nodiscard]] int root_host() const { return problem_.layout->host_of(problem_.root); }

  Across across_;
  int own_host_;
  Problem problem_;
  int cells_ = 0;
};

void build_hierarchy_reduction(Builder& builder, const Problem& problem,
                               const Parameters& parameters) {
  const Slices slices{builder, problem, parameters};
  const HostTree tree = slices.tree(slices.count());
  const bool is_for_all = problem.collective == Collective::allreduce;
  const bool relays = !is_for_all && slices.is_with_root() && builder.rank() != problem.root;
  std::vector<HostTree::Result> results = tree.reduce(builder, builder.input());
  builder.next_phase();
  for (HostTree::Result& result : results) {
    const Slice place = slices.of(builder.output(), result.slice);
    const Slice out = relays ? builder.scratch_like(place) : place;
    slices.cross(builder, result.slice, std::exchange(result.cells, out), out);
  }
  Across::come_back(builder);
  if (is_for_all) {
    tree.spread(builder, builder.output());
  } else if (slices.is_with_root()) {
    tree.collect(builder, results);
  }
}

void build_hierarchy_bcast(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Slices slices{builder, problem, parameters};
  const HostTree tree = slices.tree(slices.count());
  const Slice vector = builder.rank() == problem.root ? builder.input() : builder.output();
  // A root that leads alone serves the other hosts first.
  const bool feeds_leaders = slices.is_with_root() && slices.count() > 1;
  if (feeds_leaders) {
    slices.tree(1).spread(builder, vector);
  }
  builder.next_phase();
  for (int slice = 0; slice < slices.count(); ++slice) {
    if (tree.leader(slice) == problem.layout->index_on_host(builder.rank())) {
      slices.cross(builder, slice, slices.of(vector, slice), slices.of(vector, slice));
    }
  }
  Across::come_back(builder);
  if (!feeds_leaders) {
    tree.spread(builder, vector);
  }
}

void build_prefix_sum(Builder& builder, const Problem& problem, const Parameters& parameters) {
  Levels levels{builder, problem, parameters};
  const Subgroup& host = levels.host();
  const Slice own = builder.input();
  const bool is_inclusive = problem.collective == Collective::scan;
  const bool is_first_host = levels.own_host() == 0;
  const bool has_local_sum = is_inclusive || host.me() > 0;
  const Slice local_sum = is_first_host ? builder.output() : builder.scratch_like(own);
  (is_inclusive ? doubling_scan : doubling_exscan)(builder, host, own, local_sum);
  builder.next_phase();

  const Slice earlier_hosts = has_local_sum ? builder.scratch_like(own) : builder.output();
  if (levels.is_leader()) {
    Slice total = is_inclusive ? local_sum : own;
    if (!is_inclusive && has_local_sum) {
      total = builder.scratch_like(own);
      builder.reduce(local_sum, own, total);
    }
    levels.cross({total}, {earlier_hosts});
  }
  if (!is_first_host) {
    fan_out(builder, host, levels.leader(0), earlier_hosts);
  }
  if (!is_first_host && has_local_sum) {
    builder.reduce(earlier_hosts, local_sum, builder.output());
  }
}

Cost hierarchy_vector_cost(const Problem& problem, const Parameters& parameters) {
  const Across across{problem, parameters};
  Cost total = across.cost();
  const Problem local = for_trees(problem, total);
  const Cost tree = HostTree::cost(local, {.slices = across.leaders()})
                        .widened(1.0 * total.chunks / across.leaders());
  total += tree;
  total.posted = tree.posted;
  if (problem.collective == Collective::bcast && across.leaders() > 1) {
    // The root's other leaders wait for all of it; its host then has no slices to spread.
    Cost feeding = HostTree::cost(local, {}).widened(total.chunks);
    for (Traffic& traffic : feeding.links) {
      traffic = {.rounds = traffic.rounds, .volume = traffic.volume};
    }
    total += feeding;
    total.posted = std::max(total.posted, feeding.posted);
  }
  if (across.has_parts()) {
    // A subtree of n ranks that straddles the reproducible order's has at most 2 lg n parts.
    total.posted *= std::max(1, 2 * log_rounding_up(problem.layout->most_ranks_per_host()));
  }
  return total;
}

Cost cost_of_prefix_sum(const Problem& problem, const Parameters& parameters) {
  Cost total = Across{problem, parameters}.cost();
  const int rounds = log_rounding_up(problem.layout->most_ranks_per_host()) + 1;
  for (int round = 0; round < rounds; ++round) {
    total += cost_on_host(*problem.layout, problem.layout->most_ranks_per_host(), 1, 1);
  }
  total.reduced += rounds;
  return total;
}

}  // namespace

void add_hierarchy_vector(Entries& entries) {
  using enum Collective;
  constexpr std::string_view formula = "that of `across` on the hosts, + 2 (ts + m tw) within one";
  add_hierarchy(entries, allreduce,
                "leaders reduce a slice each within their host, then between hosts, and share it",
                formula, hierarchy_vector_cost, build_hierarchy_reduction);
  add_hierarchy(entries, reduce,
                "leaders reduce a slice each within their host, then between hosts", formula,
                hierarchy_vector_cost, build_hierarchy_reduction);
  add_hierarchy(entries, bcast,
                "leaders broadcast a slice each between hosts, and share it within theirs", formula,
                hierarchy_vector_cost, build_hierarchy_bcast);
  for (const Collective collective : {scan, exscan}) {
    add_hierarchy(entries, collective,
                  "a prefix sum within each host, then one of the hosts' totals",
                  "that of `across` on the hosts, + (lg R + 1)(ts + m tw) among a host's R ranks",
                  cost_of_prefix_sum, build_prefix_sum);
  }
}

}  // namespace tutti
