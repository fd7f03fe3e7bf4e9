#pragma once

#include <unordered_map>

#include "common/collective.hpp"
#include "schedule/schedule.hpp"
#include "schedule/subgroup.hpp"

namespace tutti {

/// Where a message stands in the reduction that takes it in.
enum class Side : std::uint8_t { left, right };

/// Where a message comes from: a rank's send, or its next publication on a subgroup's channel.
struct Source {
  int rank;
  std::uint8_t channel = 0;
};

inline Source sent_by(const Subgroup& subgroup, int member) { return {subgroup.rank(member)}; }
inline Source published_by(const Subgroup& subgroup, int member) {
  return {subgroup.rank(member), subgroup.channel()};
}

/// Takes down one rank's steps as a plain sequential program. Dependencies follow from the cells
/// that the steps touch, so everything else overlaps.
///
/// No send may count on being buffered: a `receive` into cells that an earlier send reads waits
/// for that send, and two ranks that do so towards each other deadlock. A `receive_reduce` is
/// safe there, as its message has a landing place of its own.
class Builder {
 public:
  Builder(Collective collective, int rank_count, int own_rank);

  [[nodiscard]] const Subgroup& everyone() const { return everyone_; }
  [[nodiscard]] int rank() const { return everyone_.me(); }

  /// Cuts each segment of a vector into chunks. All ranks do so alike, before their first step.
  void split(int chunks);
  [[nodiscard]] Slice input() const { return {Buffer::input, 0, schedule_.input_cells}; }
  [[nodiscard]] Slice output() const { return {Buffer::output, 0, schedule_.output_cells}; }

  /// New cells of full length, for collectives whose cells are all equally long.
  Slice scratch(int cells);
  /// New adjacent cells that are as long as those of `model`, `copies` times over.
  Slice scratch_like(const Slice& model, int copies = 1);
  /// A new cell for an encoding of input cell `chunk`.
  Slice coded(int chunk, int bits_per_element);

  /// Logical time, for counts and costs. A message counts in the round in which it is sent, so
  /// ranks that sit a round out must still advance.
  void next_round(int rounds = 1) { round_ += rounds; }
  /// Moves to a round after all of the last phase's, however many each rank's subgroup went
  /// through.
  void next_phase();

  void send(int to_rank, const Slice& data = {});
  /// Every other member of the subgroup must receive it, with `published_by`.
  void publish(const Subgroup& subgroup, const Slice& data = {});
  void receive(Source from, const Slice& into = {});
  void receive_reduce(Source from, Side message_side, const Slice& operand, const Slice& out);
  /// Adds no step if the two are the same cells. They must not overlap otherwise.
  void copy(const Slice& from, const Slice& to);
  void reduce(const Slice& left, const Slice& right, const Slice& out);
  void transform(const Transform& transform);
  /// Later sends wait for all earlier steps: for barriers, and to keep one flow on a link.
  void fence();

  Schedule finish() && { return std::move(schedule_); }

 private:
  void add(Step step);
  void add_incoming(Source from, Step step);

  Subgroup everyone_;
  Schedule schedule_;
  int round_ = 0;
  std::unordered_map<int, int> sent_;
  std::array<int, last_channel + 1> published_{};
  std::unordered_map<int, std::array<int, last_channel + 1>> received_;
};

}  // namespace tutti
