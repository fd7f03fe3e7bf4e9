#include <bit>

#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

class Mixer {
 public:
  template <typename High, typename Low>
  void add(High high, Low low) {
    const std::uint64_t word =
        static_cast<std::uint64_t>(high) << 32 ^ static_cast<std::uint32_t>(low);
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    state_ = std::rotl((state_ ^ word) * golden_ratio, 29) + 1;
  }

  void add(const Slice& slice) {
    add(slice.buffer, slice.count);
    if (slice.count > 0) {
      add(slice.first, slice.run);
      add(slice.stride, 0);
    }
  }

  void add(const Step& step) {
    add(static_cast<int>(step.action) << 8 | step.channel, step.ordinal);
    add(step.peer, step.round);
    add(step.out);
    add(step.left);
    add(step.right);
  }

  void add(const Transform& transform) {
    add(transform.argument, transform.chunk);
    add_all(transform.reads);
    add_all(transform.writes);
  }

  void add(const Mirror& mirror) { add(mirror.buffer, mirror.cell); }
  void add(int rank) { add(rank, 0); }
  void add(const std::vector<int>& ranks) { add_all(ranks); }

  template <typename Items>
  void add_all(const Items& items) {
    add(items.size(), 0);
    for (const auto& item : items) {
      add(item);
    }
  }

  [[nodiscard]] std::uint64_t state() const { return state_; }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace

std::uint64_t fingerprint(Schedules schedules) {
  Mixer mixer;
  for (const Schedule& schedule : schedules) {
    mixer.add(schedule.chunks, schedule.input_cells);
    mixer.add_all(schedule.steps);
    mixer.add_all(schedule.audiences);
    mixer.add_all(schedule.transforms);
    mixer.add_all(schedule.scratch);
    mixer.add_all(schedule.coded);
  }
  return mixer.state();
}

}  // namespace tutti::proofs
