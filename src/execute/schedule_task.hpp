#pragma once

#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "algorithms/parameters.hpp"
#include "execute/segment.hpp"

namespace tutti {

/// Runs a plan once for each segment of a call, a window of them at a time. It is used again and
/// again, so that it allocates only while it grows.
class ScheduleTask final : public Task {
 public:
  /// The arguments outlive the run.
  void start(const Call& call, const Plan& plan, const Pace& pace, const Channel& channel);

  bool progress() override;
  void list_awaited(std::vector<Awaited>& awaited) const override;
  void cancel() override;
  [[nodiscard]] bool has_begun() const override;

  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  [[nodiscard]] std::size_t place_of(std::uint64_t index) const {
    return index < run_.window ? index : index % run_.window;
  }
  bool start_segment();
  bool advance_all();
  void reserve(std::size_t bytes);

  Run run_;
  std::size_t pool_bytes_ = 0;  ///< That one segment may take.
  std::size_t budget_ = 0;
  std::uint64_t started_ = 0;
  std::uint64_t retired_ = 0;
  std::array<Segment, largest_window> segments_;
  std::unique_ptr<std::byte, Free> workspace_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace tutti
