#include "execute/plan.hpp"

namespace tutti {
namespace {

bool has_cells_of(Buffer buffer, const Slice& slice) {
  return slice.buffer == buffer && slice.count > 0;
}

bool is_one_user_cell(const Slice& slice) {
  return slice.count == 1 && (slice.buffer == Buffer::input || slice.buffer == Buffer::output);
}

}  // namespace

Plan::Plan(const Schedule& abstract, const std::function<bool(int)>& is_remote,
           bool wants_in_place) {
  schedule = lowered(abstract, is_remote);
  runs_in_place = wants_in_place && run_in_place(schedule);
  dependencies = find_dependencies(schedule);

  reads_input = writes_output = !schedule.transforms.empty();
  for (const Step& step : schedule.steps) {
    const auto index = static_cast<int>(routes.size());
    if (dependencies.awaited_count[routes.size()] == 0) {
      first_steps.push_back(index);
    }
    reads_input = reads_input || has_cells_of(Buffer::input, step.left) ||
                  has_cells_of(Buffer::input, step.right);
    writes_output = writes_output || has_cells_of(Buffer::output, step.out);
    const bool is_message = is_outgoing(step.action) || is_incoming(step.action);
    routes.push_back(
        is_message
            ? route_message(step, index, step.action != Action::publish && is_remote(step.peer))
            : Route{});
    routes.back().is_final =
        has_cells_of(Buffer::output, step.out) && dependencies.successors_of(index).empty();
  }
  if (transfer_count == 0) {
    braid_copies();
  }
}

void Plan::braid_copies() {
  const auto step_at = [&](int index) -> const Step& {
    return schedule.steps[static_cast<std::size_t>(index)];
  };
  std::vector<int> riders;
  std::vector<int> refills;
  for (auto place = first_steps.rbegin(); place != first_steps.rend(); ++place) {
    const int index = *place;
    const Step& step = step_at(index);
    if (!is_one_user_cell(step.left)) {
      continue;
    }
    if (step.action == Action::copy && routes[static_cast<std::size_t>(index)].is_final) {
      riders.push_back(index);
    } else if (step.action == Action::send ||
               (step.action == Action::publish &&
                schedule.audiences[static_cast<std::size_t>(step.peer)].size() == 1)) {
      refills.push_back(index);
    }
  }
  const auto take = [](std::vector<int>& steps) {
    const int step = steps.empty() ? no_step : steps.back();
    steps.resize(steps.size() - (steps.empty() ? 0 : 1));
    return step;
  };
  for (std::size_t index = 0; index < routes.size(); ++index) {
    const Step& step = schedule.steps[index];
    if (is_incoming(step.action) && is_one_user_cell(step.out)) {
      // This segment's own message must be gone by then.
      if (!refills.empty() && static_cast<std::size_t>(refills.back()) < index) {
        routes[index].refill = take(refills);
      }
      routes[index].rider = step.action == Action::receive ? take(riders) : no_step;
      std::erase(first_steps, routes[index].rider);
    }
  }
}

Plan::Route Plan::route_message(const Step& step, int index, bool is_remote) {
  const bool is_sent = is_outgoing(step.action);
  const Slice& data = is_sent ? step.left : step.out;
  const auto cells = static_cast<std::size_t>(data.count);
  Route route{is_remote,
              static_cast<std::uint32_t>(step.ordinal * (last_channel + 1) + step.channel)};
  if (is_remote) {
    route.transfer = static_cast<int>(transfer_count++);
    route.first_packing_cell = static_cast<int>(packing_cells);
    packing_cells += cells > 1 ? cells : 0;
    return route;
  }
  collects = collects || !is_sent;
  if (is_sent) {
    route.can_lend =
        cells == 1 && data.buffer != Buffer::coded && dependencies.successors_of(index).empty();
    ++posted_messages;
    (data.buffer == Buffer::coded ? posted_coded_cells : posted_cells) += cells;
    lendable_cells += route.can_lend ? 1 : 0;
  }
  return route;
}

}  // namespace tutti
