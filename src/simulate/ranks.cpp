#include "simulate/ranks.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tutti::simulate {

Ranks::Ranks(const Script& script, Timing timing)
    : script_(script), timing_(std::move(timing)), ranks_(script.parts.size()) {}

std::vector<Message> Ranks::start() {
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    advance(rank);
  }
  return std::exchange(sent_, {});
}

std::vector<Message> Ranks::deliver(const Message& message, double now) {
  Rank& sender = state_of(message.from);
  sender.clock = std::max(sender.clock, now);
  finish({message.from, message.segment, message.task});
  advance(message.from);

  Rank& receiver = state_of(message.to);
  const double intake = std::max(now, receiver.next_intake);
  receiver.next_intake = intake + gap_of(message.to);
  receiver.clock = std::max(receiver.clock, intake);
  const Task& send = part_of(message.from).tasks[static_cast<std::size_t>(message.task)];
  satisfy({message.to, message.segment, send.peer_task});
  advance(message.to);
  return std::exchange(sent_, {});
}

double Ranks::finish_time() const {
  if (std::ranges::min_element(ranks_, {}, &Rank::retired)->retired < script_.segments) {
    throw std::logic_error{"a rank waits for ever"};
  }
  return std::ranges::max_element(ranks_, {}, &Rank::clock)->clock;
}

const Part& Ranks::part_of(int rank) const { return script_.parts[static_cast<std::size_t>(rank)]; }

double Ranks::gap_of(int rank) const { return script_.is_switch(rank) ? 0 : timing_.gap(); }

Ranks::Rank& Ranks::state_of(int rank) { return ranks_[static_cast<std::size_t>(rank)]; }

Ranks::Segment& Ranks::segment_at(const Place& place) {
  const auto [entry, is_new] = state_of(place.rank).segments.try_emplace(place.segment);
  Segment& segment = entry->second;
  if (is_new) {
    const Part& part = part_of(place.rank);
    segment = {part.dependencies.awaited_count, std::ssize(part.tasks)};
    for (std::size_t task = 0; task < part.tasks.size(); ++task) {
      segment.missing[task] += part.tasks[task].kind == Task::Kind::receive ? 2 : 1;
    }
  }
  return segment;
}

void Ranks::satisfy(const Place& place) {
  if (--segment_at(place).missing[static_cast<std::size_t>(place.task)] == 0) {
    ready_.push_back(place);
  }
}

void Ranks::run(const Place& place) {
  const Task& task = part_of(place.rank).tasks[static_cast<std::size_t>(place.task)];
  double& clock = state_of(place.rank).clock;
  clock += task.seconds;
  if (task.kind != Task::Kind::send) {
    return finish(place);
  }
  sent_.push_back({place.rank, task.peer, place.task, place.segment, task.bytes,
                   clock + timing_.start_up(task.bytes)});
  clock += gap_of(place.rank);
}

void Ranks::finish(const Place& place) {
  --segment_at(place).unfinished;
  for (const int successor : part_of(place.rank).dependencies.successors_of(place.task)) {
    satisfy({place.rank, place.segment, successor});
  }
}

void Ranks::run_ready_tasks() {
  while (!ready_.empty()) {
    for (const Place& place : std::exchange(ready_, {})) {
      run(place);
    }
  }
}

void Ranks::advance(int rank) {
  Rank& state = state_of(rank);
  for (run_ready_tasks();; run_ready_tasks()) {
    if (state.retired < state.started && segment_at({rank, state.retired}).unfinished == 0) {
      state.segments.erase(state.retired++);
    } else if (state.started < std::min(script_.segments, state.retired + script_.window)) {
      for (int task = 0; task < std::ssize(part_of(rank).tasks); ++task) {
        satisfy({rank, state.started, task});
      }
      ++state.started;
    } else {
      return;
    }
  }
}

}  // namespace tutti::simulate
