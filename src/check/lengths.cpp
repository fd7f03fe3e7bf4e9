// Chunks and the blocks of the v-forms may have any lengths, so two cells are known to be equally
// long only if they mirror the same chunk or block.
#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

/// Stands for a cell's length: equal just where the lengths are sure to be.
using Length = long;
constexpr Length full = -1;
constexpr Length unknown = -2;

class Lengths {
 public:
  Lengths(const Problem& problem, Schedules schedules)
      : problem_(problem),
        schedules_(schedules),
        is_uneven_(schedules[0].chunks > 1 || has_uneven_blocks(problem.collective)) {}

  void compare(StepPlace place, const Slice& slice, int other_rank, const Slice& other) const {
    if (slice.count != other.count) {
      fail(place, fmt::format("takes {} cells, but {} are sent", slice.count, other.count));
    }
    if (slice.count > 0 && (slice.buffer == Buffer::coded) != (other.buffer == Buffer::coded)) {
      fail(place, "mixes coded cells with plain ones");
    }
    for (int nth = 0; is_uneven_ && nth < slice.count; ++nth) {
      const Length length = of(place.rank, slice.buffer, slice.index(nth));
      const Length other_length = of(other_rank, other.buffer, other.index(nth));
      if (length == unknown || other_length == unknown) {
        fail(place, "uses a cell whose length its rank cannot know");
      }
      if (length != other_length) {
        fail(place, fmt::format("pairs {} with rank {}'s {}, which may differ in length",
                                describe(slice.cell(nth)), other_rank, describe(other.cell(nth))));
      }
    }
  }

  [[noreturn]] void fail(StepPlace place, const std::string& what) const {
    throw Broken{Promise::lengths,
                 describe(schedules_[at(place.rank)], place.rank, place.step) + " " + what};
  }

 private:
  [[nodiscard]] Length of(int rank, Buffer buffer, int cell) const {
    if (buffer == Buffer::input || buffer == Buffer::output) {
      return of_user_cell(rank, buffer == Buffer::input, cell);
    }
    const Schedule& schedule = schedules_[at(rank)];
    const Mirror mirror = (buffer == Buffer::coded ? schedule.coded : schedule.scratch)[at(cell)];
    const bool has_no_common_size = lacks_common_size(problem_.collective);
    if (mirror.buffer == Buffer::scratch) {
      return has_no_common_size ? unknown : full;
    }
    const int size = mirror.buffer == Buffer::input ? schedule.input_cells : schedule.output_cells;
    if (mirror.cell < 0 || mirror.cell >= size ||
        (has_no_common_size && !has_buffer(problem_, rank, mirror.buffer))) {
      return unknown;
    }
    return of_user_cell(rank, mirror.buffer == Buffer::input, mirror.cell);
  }

  [[nodiscard]] Length of_user_cell(int rank, bool is_input, int cell) const {
    const Collective collective = problem_.collective;
    if (collective == Collective::alltoallv) {
      const Length ranks = problem_.rank_count();
      return is_input ? rank * ranks + cell : cell * ranks + rank;
    }
    return is_vector(collective) || is_input == sends_to_each(collective) ? cell : rank;
  }

  const Problem& problem_;
  Schedules schedules_;
  bool is_uneven_;
};

void prove_same_cells(const Problem& problem, Schedules schedules) {
  const int chunks = schedules[0].chunks;
  for (const Schedule& schedule : schedules) {
    if (schedule.chunks != chunks || chunks < 1 || (chunks > 1 && !is_vector(problem.collective))) {
      throw Broken{Promise::lengths, "only a vector can be split, and all ranks must do so alike"};
    }
  }
}

}  // namespace

void prove_lengths(const Problem& problem, Schedules schedules, const Messages& messages) {
  prove_same_cells(problem, schedules);
  const Lengths lengths{problem, schedules};
  for (int rank = 0; rank < problem.rank_count(); ++rank) {
    StepPlace place{rank, 0};
    for (const Step& step : schedules[at(rank)].steps) {
      for (const Slice* operand : {&step.left, &step.right}) {
        if (operand->count > 0 && step.out.count > 0) {
          lengths.compare(place, step.out, rank, *operand);
        }
      }
      if (is_incoming(step.action)) {
        const StepPlace source = messages.source_of(place);
        lengths.compare(place, step.out, source.rank,
                        schedules[at(source.rank)].steps[at(source.step)].left);
        if (step.out.count == 0 && lacks_common_size(problem.collective)) {
          lengths.fail(place, "awaits a signal in every segment, but ranks share no size");
        }
      }
      ++place.step;
    }
  }
}

}  // namespace tutti::proofs
