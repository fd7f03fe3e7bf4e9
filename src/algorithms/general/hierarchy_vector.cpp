// Hierarchy for the collectives on one vector. Each of a host's leaders takes a slice of it: the
// host's ranks reduce the slice into the leader, the leaders run `across` on it, and they publish
// the result. Levels overlap, as segments do. A prefix sum has one leader, the host's last rank.
//
// Cost:   that of `across` among the hosts, whose links carry each byte as if they had one rank,
//         and two steps within a host.
// Wins:   wherever hosts have several ranks.
// Serves: any placement for commutative ops; consecutive ranks on each host for the rest. In the
//         reproducible order a host sends a vector for each of the largest subtrees that it holds.
#include "algorithms/general/levels.hpp"
#include "algorithms/shared/pieces.hpp"

namespace tutti {
namespace {

/// Cuts the vector into a slice for each crew.
class Slices {
 public:
  Slices(Builder& builder, const Levels& levels)
      : cells_(levels.across().cost().chunks / levels.crew_count()) {
    builder.split(cells_ * levels.crew_count());
  }

  [[nodiscard]] Slice of(const Slice& vector, int crew) const {
    return vector.part(crew * cells_, cells_);
  }

 private:
  int cells_;
};

void publish_slices(Builder& builder, const Levels& levels, const Slices& slices) {
  if (levels.is_leader()) {
    builder.publish(levels.host(), slices.of(builder.output(), levels.own_crew()));
  }
  for (int distance = 0; distance < levels.crew_count(); ++distance) {
    const int crew = (levels.own_crew() + distance) % levels.crew_count();
    if (levels.leader(crew) != levels.host().me()) {
      builder.receive(published_by(levels.host(), levels.leader(crew)),
                      slices.of(builder.output(), crew));
    }
  }
}

/// Reduces among leaders whose partial results have several parts.
void cross_with_parts(Builder& builder, const Problem& problem, const Levels& levels,
                      const Slice& own, const Slice& out) {
  const Subgroup subgroup = levels.fellow_leaders();
  const Grouping grouping = Grouping::of_hosts(problem);
  const Across& across = levels.across();
  const int ports = ports_of(across.parameters(), subgroup.size());
  const bool is_for_all = problem.collective == Collective::allreduce;
  const TreeShape shape{radix_of(across.parameters(), subgroup.size()),
                        is_for_all ? 0 : problem.layout->host_of(problem.root)};
  if (across.name() == "direct" && is_for_all) {
    direct_allreduce(builder, subgroup, grouping, ports, own, out);
  } else if (across.name() == "direct") {
    direct_reduce(builder, subgroup, grouping, ports, shape.root, own, out);
  } else if (across.name() == "recursive-multiplying") {
    recursive_multiplying(builder, subgroup, grouping, shape.radix, own, out);
  } else {
    tree_reduce(builder, subgroup, grouping, shape, own, out);
    if (is_for_all) {
      tree_bcast(builder, subgroup, shape, out);
    }
  }
}

/// Leaves the result in `out` of the leaders that are to have it.
void reduce_slices(Builder& builder, const Problem& problem, Levels& levels, const Slices& slices,
                   const Slice& out) {
  const Slice partial =
      levels.reduce_on_host([&](int crew) { return slices.of(builder.input(), crew); });
  if (levels.is_leader() && levels.across().has_parts()) {
    cross_with_parts(builder, problem, levels, partial, out);
  } else if (levels.is_leader()) {
    levels.cross({partial}, {out});
  }
  levels.come_back();
}

void build_hierarchy_allreduce(Builder& builder, const Problem& problem,
                               const Parameters& parameters) {
  Levels levels{builder, problem, parameters};
  const Slices slices{builder, levels};
  reduce_slices(builder, problem, levels, slices, slices.of(builder.output(), levels.own_crew()));
  publish_slices(builder, levels, slices);
}

void build_hierarchy_reduce(Builder& builder, const Problem& problem,
                            const Parameters& parameters) {
  Levels levels{builder, problem, parameters};
  const Slices slices{builder, levels};
  const bool is_root = builder.rank() == problem.root;
  const bool relays =
      !is_root && levels.is_leader() && levels.own_host() == problem.layout->host_of(problem.root);
  const Slice place = slices.of(builder.output(), levels.own_crew());
  const Slice result = relays ? builder.scratch_like(place) : place;
  reduce_slices(builder, problem, levels, slices, result);
  if (relays) {
    builder.send(problem.root, result);
  }
  for (int crew = 1; is_root && crew < levels.crew_count(); ++crew) {
    builder.receive(sent_by(levels.host(), levels.leader(crew)), slices.of(builder.output(), crew));
  }
}

void build_hierarchy_bcast(Builder& builder, const Problem& problem, const Parameters& parameters) {
  Levels levels{builder, problem, parameters};
  const Slices slices{builder, levels};
  const bool is_with_root = levels.own_host() == problem.layout->host_of(problem.root);
  const Slice vector = builder.rank() == problem.root ? builder.input() : builder.output();
  if (is_with_root) {
    fan_out(builder, levels.host(), levels.leader(0), vector);
  }
  builder.next_phase();
  if (levels.is_leader()) {
    const Slice slice = slices.of(vector, levels.own_crew());
    levels.cross({slice}, {slice});
  }
  levels.come_back();
  if (!is_with_root) {
    publish_slices(builder, levels, slices);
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
  levels.come_back();
  if (!is_first_host) {
    fan_out(builder, host, levels.leader(0), earlier_hosts);
  }
  if (!is_first_host && has_local_sum) {
    builder.reduce(earlier_hosts, local_sum, builder.output());
  }
}

Cost hierarchy_vector_cost(const Problem& problem, const Parameters& parameters) {
  const Layout& layout = *problem.layout;
  const Across across{problem, parameters};
  const int leaders = across.leaders();
  Cost total = across.cost();
  const double slice = static_cast<double>(total.chunks) / leaders;
  if (reduces(problem.collective)) {
    total += cost_of_reducing_on_host(layout, leaders, slice);
  } else if (leaders > 1) {
    // The root's other leaders wait for its publication; the same ranks read no slices later.
    total.over(layout.widest_local_link()) = {.rounds = 1, .volume = slice * leaders};
  }
  const int last_messages = problem.collective == Collective::reduce ? leaders - 1 : leaders;
  total += cost_on_host(layout, last_messages, slice * last_messages);
  const bool relays_parts =
      across.has_parts() && leaders == 1 && layout.most_ranks_per_host() > radix_on_host;
  total.posted = relays_parts ? 0 : total.chunks;
  return total;
}

Cost cost_of_prefix_sum(const Problem& problem, const Parameters& parameters) {
  Cost total = Across{problem, parameters}.cost();
  const int rounds = log_rounding_up(problem.layout->most_ranks_per_host()) + 1;
  for (int round = 0; round < rounds; ++round) {
    total += cost_on_host(*problem.layout, 1, 1);
  }
  total.reduced += rounds;
  return total;
}

}  // namespace

void add_hierarchy_vector(Entries& entries) {
  using enum Collective;
  constexpr std::string_view formula = "that of `across` on the hosts, + 2 (ts + m tw) within one";
  entries.push_back(hierarchy_entry(
      allreduce, "leaders reduce a slice each within their host, then between hosts, and share it",
      formula, hierarchy_vector_cost, build_hierarchy_allreduce));
  entries.push_back(
      hierarchy_entry(reduce, "leaders reduce a slice each within their host, then between hosts",
                      formula, hierarchy_vector_cost, build_hierarchy_reduce));
  entries.push_back(hierarchy_entry(
      bcast, "leaders broadcast a slice each between hosts, and share it within theirs", formula,
      hierarchy_vector_cost, build_hierarchy_bcast));
  for (const Collective collective : {scan, exscan}) {
    entries.push_back(hierarchy_entry(
        collective, "a prefix sum within each host, then one of the hosts' totals",
        "that of `across` on the hosts, + (lg R + 1)(ts + m tw) among a host's R ranks",
        cost_of_prefix_sum, build_prefix_sum));
  }
}

}  // namespace tutti
