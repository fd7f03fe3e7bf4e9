#include "runtime/planner.hpp"

#include <bit>
#include <climits>

#include "runtime/context.hpp"
#include "runtime/floating_point.hpp"

namespace tutti {
namespace {

const Label* lasting_label(const CallRow& row) {
  struct Labels {
    std::mutex mutex;
    std::map<std::array<std::string, 3>, Label> all;
  };
  static auto& labels = *new Labels;
  const std::lock_guard lock{labels.mutex};
  auto& [texts, label] =
      *labels.all.try_emplace({row.algorithm, row.parameters, row.transport}).first;
  if (label.algorithm == nullptr) {
    label = {texts[0].c_str(), texts[1].c_str(), texts[2].c_str()};
  }
  return &label;
}

/// `problem` is an Alltoallv.
Choice choose_for_edges(const Problem& problem, Circumstances circumstances) {
  const auto is_unfit = [](const Choice& choice) {
    return choice.pick.algorithm != nullptr && !choice.pick.algorithm->is_exchange;
  };
  Choice choice = choose(problem, circumstances);
  if (is_unfit(choice)) {
    circumstances.forced = nullptr;
    choice = choose(problem, circumstances);
  }
  choice.reason = is_unfit(choice) ? "alltoallv's algorithm is not an exchange"
                                   : "as alltoallv: " + choice.reason;
  choice.pick = is_unfit(choice) ? Pick{} : choice.pick;
  return choice;
}

}  // namespace

Planner::Planner(Context& context, std::shared_ptr<const Layout> layout, Wire wire,
                 const Forced& forced)
    : context_(context), layout_(std::move(layout)), wire_(wire), forced_(forced) {}

Planner::DemandKey Planner::key_of(const Demand& demand) {
  const int operation = demand.operation ? static_cast<int>(demand.operation->op) << 8 |
                                               static_cast<int>(demand.operation->element)
                                         : -1;
  return {demand.collective,      demand.order,      operation, demand.native_objection.data(),
          demand.may_race_native, demand.is_internal};
}

Problem Planner::problem_of(const Demand& demand, std::uint64_t bytes, int root) const {
  return {.collective = demand.collective,
          .layout = layout_.get(),
          .bytes = bytes,
          .order = demand.order,
          .operation = demand.operation,
          .root = root,
          .has_shared_memory = context_.shared_memory() != nullptr};
}

const Decision& Planner::decide(const Demand& demand, std::uint64_t bytes, int own_rank) {
  const auto width = static_cast<std::size_t>(std::bit_width(bytes - 1));
  const std::size_t quarter = width > 3 ? (bytes - 1) >> (width - 3) & 3 : 0;
  auto& recent = recent_[(67 * index_of(demand.collective) + 4 * width + quarter) % recent_.size()];
  const Decisions::value_type* known = recent.load(std::memory_order_acquire);
  if (known == nullptr || known->first.first != key_of(demand) ||
      !known->second.sizes.holds(bytes)) {
    known = &find_or_decide(demand, bytes, own_rank);
    recent.store(known, std::memory_order_release);
  }
  return known->second;
}

const Planner::Decisions::value_type& Planner::find_or_decide(const Demand& demand,
                                                              std::uint64_t bytes, int own_rank) {
  const DemandKey key = key_of(demand);
  const std::lock_guard lock{mutex_};
  if (const auto known = decisions_.lower_bound({key, bytes});
      known != decisions_.end() && known->first.first == key && known->second.sizes.holds(bytes)) {
    return *known;
  }
  const DefaultFloatingPoint environment;
  const bool is_listed = has_edges(demand.collective);
  const Choice choice =
      layout_->rank_count() == 1 || (is_listed && forced_[index_of(demand.collective)])
          ? Choice{.most_bytes = Range::unbounded}
      : is_listed ? choose_for_edges(problem_of({chosen_as(demand.collective)}, 0, 0),
                                     circumstances_of(demand))
                  : choose(problem_of(demand, bytes, 0), circumstances_of(demand));
  if (!choice.complaint.empty()) {
    context_.complain(choice.complaint, own_rank == 0);
  }
  Decision decision = decision_for(demand, choice);
  decision.number = static_cast<std::uint32_t>(decisions_.size());
  return *decisions_.try_emplace({key, choice.most_bytes}, decision).first;
}

Circumstances Planner::circumstances_of(const Demand& demand) {
  const Agreement& agreed = context_.agreed();
  const SharedMemory* memory = context_.shared_memory();
  return {.table = agreed.table.get(),
          .forced = demand.is_internal ? nullptr : &forced_,
          .wire = wire_,
          .is_wire_forced = agreed.settings.transport != TransportSetting::automatic,
          .ranks_per_processor = agreed.ranks_per_processor,
          .can_read_peers = memory != nullptr && memory->can_read_peers(),
          .timed_ns_per_byte = layout_->host_count() > 1 ? context_.network_ns_per_byte() : 0,
          .host_objection =
              demand.order == Order::tree ? "TUTTI_REPRODUCIBLE is set" : demand.native_objection,
          .costs = &costs_};
}

std::vector<Pick> Planner::rivals_of(const Demand& demand, const Decision& decision,
                                     bool all_agree) {
  const std::lock_guard lock{mutex_};
  const DefaultFloatingPoint environment;
  Circumstances circumstances = circumstances_of(demand);
  if (all_agree) {
    const Problem problem = problem_of(demand, decision.sizes.least, 0);
    std::vector<Pick> picks = rivals(problem, circumstances, decision.pick);
    if (circumstances.table->is_built_in) {
      return picks;
    }
    // Costs that are far off would keep the best out of the race too.
    circumstances.table = &built_in_table();
    if (const std::vector<Pick> usual = rivals(problem, circumstances, decision.pick);
        !usual.empty()) {
      std::erase(picks, usual.front());
      picks.insert(picks.begin(), usual.front());
    }
    return picks;
  }
  if (!circumstances.can_read_peers || layout_->most_ranks_per_host() == 1) {
    return {};
  }
  const Parameters other_way{{Key::copies, decision.pace.lends ? 2 : 1}};
  return {{decision.pick.algorithm, decision.pick.parameters.with(other_way)}};
}

const Decision& Planner::raced(const Demand& demand, const Decision& decision, const Pick& rival) {
  const std::lock_guard lock{mutex_};
  const Choice choice{.pick = rival,
                      .reason = std::string{raced_reason},
                      .least_bytes = decision.sizes.least,
                      .most_bytes = decision.sizes.most};
  Decision result = decision_for(demand, choice);
  result.is_by_model = decision.is_by_model;
  result.is_raced = true;
  result.number = decision.number;
  return raced_.try_emplace({&decision, rival.algorithm, rival.parameters}, result).first->second;
}

Scope Planner::scope_of(const Demand& demand) const {
  const auto hosts = static_cast<std::uint64_t>(layout_->host_count());
  return {.collective = demand.collective,
          .hosts = {hosts, hosts},
          .ranks_per_host = {static_cast<std::uint64_t>(layout_->fewest_ranks_per_host()),
                             static_cast<std::uint64_t>(layout_->most_ranks_per_host())},
          .wire = wire_,
          .op = reduces(demand.collective) ? std::optional{op_kind_of(problem_of(demand, 0, 0))}
                                           : std::nullopt};
}

const Rule* Planner::first_rule(const Demand& demand) const {
  const std::vector<Rule>& rules = context_.agreed().table->rules;
  const auto first = std::ranges::find_if(
      rules, [&](const Rule& rule) { return rule.scope.covers(problem_of(demand, 0, 0), wire_); });
  return first != rules.end() ? &*first : nullptr;
}

Decision Planner::decision_for(const Demand& demand, const Choice& choice) const {
  const Collective collective = demand.collective;
  Decision decision{.pick = choice.pick, .sizes = {choice.least_bytes, choice.most_bytes}};
  CallRow row{std::string{name_of(collective)}, "host", "", "host", choice.reason};
  const std::optional<Pick>& forced = forced_[index_of(collective)];
  const bool is_forced_native = forced && forced->algorithm == nullptr;
  if (const Algorithm* algorithm = choice.pick.algorithm) {
    const Parameters& parameters = decision.pick.parameters;
    // Only an exchange forgives the sizes that rooted calls' ranks may disagree on.
    const bool is_short = algorithm->is_short && !(algorithm->is_exchange && is_rooted(collective));
    decision.path = is_short                 ? Path::short_task
                    : algorithm->is_exchange ? Path::exchange
                                             : Path::schedule;
    decision.pace = {
        .cell_bytes = algorithm->is_short ? short_message_bytes
                                          : static_cast<std::size_t>(parameters.get(Key::segment)),
        .window = static_cast<std::size_t>(parameters.get(Key::window, 1)),
        .ports = static_cast<std::size_t>(parameters.get(Key::ports, INT_MAX)),
        .lends = parameters.get(Key::copies) == 1,
        .may_lend = !parameters.has(Key::copies) && context_.shared_memory() != nullptr &&
                    context_.shared_memory()->can_read_peers()};
    decision.is_by_model = choice.is_by_model;
    decision.is_raced = allows_races(context_.settings()) && !demand.is_internal &&
                        (choice.is_by_model || context_.is_reporting());
    row.algorithm = algorithm->name;
    row.parameters =
        algorithm->is_short ? "" : format_parameters(parameters, algorithm->parameters);
    row.transport = name_of(wire_);
  } else if (is_forced_native) {
    row.reason = "forced";
  } else if (layout_->rank_count() == 1) {
    decision.path = has_edges(collective) ? Path::exchange : Path::alone;
    row = {row.collective, "copy", "", "shared", "the communicator has one rank"};
  } else if (follows_root(collective) && wire_ == Wire::none) {
    const Rule* rule = forced ? nullptr : first_rule(demand);
    const bool is_always_native = rule != nullptr && rule->bytes == Range{} && rule->pick == Pick{};
    decision.path = is_always_native ? Path::native : Path::announced;
  }
  decision.label = decision.is_native() ? &native_label : lasting_label(row);
  if (context_.is_reporting()) {
    decision.counter = &context_.statistics().counter_of(row);
  }
  return decision;
}

std::shared_ptr<const Plan> Planner::plan(const PlannedCall& planned, int own_rank) {
  const Pick& pick = planned.decision->pick;
  // These pace a schedule but do not shape it.
  const Parameters shaping = pick.parameters.with({{Key::segment, 0}, {Key::window, 0}});
  const bool wants_in_place = planned.is_overlaid && wire_ == Wire::none;
  const PlanKey key{key_of(planned.demand), pick.algorithm, shaping, own_rank,
                    planned.call.root,      wants_in_place};
  const std::lock_guard lock{mutex_};
  if (const auto known = plans_.find(key); known != plans_.end()) {
    return known->second;
  }
  if (planned_steps_ > most_planned_steps) {
    plans_.clear();
    planned_steps_ = 0;
  }
  const DefaultFloatingPoint environment;
  const Problem problem =
      problem_of(planned.demand, planned.decision->sizes.least, planned.call.root);
  const auto is_remote = [&](int rank) {
    return !problem.has_shared_memory || layout_->host_of(rank) != layout_->host_of(own_rank);
  };
  auto plan = std::make_shared<const Plan>(
      schedule_of(*pick.algorithm, problem, pick.parameters, own_rank), is_remote, wants_in_place);
  constexpr std::size_t overhead_in_steps = 10;
  planned_steps_ += plan->routes.size() + overhead_in_steps;
  return plans_[key] = plan;
}

}  // namespace tutti
