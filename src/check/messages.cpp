#include "check/messages.hpp"

#include <algorithm>

#include "check/proofs.hpp"

namespace tutti::proofs {

Messages::Messages(int rank_count) : sent_(at(rank_count)), awaited_(at(rank_count)) {}

Messages::Messages(Schedules schedules) : Messages(static_cast<int>(schedules.size())) {
  for (const Schedule& schedule : schedules) {
    add(schedule);
  }
  match();
}

void Messages::add(const Schedule& schedule) {
  const int rank = static_cast<int>(first_number_.size()) - 1;
  int index = 0;
  for (const Step& step : schedule.steps) {
    if (step.action == Action::send) {
      sent_[at(rank)].push_back({step.peer, step.channel, step.ordinal, index});
    } else if (step.action == Action::publish) {
      for (const int reader : schedule.audiences[at(step.peer)]) {
        sent_[at(rank)].push_back({reader, step.channel, step.ordinal, index});
      }
    } else if (is_incoming(step.action)) {
      awaited_[at(step.peer)].push_back({rank, step.channel, step.ordinal, index});
    }
    ++index;
  }
  first_number_.push_back(first_number_.back() + schedule.steps.size());
}

void Messages::match() {
  sources_.resize(step_count());
  for (int sender = 0; at(sender) < sent_.size(); ++sender) {
    match_from(sender);
  }
}

void Messages::match_from(int sender) {
  const auto key = [](const End& end) {
    return static_cast<std::int64_t>(end.receiver * (last_channel + 1) + end.channel) << 32 |
           end.ordinal;
  };
  const auto by_key = [&](const End& left, const End& right) { return key(left) < key(right); };
  std::vector<End> sent = std::move(sent_[at(sender)]);
  std::vector<End> awaited = std::move(awaited_[at(sender)]);
  std::sort(sent.begin(), sent.end(), by_key);
  std::sort(awaited.begin(), awaited.end(), by_key);

  const auto [send, receive] = std::ranges::mismatch(sent, awaited, {}, key, key);
  if (send != sent.end() || receive != awaited.end()) {
    const bool is_lost =
        receive == awaited.end() || (send != sent.end() && by_key(*send, *receive));
    const End& end = is_lost ? *send : *receive;
    throw Broken{
        Promise::matching,
        fmt::format("message {} on channel {} from rank {} to rank {} is never {}", end.ordinal,
                    end.channel, sender, end.receiver, is_lost ? "received" : "sent")};
  }
  for (std::size_t index = 0; index < sent.size(); ++index) {
    sources_[number({awaited[index].receiver, awaited[index].step})] = {sender, sent[index].step};
  }
}

std::vector<StepPlace> sequential_order(Schedules schedules, const Messages& messages) {
  const auto rank_count = static_cast<int>(schedules.size());
  std::vector<StepPlace> order;
  order.reserve(messages.step_count());
  std::vector<int> next(schedules.size());
  // A rank that waits runs the one that it waits for, so the stack is a chain of waits.
  std::vector<StepPlace> goals;
  std::vector<bool> is_waiting(schedules.size());
  for (int rank = 0; rank < rank_count; ++rank) {
    goals.push_back({rank, static_cast<int>(schedules[at(rank)].steps.size()) - 1});
    while (!goals.empty()) {
      const StepPlace place{goals.back().rank, next[at(goals.back().rank)]};
      is_waiting[at(place.rank)] = false;
      if (place.step > goals.back().step) {
        goals.pop_back();
        continue;
      }
      const StepPlace source = messages.source_of(place);
      if (source.rank < 0 || next[at(source.rank)] > source.step) {
        order.push_back(place);
        ++next[at(place.rank)];
      } else if (is_waiting[at(source.rank)]) {
        throw Broken{Promise::progress,
                     fmt::format("deadlock even with buffered sends: {} waits for ever",
                                 describe(schedules[at(place.rank)], place.rank, place.step))};
      } else {
        is_waiting[at(place.rank)] = true;
        goals.push_back(source);
      }
    }
  }
  return order;
}

}  // namespace tutti::proofs
