#include "algorithms/hierarchy/across.hpp"

#include <algorithm>
#include <bit>

#include "algorithms/node/host_tree.hpp"

namespace tutti {
namespace {

/// With less than this for each, further leaders only add messages.
constexpr std::uint64_t least_bytes_per_leader = 1 << 10;
/// Bounds the schedule and the scratch memory of a leader that relays an all-to-all.
constexpr long most_relayed_cells = 8192;

bool is_prefix_sum(Collective collective) {
  return collective == Collective::scan || collective == Collective::exscan;
}

/// The entries that can run between hosts for one collective, and the parameters that pick one.
struct Menu {
  Entries entries;
  std::vector<std::string_view> names;
  std::vector<Parameter> parameters;

  void add(const Algorithm& entry) {
    entries.push_back(entry);
    names.push_back(entry.name);
    for (const Parameter& own : entry.parameters) {
      const auto known = std::ranges::find(parameters, own.key, &Parameter::key);
      if (known == parameters.end()) {
        parameters.push_back(own);
      } else {
        known->least = std::min(known->least, own.least);
        known->most = std::max(known->most, own.most);
      }
    }
  }
};

/// Filled in while the catalogue is made. Never destroyed, like the catalogue that points into it.
Menu& menu_for(Collective collective) {
  static auto& menus = *new std::array<Menu, collective_count>;
  return menus[index_of(collective)];
}

int leaders_in(const Problem& problem, const Parameters& parameters) {
  return is_prefix_sum(problem.collective)
             ? 1
             : std::min(parameters.get(Key::leaders, 1), problem.layout->fewest_ranks_per_host());
}

/// How many of the hierarchy's cells make one cell between hosts, at most.
int cell_width(const Problem& problem, int leaders) {
  const int ranks = problem.layout->most_ranks_per_host();
  if (is_vector(problem.collective)) {
    return 1;
  }
  return divide_rounding_up(ranks, leaders) *
         (problem.collective == Collective::alltoall ? ranks : 1);
}

bool hosts_are_subtrees(const Layout& layout) {
  const int ranks = layout.most_ranks_per_host();
  const int last_host = layout.host_count() - 1;
  return std::has_single_bit(static_cast<unsigned>(ranks)) &&
         layout.ranks_on_host(last_host).front() == last_host * ranks;
}

int most_parts_of_a_host(const Problem& problem) {
  const Grouping grouping = Grouping::of_hosts(problem);
  int most = 1;
  for (int host = 0; host < problem.layout->host_count(); ++host) {
    most = std::max(most, grouping.part_count({host, host + 1}));
  }
  return most;
}

Collective collective_between_hosts(const Problem& problem) {
  using enum Collective;
  const bool is_even =
      problem.layout->most_ranks_per_host() == problem.layout->fewest_ranks_per_host();
  if (problem.collective == allgather && !is_even) {
    return allgatherv;
  }
  if (problem.collective == reduce_scatter_block && !is_even) {
    return reduce_scatter;
  }
  return is_prefix_sum(problem.collective) ? exscan : problem.collective;
}

Problem between_hosts(const Problem& problem, int leaders) {
  Problem inner = problem;
  inner.collective = collective_between_hosts(problem);
  inner.layout = &problem.layout->leaders();
  inner.root = problem.layout->host_of(problem.root);
  inner.bytes = is_vector(problem.collective)
                    ? divide_rounding_up(problem.bytes, static_cast<std::uint64_t>(leaders))
                    : problem.bytes * static_cast<std::uint64_t>(cell_width(problem, leaders));
  return inner;
}

Refusal refusal_of_layout(const Problem& problem, int leaders) {
  const Layout& layout = *problem.layout;
  if (layout.host_count() == 1 || layout.most_ranks_per_host() == 1) {
    return "needs several hosts, and one of them with several ranks";
  }
  if (is_prefix_sum(problem.collective) && problem.order == Order::tree) {
    return "does not reduce in the reproducible order";
  }
  const bool needs_rank_order = is_prefix_sum(problem.collective) ||
                                (reduces(problem.collective) && problem.order >= Order::rank);
  if (needs_rank_order && !layout.is_in_blocks()) {
    return "keeps rank order only if each host's ranks are consecutive";
  }
  if (problem.collective == Collective::alltoall &&
      long{layout.host_count()} * cell_width(problem, leaders) > most_relayed_cells) {
    return "would pass too many blocks through each leader";
  }
  return HostTree::refusal(layout);
}

std::vector<int> leader_counts(const Problem& problem) {
  constexpr int step = 4;
  const int most = leaders_in(problem, {{Key::leaders, problem.rank_count()}});
  std::vector<int> counts = {1};
  while (counts.back() < most) {
    const int next = std::min(counts.back() * step, most);
    if (is_vector(problem.collective) &&
        problem.bytes < least_bytes_per_leader * static_cast<std::uint64_t>(next)) {
      break;
    }
    counts.push_back(next);
  }
  return counts;
}

std::vector<Parameters> across_variants(const Problem& problem) {
  std::vector<Parameters> found;
  const Entries& entries = menu_for(problem.collective).entries;
  for (const int leaders : leader_counts(problem)) {
    if (!refusal_of_layout(problem, leaders).empty()) {
      continue;
    }
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const Parameters choice = {{Key::across, static_cast<std::int64_t>(index)},
                                 {Key::leaders, leaders}};
      for (const Parameters& own : variants_of(entries[index], between_hosts(problem, leaders))) {
        found.push_back(own.with(choice));
      }
    }
  }
  return found;
}

Refusal across_refusal(const Problem& problem, const Parameters& parameters) {
  return Across{problem, parameters}.refusal();
}

}  // namespace

Across::Across(const Problem& problem, const Parameters& parameters)
    : outer_(problem),
      leaders_(leaders_in(problem, parameters)),
      has_parts_(reduces(problem.collective) && problem.order == Order::tree &&
                 !hosts_are_subtrees(*problem.layout)),
      problem_(between_hosts(problem, leaders_)),
      refusal_(refusal_of_layout(problem, leaders_)) {
  if (!refusal_.empty()) {
    return;
  }
  const Menu& menu =
      menu_for(is_prefix_sum(problem.collective) ? problem.collective : problem_.collective);
  if (parameters.has(Key::across)) {
    const auto index = static_cast<std::size_t>(parameters.get(Key::across));
    const auto named = std::ranges::find(menu.entries, menu_for(problem.collective).names.at(index),
                                         &Algorithm::name);
    refusal_ = named == menu.entries.end()
                   ? "its algorithm between hosts needs equally many ranks on each"
                   : adopt(*named, parameters);
    return;
  }
  for (const Algorithm& entry : menu.entries) {
    refusal_ = adopt(entry, parameters);
    if (refusal_.empty()) {
      return;
    }
  }
}

Refusal Across::adopt(const Algorithm& entry, const Parameters& parameters) {
  entry_ = &entry;
  parameters_ = {};
  for (const Parameter& own : entry.parameters) {
    if (!parameters.has(own.key)) {
      continue;
    }
    const int value = parameters.get(own.key);
    if (own.names.empty() ? value < own.least || value > own.most
                          : value >= static_cast<int>(own.names.size())) {
      return "its algorithm between hosts does not take that value of a parameter";
    }
    parameters_.set(own.key, value);
  }
  if (has_parts_ && entry.reduce_parts == nullptr) {
    return "its algorithm between hosts keeps the reproducible order only with 2**n ranks a host";
  }
  return refusal_of(entry, problem_, parameters_);
}

void Across::cross(Builder& builder, const Subgroup& fellows, StandIn in, StandIn out) const {
  if (has_parts_) {
    entry_->reduce_parts(builder, problem_, parameters_,
                         {fellows, Grouping::of_hosts(outer_), in.cells, out.cells, in.starts});
  } else {
    embed(builder, fellows, schedule_of(*entry_, problem_, parameters_, fellows.me()),
          std::move(in), std::move(out));
  }
}

void Across::come_back(Builder& builder) {
  // The embedded entry may have phases of its own.
  constexpr int most_inner_phases = 32;
  for (int phase = 0; phase < most_inner_phases; ++phase) {
    builder.next_phase();
  }
}

Cost Across::cost() const {
  Cost cost = entry_->cost(problem_, parameters_);
  double width = cell_width(outer_, leaders_);
  if (has_parts_) {
    const double parts = most_parts_of_a_host(outer_);
    const bool returns_one_part = outer_.collective == Collective::allreduce && cost.chunks > 1;
    width *= returns_one_part ? (parts + 1) / 2 : parts;
  }
  // Only an all-to-all is padded where the leaders' shares differ.
  const bool shares_out_ranks =
      !is_vector(outer_.collective) && outer_.collective != Collective::alltoall;
  const double port_width =
      width * (shares_out_ranks ? static_cast<double>(outer_.layout->most_ranks_per_host()) /
                                      cell_width(outer_, leaders_)
                                : leaders_);
  cost.over(Link::network).volume *= port_width;
  cost.over(Link::network).busiest *= port_width;
  const double hosts_per_rank = 1.0 * problem_.rank_count() / outer_.rank_count();
  cost.over(Link::network).mean_cells *= port_width * hosts_per_rank;
  cost.over(Link::network).mean_messages *= leaders_ * hosts_per_rank;
  cost.reduced *= width;
  cost.copied *= width;
  cost.is_exchange = false;
  cost.chunks *= is_vector(outer_.collective) ? leaders_ : 1;
  return cost;
}

void add_hierarchy(Entries& entries, Collective collective, std::string_view description,
                   std::string_view formula, decltype(Algorithm::cost) cost,
                   decltype(Algorithm::build) build) {
  // Hosts need the sum of those before them, whether or not a rank's own data counts.
  const Collective inner = is_prefix_sum(collective) ? Collective::exscan : collective;
  Menu& menu = menu_for(collective);
  for (const Algorithm& entry : entries) {
    if (entry.collective == inner && !entry.is_within_host && entry.refusal != across_refusal) {
      menu.add(entry);
    }
  }
  menu.parameters.insert(
      menu.parameters.begin(),
      {{Key::across, 0, std::ssize(menu.names) - 1, menu.names}, {Key::leaders, 1, 1024}});
  entries.push_back({collective, "hierarchy", description, formula, menu.parameters,
                     across_variants, across_refusal, cost, build});
}

}  // namespace tutti
