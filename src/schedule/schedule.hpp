// One rank's part in one segment of a collective: steps on symbolic cells.
//
// A schedule knows no sizes. The executor cuts every block (or the vector) into segments and runs
// the schedule once for each, several at a time, so pipelining and bounded scratch memory come
// free. A cell is one segment of one block, or one chunk of one segment of a vector.
//
//   collective                              input cells    output cells
//   allreduce, reduce, bcast, scan, exscan  chunks         chunks
//   allgather(v), gather(v)                 1              p
//   scatter(v), reduce_scatter(_block)      p              1
//   alltoall(v)                             p              p
//
// The input is never written. A broadcast's root has only an input, and the others only an output.
// Likewise only the root has the output of a reduce or gather and the input of a scatter, and
// rank 0 has no output in an exscan. A rank's own block in the output of a gather or all-gather may
// be its input, so it must never hold anything else.
//
// Chunks and the blocks of the v-forms differ in length and may be empty. The i-th cells of a
// step's operands, and of the two ends of a message, must therefore mirror the same chunk or block.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/operation.hpp"

namespace tutti {

enum class Buffer : std::uint8_t {
  input,
  output,
  scratch,
  coded,  ///< Holds one encoded message a cell, whose length a transform sets.
};

/// `count` cells from `first` on: adjacent, or in runs of `run` cells that start `stride` apart.
struct Slice {
  Buffer buffer = Buffer::scratch;
  int first = 0;
  int count = 0;
  int run = 0;
  int stride = 0;

  [[nodiscard]] bool is_adjacent() const { return run == 0 || run == stride || count <= run; }
  [[nodiscard]] int index(int nth) const {
    return run == 0 ? first + nth : first + nth / run * stride + nth % run;
  }
  [[nodiscard]] Slice cell(int nth) const { return {buffer, index(nth), 1}; }
  /// Of an adjacent slice: `cells` cells from the `from`-th on.
  [[nodiscard]] Slice part(int from, int cells) const { return {buffer, first + from, cells}; }
  /// Of an adjacent slice: `cells` cells from the `from`-th on, `in_a_row` out of `every`.
  [[nodiscard]] Slice strided(int from, int cells, int in_a_row, int every) const {
    return {buffer, first + from, cells, in_a_row, every};
  }

  friend bool operator==(const Slice&, const Slice&) = default;
};

enum class Action : std::uint8_t {
  send,     ///< `left` goes to `peer`. With no cells, it is a bare signal.
  publish,  ///< `left` goes to all the other members of a subgroup; within a host, by one copy.
  receive,  ///< A message from `peer` lands in `out`.
  receive_reduce,  ///< out = left op right, where the operand with no cells is the message.
  copy,            ///< out = left
  reduce,          ///< out = left op right
  transform,       ///< Runs `Schedule::transforms[peer]`.
  fence,           ///< Waits for all earlier steps, and holds back all later sends.
};

/// A send matches the receive with the same two ranks, `channel` and `ordinal`.
struct Step {
  Action action = Action::fence;
  std::uint8_t channel = 0;  ///< 0 between two ranks; for a publication, its subgroup's channel.
  int ordinal = 0;           ///< How many such messages came before it.
  int peer = 0;              ///< A rank; for a publication, an index into `Schedule::audiences`.
  int round = 0;             ///< Logical time, only for counting. No step waits for a round.
  Slice out;
  Slice left;
  Slice right;
};

/// What a transform's kernel is given. A coded cell starts with a `CodedLength`, which says how
/// many bytes follow it; the kernel sets it in the coded cells that it writes.
struct TransformCall {
  std::array<const std::byte*, 2> reads;  ///< Null where the slice is empty.
  std::array<std::byte*, 3> writes;
  std::size_t element_count;
  Operation operation;
  int argument;
};

using CodedLength = std::uint32_t;

/// A step of a protocol that encodes its data. Each slice is one cell or none. The kernel may also
/// read what it writes. It is skipped, as are its messages, where its chunk is empty.
struct Transform {
  void (*kernel)(const TransformCall&) = nullptr;
  int argument = 0;
  int chunk = 0;  ///< The input cell whose length gives `element_count`.
  std::array<Slice, 2> reads;
  std::array<Slice, 3> writes;
};

/// The user's cell that a scratch or coded cell is as long as.
struct Mirror {
  Buffer buffer = Buffer::scratch;  ///< `scratch` for none: the cell is as long as any can be.
  int cell = 0;
};

struct Schedule {
  /// Run one after another with buffered sends, the steps give the result. The executor runs them
  /// in any order that `find_dependencies` allows.
  std::vector<Step> steps;
  std::vector<std::vector<int>> audiences;
  std::vector<Transform> transforms;
  int chunks = 1;
  int input_cells = 0;
  int output_cells = 0;
  std::vector<Mirror> scratch;
  std::vector<Mirror> coded;
  /// A coded cell has room for this much an element, plus `coded_header_bytes`.
  int coded_bits_per_element = 0;
};

inline constexpr std::size_t coded_header_bytes = 64;

/// Channels run from 1 to this.
inline constexpr int last_channel = 3;
/// To or from one peer on one channel. A rank polls each open receive, so a long ring would
/// otherwise take time in the square of its length.
inline constexpr int most_open_messages = 64;

constexpr bool is_outgoing(Action action) {
  return action == Action::send || action == Action::publish;
}

constexpr bool is_incoming(Action action) {
  return action == Action::receive || action == Action::receive_reduce;
}

}  // namespace tutti
