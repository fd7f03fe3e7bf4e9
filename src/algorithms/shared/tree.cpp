// Fan in and out along the cache tree: ranks that share a last-level cache, at most `radix` of
// them, report to the first of their group, and only these leaders talk across caches.
//
// Cost:   3 ts + (g + p / g - 1) m tw, for groups of g ranks.
// Wins:   on short messages among many cores, where reading every peer's flag takes longer than
//         two more rounds.
// Serves: one host. An op that is not commutative needs the groups to be consecutive ranks.
#include <algorithm>
#include <bit>

#include "algorithms/shared/direct.hpp"
#include "algorithms/shared/pieces.hpp"

namespace tutti {
namespace {

constexpr int default_radix = 16;
constexpr std::array<Parameter, 1> radix_parameter = {{{Key::radix, 2, 1024}}};

/// Where ranks are bound must change no bit of a result.
std::vector<std::vector<int>> groups_of(const Problem& problem, const Parameters& parameters) {
  const Layout& layout =
      is_any_algorithm_alike(problem) ? *problem.layout : problem.layout->unbound();
  const auto radix = static_cast<std::size_t>(parameters.get(Key::radix, default_radix));
  std::vector<std::vector<int>> groups;
  for (int cache = 0; cache < layout.cache_count(); ++cache) {
    for (std::size_t rank = 0, index = 0; rank < layout.shapes()[0].size(); ++rank) {
      if (layout.shapes()[0][rank].cache == cache) {
        groups.resize(groups.size() + (index++ % radix == 0 ? 1 : 0));
        groups.back().push_back(static_cast<int>(rank));
      }
    }
  }
  return groups;
}

Refusal shared_tree_refusal(const Problem& problem, const Parameters& parameters) {
  if (const Refusal reason = needs_one_host(problem, parameters);
      !reason.empty() || problem.order < Order::rank) {
    return reason;
  }
  const std::vector<std::vector<int>> groups = groups_of(problem, parameters);
  const std::size_t width = groups.front().size();
  int next = 0;
  for (const std::vector<int>& group : groups) {
    if (group.front() != next || group.back() != next + static_cast<int>(group.size()) - 1) {
      return "needs consecutive ranks on each cache for this op";
    }
    next = group.back() + 1;
    const bool is_subtree = &group == &groups.back()
                                ? group.size() <= width
                                : group.size() == width && std::has_single_bit(width);
    if (problem.order == Order::tree && !is_subtree) {
      return "needs equal groups of 2**n ranks for the reproducible order";
    }
  }
  return {};
}

void meet(Builder& builder, const Subgroup& group, const std::optional<Subgroup>& leaders) {
  if (!leaders) {
    builder.send(group.rank(0));
    builder.receive(published_by(group, 0));
    return;
  }
  for (int member = 1; member < group.size(); ++member) {
    builder.receive(sent_by(group, member));
  }
  builder.next_round();
  builder.fence();
  builder.publish(*leaders);
  for (int distance = 1; distance < leaders->size(); ++distance) {
    builder.receive(published_by(*leaders, leaders->behind(distance)));
  }
  builder.next_round();
  builder.fence();
  builder.publish(group);
}

void reduce(Builder& builder, Order order, const Subgroup& group,
            const std::optional<Subgroup>& leaders) {
  const Slice output = builder.output();
  fan_in(builder, group, order, 0, builder.input(), output);
  if (leaders) {
    reduce_everywhere(builder, *leaders, output, output);
  }
  builder.next_phase();
  fan_out(builder, group, 0, output);
}

void build_shared_tree(Builder& builder, const Problem& problem, const Parameters& parameters) {
  std::vector<int> leader_ranks;
  std::optional<Subgroup> group;
  int own_group = 0;
  for (const std::vector<int>& ranks : groups_of(problem, parameters)) {
    if (const auto own = std::ranges::find(ranks, builder.rank()); own != ranks.end()) {
      own_group = static_cast<int>(leader_ranks.size());
      group.emplace(ranks, static_cast<int>(own - ranks.begin()), 1);
    }
    leader_ranks.push_back(ranks.front());
  }
  std::optional<Subgroup> leaders;
  if (group.value().me() == 0) {
    leaders.emplace(leader_ranks, own_group, 2);
  }
  if (problem.collective == Collective::barrier) {
    meet(builder, *group, leaders);
  } else {
    reduce(builder, problem.order, *group, leaders);
  }
}

Cost shared_tree_cost(const Problem& problem, const Parameters& parameters) {
  const std::vector<std::vector<int>> groups = groups_of(problem, parameters);
  const double cells = problem.collective == Collective::barrier ? 0 : 1;
  const auto followers =
      static_cast<double>(std::ranges::max(groups, {}, &std::vector<int>::size).size() - 1);
  const auto other_leaders = static_cast<double>(groups.size() - 1);
  Cost total;
  if (followers > 0) {
    total.over(Link::cache) = {2, (followers + 1) * cells, followers, followers * cells};
  }
  if (other_leaders > 0) {
    total += local_round(problem, other_leaders, other_leaders * cells);
  }
  total.reduced = (followers + other_leaders) * cells;
  return total;
}

std::vector<Parameters> shared_tree_variants(const Problem& /*problem*/) {
  return {{{Key::radix, 4}}, {{Key::radix, default_radix}}};
}

}  // namespace

void add_tree_entries(std::vector<Algorithm>& entries) {
  for (const Collective collective : {Collective::allreduce, Collective::barrier}) {
    entries.push_back({
        .collective = collective,
        .name = "shared-tree",
        .description = "fan in and out through shared memory, along the tree of caches",
        .formula = "3 ts + (g + p/g - 1) m tw, in groups of g",
        .parameters = radix_parameter,
        .variants = shared_tree_variants,
        .refusal = shared_tree_refusal,
        .cost = shared_tree_cost,
        .build = build_shared_tree,
    });
  }
}

}  // namespace tutti
