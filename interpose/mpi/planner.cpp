#include "mpi/planner.hpp"

#include <fmt/format.h>

#include "mpi/floating_point.hpp"

namespace tutti::mpi {
namespace {

/// A few MiB of plans; past that, all are made afresh as they are needed.
constexpr std::size_t most_planned_steps = 50'000;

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

Planner::Planner(Job& job, std::shared_ptr<const Layout> layout, const std::vector<int>& members,
                 int own_rank, Connection connection, const Forced& forced)
    : job_(job),
      layout_(std::move(layout)),
      reach_{own_rank, members, std::vector<int>(members.size(), Reach::remote)},
      connection_(connection),
      forced_(forced) {
  if (connection.has_shared_memory) {
    for (const int rank : layout_->ranks_on_host(layout_->host_of(own_rank))) {
      reach_.neighbour_index[static_cast<std::size_t>(rank)] = reach_.neighbour_count++;
    }
  }
}

Planner::DemandKey Planner::key_of(const Demand& demand) {
  const int operation = demand.operation ? static_cast<int>(demand.operation->op) << 8 |
                                               static_cast<int>(demand.operation->element)
                                         : -1;
  return {demand.collective, demand.order, operation, demand.host_objection.data()};
}

Problem Planner::problem_of(const Demand& demand, std::uint64_t bytes, int root) const {
  return {.collective = demand.collective,
          .layout = layout_.get(),
          .bytes = bytes,
          .order = demand.order,
          .operation = demand.operation,
          .root = root,
          .has_shared_memory = connection_.has_shared_memory};
}

const Decision& Planner::decide(const Demand& demand, std::uint64_t bytes) {
  const DemandKey key = key_of(demand);
  const std::lock_guard lock{mutex_};
  if (const auto known = decisions_.lower_bound({key, bytes}); known != decisions_.end() &&
                                                               known->first.first == key &&
                                                               known->second.least_bytes <= bytes) {
    return known->second;
  }
  const DefaultFloatingPoint environment;
  const Decision decision =
      layout_->rank_count() == 1 ? choose_alone(demand) : choose_among_ranks(demand, bytes);
  return decisions_.try_emplace({key, decision.most_bytes}, decision).first->second;
}

Decision Planner::choose_alone(const Demand& demand) const {
  const std::optional<Pick>& forced = forced_[index_of(demand.collective)];
  Decision decision;
  if (forced && forced->algorithm == nullptr) {
    describe(decision, {std::string{name_of(demand.collective)}, "host", "", "host", "forced"});
  } else {
    decision.path = Path::alone;
    describe(decision, {std::string{name_of(demand.collective)}, "copy", "", "shared",
                        "the communicator has one rank"});
  }
  return decision;
}

Decision Planner::choose_among_ranks(const Demand& demand, std::uint64_t bytes) const {
  const SharedMemory* memory = job_.shared_memory();
  const Choice choice =
      choose(problem_of(demand, bytes, 0),
             {.table = job_.agreed().table.get(),
              .forced = &forced_,
              .wire = connection_.wire,
              .is_wire_forced = job_.settings().transport != TransportSetting::automatic,
              .ranks_per_processor = job_.agreed().ranks_per_processor,
              .can_read_peers =
                  connection_.has_shared_memory && memory != nullptr && memory->can_read_peers(),
              .timed_ns_per_byte = connection_.timed_ns_per_byte,
              .host_objection =
                  demand.order == Order::tree ? "TUTTI_REPRODUCIBLE is set" : demand.host_objection,
              .costs = &costs_});
  if (!choice.complaint.empty()) {
    job_.complain(choice.complaint, reach_.own_rank == 0);
  }
  Decision decision{
      .pick = choice.pick, .least_bytes = choice.least_bytes, .most_bytes = choice.most_bytes};
  const Algorithm* algorithm = choice.pick.algorithm;
  if (algorithm == nullptr) {
    describe(decision,
             {std::string{name_of(demand.collective)}, "host", "", "host", choice.reason});
    return decision;
  }
  const Parameters& parameters = choice.pick.parameters;
  const bool is_mixed = algorithm->name == "shared" && lacks_common_size(demand.collective);
  decision.path = algorithm->is_short ? Path::short_exchange : is_mixed ? Path::mixed : Path::plan;
  const auto neighbours = static_cast<std::size_t>(layout_->most_ranks_per_host());
  decision.pace = {
      .cell_bytes =
          std::min(static_cast<std::size_t>(parameters.get(Key::segment)),
                   algorithm->is_exchange && neighbours > 1 ? (std::size_t{384} << 10) / neighbours
                                                            : SIZE_MAX),
      .window = static_cast<std::size_t>(parameters.get(Key::window, 1)),
      .lends = parameters.get(Key::copies) == 1 && memory != nullptr && memory->can_read_peers()};
  describe(decision, {std::string{name_of(demand.collective)}, std::string{algorithm->name},
                      decision.path == Path::short_exchange
                          ? ""
                          : format_parameters(parameters, algorithm->parameters),
                      std::string{name_of(connection_.wire)}, choice.reason});
  return decision;
}

void Planner::describe(Decision& decision, const CallRow& row) const {
  decision.label = decision.path == Path::host ? &host_label : lasting_label(row);
  if (job_.is_reporting()) {
    decision.tally = &job_.ledger().tally_of(row);
  }
}

std::shared_ptr<const Plan> Planner::plan(const Demand& demand, const Decision& decision, int root,
                                          bool wants_in_place) {
  const Pick& pick = decision.pick;
  // These pace a schedule but do not shape it.
  const Parameters shaping = pick.parameters.with({{Key::segment, 0}, {Key::window, 0}});
  const PlanKey key{key_of(demand), pick.algorithm, shaping, root, wants_in_place};
  const std::lock_guard lock{mutex_};
  if (const auto known = plans_.find(key); known != plans_.end()) {
    return known->second;
  }
  if (planned_steps_ > most_planned_steps) {
    plans_.clear();
    planned_steps_ = 0;
  }
  const DefaultFloatingPoint environment;
  const Problem problem = problem_of(demand, decision.least_bytes, root);
  auto plan = std::make_shared<const Plan>(
      schedule_of(*pick.algorithm, problem, pick.parameters, reach_.own_rank), reach_,
      wants_in_place);
  constexpr std::size_t overhead_in_steps = 10;
  planned_steps_ += plan->routes.size() + overhead_in_steps;
  return plans_[key] = plan;
}

}  // namespace tutti::mpi
