// Holds the dependencies to the steps: two that must keep their order have a path between them.
#include <algorithm>
#include <utility>

#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

constexpr int none = -1;

class HazardFinder {
 public:
  HazardFinder(const Schedule& schedule, const Dependencies& dependencies, int rank)
      : schedule_(schedule),
        dependencies_(dependencies),
        rank_(rank),
        first_cell_{0, 0, at(schedule.output_cells),
                    at(schedule.output_cells) + schedule.scratch.size()} {}

  /// Going forwards, a step must follow the last writer of its cells; going backwards, it must
  /// precede the next. That covers every pair that conflicts.
  void check_cells(bool forwards) {
    std::vector<int> writers(first_cell_.back() + schedule_.coded.size(), none);
    const auto count = static_cast<int>(schedule_.steps.size());
    for (int nth = 0; nth < count; ++nth) {
      const int step = forwards ? nth : count - 1 - nth;
      int ordered = none;
      visit_cells(schedule_.steps[at(step)], [&](std::size_t cell, bool writes) {
        const int writer = writers[cell];
        if (writer != none && writer != step && writer != ordered) {
          require_path(std::min(step, writer), std::max(step, writer), "uses the same cell");
          ordered = writer;
        }
        writers[cell] = writes ? step : writer;
      });
    }
  }

 private:
  template <typename Visit>
  void visit_cells(const Step& step, Visit visit) const {
    const auto visit_slice = [&](const Slice& slice, bool writes) {
      for (int nth = 0; slice.buffer != Buffer::input && nth < slice.count; ++nth) {
        visit(first_cell_[static_cast<std::size_t>(slice.buffer)] + at(slice.index(nth)), writes);
      }
    };
    visit_slice(step.left, false);
    visit_slice(step.right, false);
    visit_slice(step.out, true);
    if (step.action == Action::transform) {
      for (const Slice& slice : schedule_.transforms[at(step.peer)].reads) {
        visit_slice(slice, false);
      }
      for (const Slice& slice : schedule_.transforms[at(step.peer)].writes) {
        visit_slice(slice, true);
      }
    }
  }

  [[nodiscard]] bool has_path(int earlier, int later) const {
    if (std::ranges::binary_search(dependencies_.successors_of(earlier), later)) {
      return true;
    }
    std::vector<bool> is_reached(schedule_.steps.size());
    is_reached[at(earlier)] = true;
    for (int step = earlier; step < later; ++step) {
      for (const int successor : dependencies_.successors_of(step)) {
        is_reached[at(successor)] = is_reached[at(successor)] || is_reached[at(step)];
      }
    }
    return is_reached[at(later)];
  }

  void require_path(int earlier, int later, const char* why) const {
    if (!has_path(earlier, later)) {
      throw Broken{Promise::in_flight,
                   fmt::format("{} can overtake {}, which {}", describe(schedule_, rank_, later),
                               describe(schedule_, rank_, earlier), why)};
    }
  }

  const Schedule& schedule_;
  const Dependencies& dependencies_;
  int rank_;
  std::array<std::size_t, 4> first_cell_;
};

}  // namespace

void prove_ordered(const Schedule& schedule, const Dependencies& dependencies, int rank) {
  HazardFinder finder{schedule, dependencies, rank};
  finder.check_cells(true);
  finder.check_cells(false);
}

}  // namespace tutti::proofs
