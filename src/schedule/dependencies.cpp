#include "schedule/dependencies.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace tutti {
namespace {

constexpr int none = -1;

template <typename AnySchedule, typename AnyStep, typename Read, typename Write>
void visit_operands(AnySchedule& schedule, AnyStep& step, Read read, Write write) {
  if (step.action == Action::transform) {
    auto& transform = schedule.transforms[static_cast<std::size_t>(step.peer)];
    std::ranges::for_each(transform.reads, read);
    std::ranges::for_each(transform.writes, write);
    return;
  }
  read(step.left);
  read(step.right);
  write(step.out);
}

class EdgeFinder {
 public:
  explicit EdgeFinder(const Schedule& schedule)
      : schedule_(schedule), newest_successor_(schedule.steps.size(), none) {
    history(Buffer::output).resize(static_cast<std::size_t>(schedule.output_cells));
    history(Buffer::scratch).resize(schedule.scratch.size());
    history(Buffer::coded).resize(schedule.coded.size());
    for (const Step& step : schedule.steps) {
      order_by_cells(step);
      order_by_fences(step);
      bound_open_messages(step);
      ++current_;
    }
  }

  /// Pairs of an earlier step and one that awaits it.
  [[nodiscard]] const std::vector<std::pair<int, int>>& edges() const { return edges_; }

 private:
  struct CellHistory {
    int writer = none;
    int newest_reading = none;
  };
  struct Reading {
    int step;
    int older;
  };

  std::vector<CellHistory>& history(Buffer buffer) {
    return histories_[static_cast<std::size_t>(buffer)];
  }

  void await(int earlier) {
    if (earlier != none && earlier != current_ &&
        std::exchange(newest_successor_[static_cast<std::size_t>(earlier)], current_) != current_) {
      edges_.emplace_back(earlier, current_);
    }
  }

  template <typename Visit>
  void visit_cells(const Slice& slice, Visit visit) {
    for (int nth = 0; slice.buffer != Buffer::input && nth < slice.count; ++nth) {
      visit(history(slice.buffer).at(static_cast<std::size_t>(slice.index(nth))));
    }
  }

  void order_by_cells(const Step& step) {
    const auto read = [&](CellHistory& cell) {
      await(cell.writer);
      readings_.push_back({current_, cell.newest_reading});
      cell.newest_reading = static_cast<int>(readings_.size()) - 1;
    };
    const auto write = [&](CellHistory& cell) {
      await(cell.writer);
      for (int at = cell.newest_reading; at != none;) {
        const Reading& reading = readings_[static_cast<std::size_t>(at)];
        await(reading.step);
        at = reading.older;
      }
      cell = {.writer = current_};
    };
    visit_operands(
        schedule_, step, [&](const Slice& slice) { visit_cells(slice, read); },
        [&](const Slice& slice) { visit_cells(slice, write); });
  }

  void order_by_fences(const Step& step) {
    if (step.action == Action::fence) {
      for (int earlier = std::max(last_fence_, 0); earlier < current_; ++earlier) {
        await(earlier);
      }
      last_fence_ = current_;
    } else if (is_outgoing(step.action)) {
      await(last_fence_);
    }
  }

  void bound_open_messages(const Step& step) {
    if (!is_outgoing(step.action) && !is_incoming(step.action)) {
      return;
    }
    const long peer = step.action == Action::publish ? none : step.peer;
    const long stream = (peer * (last_channel + 1) + step.channel) * 2 + is_incoming(step.action);
    const auto [entry, is_new] = last_in_place_.try_emplace(
        stream * most_open_messages + step.ordinal % most_open_messages, current_);
    if (!is_new) {
      await(std::exchange(entry->second, current_));
    }
  }

  const Schedule& schedule_;
  int current_ = 0;
  int last_fence_ = none;
  std::array<std::vector<CellHistory>, 4> histories_;
  std::vector<Reading> readings_;
  std::vector<int> newest_successor_;
  std::unordered_map<long, int> last_in_place_;
  std::vector<std::pair<int, int>> edges_;
};

void lower_publication(Schedule& result, Step step, const std::function<bool(int)>& is_remote) {
  std::vector<int> near;
  const std::size_t audience = static_cast<std::size_t>(step.peer);
  for (const int reader : result.audiences[audience]) {
    if (is_remote(reader)) {
      Step send = step;
      send.action = Action::send;
      send.peer = reader;
      result.steps.push_back(send);
    } else {
      near.push_back(reader);
    }
  }
  if (near.empty()) {
    return;
  }
  if (near != result.audiences[audience]) {
    step.peer = static_cast<int>(result.audiences.size());
    result.audiences.push_back(std::move(near));
  }
  result.steps.push_back(step);
}

void lower_receive_reduce(Schedule& result, Step step) {
  const Slice landing{Buffer::scratch, static_cast<int>(result.scratch.size()), step.out.count};
  for (int nth = 0; nth < step.out.count; ++nth) {
    const int cell = step.out.index(nth);
    const Mirror mirror = step.out.buffer == Buffer::scratch
                              ? result.scratch[static_cast<std::size_t>(cell)]
                              : Mirror{step.out.buffer, cell};
    result.scratch.push_back(mirror);
  }
  Step receive = step;
  receive.action = Action::receive;
  receive.out = landing;
  receive.left = receive.right = {};
  result.steps.push_back(receive);
  step.action = Action::reduce;
  (step.left.count == 0 ? step.left : step.right) = landing;
  result.steps.push_back(step);
}

}  // namespace

Dependencies find_dependencies(const Schedule& schedule) {
  const EdgeFinder finder{schedule};
  Dependencies found{.awaited_count = std::vector<int>(schedule.steps.size()),
                     .first_successor = std::vector<int>(schedule.steps.size() + 1),
                     .successors = std::vector<int>(finder.edges().size())};
  for (const auto& [earlier, later] : finder.edges()) {
    ++found.awaited_count[static_cast<std::size_t>(later)];
    ++found.first_successor[static_cast<std::size_t>(earlier) + 1];
  }
  std::partial_sum(found.first_successor.begin(), found.first_successor.end(),
                   found.first_successor.begin());
  std::vector<int> next = found.first_successor;
  for (const auto& [earlier, later] : finder.edges()) {
    found.successors[static_cast<std::size_t>(next[static_cast<std::size_t>(earlier)]++)] = later;
  }
  return found;
}

Schedule lowered(const Schedule& schedule, const std::function<bool(int)>& is_remote) {
  Schedule result = schedule;
  result.steps.clear();
  for (const Step& step : schedule.steps) {
    if (step.action == Action::publish) {
      lower_publication(result, step, is_remote);
    } else if (step.action == Action::receive_reduce && is_remote(step.peer)) {
      lower_receive_reduce(result, step);
    } else {
      result.steps.push_back(step);
    }
  }
  return result;
}

bool run_in_place(Schedule& schedule) {
  Schedule result = schedule;
  std::vector<bool> overwritten(static_cast<std::size_t>(schedule.output_cells));
  bool is_safe = schedule.transforms.empty();
  const auto read = [&](Slice& slice) {
    if (slice.buffer == Buffer::input) {
      slice.buffer = Buffer::output;
      for (int nth = 0; nth < slice.count; ++nth) {
        is_safe = is_safe && !overwritten[static_cast<std::size_t>(slice.index(nth))];
      }
    }
  };
  for (Step& step : result.steps) {
    const bool copies_input = step.action == Action::copy && step.left.buffer == Buffer::input;
    visit_operands(result, step, read, [&](const Slice& slice) {
      const bool changes_output =
          slice.buffer == Buffer::output && !(copies_input && slice == step.left);
      for (int nth = 0; changes_output && nth < slice.count; ++nth) {
        overwritten[static_cast<std::size_t>(slice.index(nth))] = true;
      }
    });
  }
  if (is_safe) {
    std::erase_if(result.steps, [](const Step& step) {
      return step.action == Action::copy && step.left == step.out;
    });
    schedule = std::move(result);
  }
  return is_safe;
}

}  // namespace tutti
