#include "runtime/planner.hpp"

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

}  // namespace

Planner::Planner(Context& context, std::shared_ptr<const Layout> layout, Wire wire,
                 const Forced& forced)
    : context_(context), layout_(std::move(layout)), wire_(wire), forced_(forced) {}

Planner::DemandKey Planner::key_of(const Demand& demand) {
  const int operation = demand.operation ? static_cast<int>(demand.operation->op) << 8 |
                                               static_cast<int>(demand.operation->element)
                                         : -1;
  return {demand.collective, demand.order, operation, demand.native_objection.data()};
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
  const DemandKey key = key_of(demand);
  const std::lock_guard lock{mutex_};
  if (const auto known = decisions_.lower_bound({key, bytes});
      known != decisions_.end() && known->first.first == key && known->second.sizes.holds(bytes)) {
    return known->second;
  }
  const DefaultFloatingPoint environment;
  const Choice choice = choose_for(demand, bytes);
  if (!choice.complaint.empty()) {
    context_.complain(choice.complaint, own_rank == 0);
  }
  return decisions_.try_emplace({key, choice.most_bytes}, decision_for(demand.collective, choice))
      .first->second;
}

Choice Planner::choose_for(const Demand& demand, std::uint64_t bytes) {
  if (layout_->rank_count() == 1) {
    return {.most_bytes = Range::unbounded};
  }
  const Agreement& agreed = context_.agreed();
  const SharedMemory* memory = context_.shared_memory();
  return choose(
      problem_of(demand, bytes, 0),
      {.table = agreed.table.get(),
       .forced = &forced_,
       .wire = wire_,
       .is_wire_forced = agreed.settings.transport != TransportSetting::automatic,
       .ranks_per_processor = agreed.ranks_per_processor,
       .can_read_peers = memory != nullptr && memory->can_read_peers(),
       .timed_ns_per_byte = layout_->host_count() > 1 ? context_.network_ns_per_byte() : 0,
       .host_objection =
           demand.order == Order::tree ? "TUTTI_REPRODUCIBLE is set" : demand.native_objection,
       .costs = &costs_});
}

Decision Planner::decision_for(Collective collective, const Choice& choice) const {
  Decision decision{.pick = choice.pick, .sizes = {choice.least_bytes, choice.most_bytes}};
  CallRow row{std::string{name_of(collective)}, "host", "", "host", choice.reason};
  const std::optional<Pick>& forced = forced_[index_of(collective)];
  const bool is_forced_native = forced && forced->algorithm == nullptr;
  if (const Algorithm* algorithm = choice.pick.algorithm) {
    const Parameters& parameters = choice.pick.parameters;
    // Only an exchange forgives the sizes that rooted calls' ranks may disagree on.
    const bool is_short = algorithm->is_short && !(algorithm->is_exchange && is_rooted(collective));
    decision.path = is_short                 ? Path::short_task
                    : algorithm->is_exchange ? Path::exchange
                                             : Path::schedule;
    decision.pace = {.cell_bytes = algorithm->is_short
                                       ? short_message_bytes
                                       : static_cast<std::size_t>(parameters.get(Key::segment)),
                     .window = static_cast<std::size_t>(parameters.get(Key::window, 1)),
                     .ports = static_cast<std::size_t>(parameters.get(Key::ports, INT_MAX)),
                     .lends = parameters.get(Key::copies) == 1};
    row.algorithm = algorithm->name;
    row.parameters =
        algorithm->is_short ? "" : format_parameters(parameters, algorithm->parameters);
    row.transport = name_of(wire_);
  } else if (is_forced_native) {
    row.reason = "forced";
  } else if (layout_->rank_count() == 1) {
    decision.path = Path::alone;
    row = {row.collective, "copy", "", "shared", "the communicator has one rank"};
  } else if (follows_root(collective) && wire_ == Wire::none) {
    decision.path = Path::announced;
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
