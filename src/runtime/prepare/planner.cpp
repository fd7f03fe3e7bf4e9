#include "runtime/prepare/planner.hpp"

#include <fmt/format.h>

#include <climits>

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

Planner::Planner(const Job& job, std::shared_ptr<const Layout> layout, WireKind wire,
                 const Forced& forced)
    : job_(job), layout_(std::move(layout)), wire_(wire), forced_(forced) {}

Problem Planner::problem_of(const Demand& demand, std::uint64_t bytes, int root) const {
  return {.collective = demand.collective,
          .layout = layout_.get(),
          .bytes = bytes,
          .order = demand.order,
          .operation = demand.operation,
          .root = root,
          .has_shared_memory = job_.has_shared_memory};
}

Circumstances Planner::circumstances_of(const Demand& demand) {
  const Agreement& agreed = job_.agreed;
  return {.table = agreed.table.get(),
          .forced = demand.is_tuttis_own ? nullptr : &forced_,
          .wire = wire_,
          .is_wire_forced = agreed.settings.transport != TransportSetting::automatic,
          .ranks_per_processor = agreed.ranks_per_processor,
          .can_read_peers = job_.can_read_peers,
          .timed_network = layout_->host_count() > 1 ? job_.timed_network : std::nullopt,
          .host_objection =
              demand.order == Order::tree ? "TUTTI_REPRODUCIBLE is set" : demand.native_fault,
          .costs = &costs_};
}

const Decision& Planner::decide(const Demand& demand, std::uint64_t bytes, int own_rank) {
  bytes = lacks_common_size(demand.collective) ? 0 : bytes;
  const std::lock_guard lock{mutex_};
  if (const auto known = decisions_.lower_bound({demand, bytes});
      known != decisions_.end() && known->first.demand == demand &&
      known->second.sizes.holds(bytes)) {
    return known->second;
  }
  const DefaultFloatingPoint environment;
  const Choice choice = choice_for(demand, bytes);
  if (!choice.complaint.empty()) {
    job_.statistics.complain(choice.complaint, own_rank == 0);
  }
  return decisions_.try_emplace({demand, choice.most_bytes}, decision_for(demand, choice))
      .first->second;
}

std::string_view Planner::reason_to_pass_all(const Demand& demand) const {
  if (demand.is_tuttis_own) {
    return {};
  }
  for (const CallForm form : {CallForm::blocking, demand.form}) {
    const std::optional<Pick>& forced = forced_[index_of(demand.collective, form)];
    if (forced && forced->algorithm == nullptr) {
      return "forced";
    }
  }
  // A rank may start a call and then block in any MPI function, while its peers need its next step.
  if (demand.form == CallForm::blocking || job_.native_moves_calls_in_flight ||
      layout_->rank_count() == 1) {
    return {};
  }
  if (wire_ == WireKind::mpi) {
    return "between hosts without libfabric, this MPI has no way to move a call while a rank is in "
           "another function";
  }
  return reduces(demand.collective) && !demand.operation
             ? "this MPI has no way to apply a program's op while a rank is in another function"
             : "";
}

Choice Planner::choice_for(const Demand& demand, std::uint64_t bytes) {
  if (const std::string_view reason = reason_to_pass_all(demand); !reason.empty()) {
    Choice choice{.reason = std::string{reason}, .most_bytes = Range::unbounded};
    if (demand.order == Order::tree) {
      choice.complaint = fmt::format("{}=host ({}) is not bound by TUTTI_REPRODUCIBLE",
                                     name_of(demand.collective, demand.form), reason);
    }
    return choice;
  }
  if (layout_->rank_count() == 1) {
    return {.reason = "the communicator has one rank", .most_bytes = Range::unbounded};
  }
  return has_edges(demand.collective)
             ? choose_for_edges(problem_of({chosen_as(demand.collective)}, 0, 0),
                                circumstances_of(demand))
             : choose(problem_of(demand, bytes, 0), circumstances_of(demand));
}

Decision Planner::decision_for(const Demand& demand, const Choice& choice) const {
  const Collective collective = demand.collective;
  Decision decision{.pick = choice.pick, .sizes = {choice.least_bytes, choice.most_bytes}};
  CallRow row{std::string{name_of(collective, demand.form)}, "host", "", "host", choice.reason};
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
        // Programs gather by summing arrays that are zero but for each rank's own part.
        // Part by part, one host's link would carry all while the others stood idle.
        .parts = reduces(collective) && is_vector(collective)
                     ? static_cast<std::size_t>(layout_->host_count())
                     : 1,
        .lends = parameters.get(Key::copies) == 1,
        .may_lend = !parameters.has(Key::copies) && job_.can_read_peers};
    decision.is_by_model = choice.is_by_model;
    row.algorithm = algorithm->name;
    row.parameters =
        algorithm->is_short ? "" : format_parameters(parameters, algorithm->parameters);
    row.transport = name_of(wire_);
  } else if (layout_->rank_count() == 1 && reason_to_pass_all(demand).empty()) {
    decision.path = has_edges(collective) ? Path::exchange : Path::alone;
    row.algorithm = "copy";
    row.transport = "shared";
  } else {
    decision.path = native_path(demand);
  }
  decision.label = decision.is_native() ? &native_label : lasting_label(row);
  if (!job_.agreed.settings.report_file.empty()) {
    decision.counter = &job_.statistics.counter_of(row);
  }
  return decision;
}

/// Where only some sizes of a Bcast or Scatter go to the native MPI, a receiver with more room than
/// the root fills must not go by its own.
Path Planner::native_path(const Demand& demand) const {
  if (!follows_root(demand.collective) || demand.form != CallForm::blocking ||
      wire_ != WireKind::none || !reason_to_pass_all(demand).empty()) {
    return Path::native;
  }
  const Rule* rule = forced_[index_of(demand.collective)] ? nullptr : first_rule(demand);
  const bool takes_all_sizes = rule != nullptr && rule->bytes == Range{} && rule->pick == Pick{};
  return takes_all_sizes ? Path::native : Path::announced;
}

const Decision& Planner::replace(const Demand& demand, const Decision& decision,
                                 const Pick& rival) {
  const std::lock_guard lock{mutex_};
  const auto [place, is_new] =
      replacements_.try_emplace({&decision, rival.algorithm, rival.parameters});
  Decision& replacement = place->second;
  if (is_new) {
    replacement = decision_for(demand, {.pick = rival,
                                        .reason = "raced in the job",
                                        .least_bytes = decision.sizes.least,
                                        .most_bytes = decision.sizes.most});
    // A race gives the native MPI all sizes of a Bcast or Scatter at once.
    replacement.path = rival.algorithm == nullptr ? Path::native : replacement.path;
  }
  return replacement;
}

Route Planner::route(const Demand& demand, const Decision& decision, const Call& call,
                     bool is_overlaid, int own_rank) {
  Route route{&decision};
  if (decision.path == Path::schedule) {
    route.plan = plan(demand, decision, call.root, is_overlaid, own_rank);
  } else if (decision.path == Path::short_task && all_hear_from_all(call.collective) &&
             !call.is_empty()) {
    route.flags = &FlagExchange::of(call.collective, layout_->rank_count());
  }
  return route;
}

std::shared_ptr<const Plan> Planner::plan(const Demand& demand, const Decision& decision, int root,
                                          bool is_overlaid, int own_rank) {
  const Pick& pick = decision.pick;
  const PlanKey key{.algorithm = pick.algorithm,
                    .order = demand.order,
                    .operation = demand.operation,
                    .own_rank = own_rank,
                    .root = root,
                    .wants_in_place = is_overlaid && wire_ == WireKind::none,
                    // These pace a schedule but do not shape it.
                    .parameters = pick.parameters.with({{Key::segment, 0}, {Key::window, 0}})};
  const std::lock_guard lock{mutex_};
  if (const auto known = plans_.find(key); known != plans_.end()) {
    return known->second;
  }
  if (planned_steps_ > most_planned_steps) {
    plans_.clear();
    planned_steps_ = 0;
  }
  const DefaultFloatingPoint environment;
  const Problem problem = problem_of(demand, decision.sizes.least, root);
  const auto is_remote = [&](int rank) {
    return !problem.has_shared_memory || layout_->host_of(rank) != layout_->host_of(own_rank);
  };
  auto plan =
      std::make_shared<const Plan>(schedule_of(*pick.algorithm, problem, pick.parameters, own_rank),
                                   is_remote, key.wants_in_place);
  constexpr std::size_t overhead_in_steps = 10;
  planned_steps_ += plan->routes.size() + overhead_in_steps;
  return plans_[key] = plan;
}

std::vector<Pick> Planner::rivals_of(const Demand& demand, const Decision& decision) {
  const std::lock_guard lock{mutex_};
  const DefaultFloatingPoint environment;
  Circumstances circumstances = circumstances_of(demand);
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
  const std::vector<Rule>& rules = job_.agreed.table->rules;
  const auto first = std::ranges::find_if(
      rules, [&](const Rule& rule) { return rule.scope.covers(problem_of(demand, 0, 0), wire_); });
  return first != rules.end() ? &*first : nullptr;
}

bool Planner::leaves_all_sizes_to_model(const Demand& demand) const {
  const Collective chosen = chosen_as(demand.collective);
  return !forced_[index_of(chosen)] && first_rule({chosen}) == nullptr;
}

}  // namespace tutti
