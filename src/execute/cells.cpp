#include "execute/cells.hpp"

#include "common/numbers.hpp"

namespace tutti {
namespace {

std::size_t whole_lines(std::size_t bytes) { return round_up(bytes, cache_line_bytes); }

/// A chunk's share of `bytes`, in whole elements.
std::size_t chunk_bytes(std::size_t bytes, const Call& call, const Plan& plan) {
  const auto chunks = static_cast<std::size_t>(plan.schedule.chunks);
  const std::size_t element = call.reducer.element_bytes;
  return chunks == 1 ? bytes : divide_rounding_up(bytes, chunks * element) * element;
}

}  // namespace

Cutting::Cutting(const Call& call, const Plan& plan, const Pace& pace) : parts(pace.parts) {
  const std::size_t most_cell_bytes = pace.cell_bytes;
  const Schedule& schedule = plan.schedule;
  const std::size_t element = call.reducer.element_bytes;
  cell_bytes = chunk_bytes(call.bytes, call, plan);
  if (cell_bytes > most_cell_bytes) {
    const std::size_t column = cell_bytes;
    cell_bytes = std::max(element, most_cell_bytes / element * element);
    // Segments of one size, so that none is a runt.
    const std::size_t even = divide_rounding_up(column, divide_rounding_up(column, cell_bytes));
    cell_bytes = std::min(cell_bytes, round_up(whole_lines(even), element));
    segment_count = divide_rounding_up(column, cell_bytes);
  }
  if (!schedule.coded.empty()) {
    const std::size_t bits =
        cell_bytes / element * static_cast<std::size_t>(schedule.coded_bits_per_element);
    coded_cell_bytes = whole_lines(bits / 8 + 1 + coded_header_bytes + sizeof(CodedLength));
  }
  stages_input =
      plan.reads_input && (call.input.map != nullptr || (call.is_in_place && !plan.runs_in_place));
  stages_output =
      plan.writes_output && (call.output.map != nullptr || call.output.block_bytes == 0);

  const auto room = [&](bool is_needed, int cells) {
    return is_needed ? whole_lines(static_cast<std::size_t>(cells) * cell_bytes) : 0;
  };
  coded_offset = whole_lines(schedule.scratch.size() * cell_bytes);
  packing_offset = coded_offset + schedule.coded.size() * coded_cell_bytes;
  input_offset = packing_offset + whole_lines(plan.packing_cells * cell_bytes);
  output_offset = input_offset + room(stages_input, schedule.input_cells);
  workspace_bytes = output_offset + room(stages_output, schedule.output_cells);
}

std::uint64_t Cutting::place_of(std::uint64_t nth) const {
  if (parts == 1) {
    return nth;
  }
  // The first parts have one segment more than the others.
  const std::uint64_t part = nth % parts;
  return part * (segment_count / parts) + std::min(part, segment_count % parts) + nth / parts;
}

void Cells::open(const Call& call, const Plan& plan, const Cutting& cutting, std::uint64_t segment,
                 std::byte* workspace) {
  call_ = &call;
  plan_ = &plan;
  cutting_ = &cutting;
  workspace_ = workspace;
  const auto chunks = static_cast<std::size_t>(plan.schedule.chunks);
  start_ = cutting.place_of(segment) * chunks * cutting.cell_bytes;
  const std::size_t bytes = std::min(call.bytes - start_, chunks * cutting.cell_bytes);
  cell_bytes_ = chunk_bytes(bytes, call, plan);
  is_vector_ = is_vector(call.collective);
  is_even_ = !has_uneven_blocks(call.collective) && bytes == chunks * cell_bytes_;

  const auto base = reinterpret_cast<std::intptr_t>(workspace);
  views_ = {view_of(call.input, cutting.stages_input, cutting.input_offset),
            view_of(call.output, cutting.stages_output, cutting.output_offset),
            View{base, static_cast<std::int64_t>(cell_bytes_)},
            View{base + static_cast<std::intptr_t>(cutting.coded_offset),
                 static_cast<std::int64_t>(cutting.coded_cell_bytes)}};
  if (cutting.stages_input) {
    visit_staged(Buffer::input, plan.schedule.input_cells,
                 [&](int block, std::size_t length, std::byte* staged) {
                   call.input.read(block, start_, length, staged);
                 });
  }
}

void Cells::close() const {
  if (cutting_->stages_output && call_->output.block_bytes != 0) {
    visit_staged(Buffer::output, plan_->schedule.output_cells,
                 [&](int block, std::size_t length, const std::byte* staged) {
                   call_->output.write(block, start_, length, staged);
                 });
  }
}

template <typename Move>
void Cells::visit_staged(Buffer buffer, int cell_count, Move move) const {
  const Slice all{buffer, 0, cell_count};
  if (is_vector_) {
    return move(0, total_length(all), address(all));
  }
  for (int block = 0; block < cell_count; ++block) {
    if (const std::size_t bytes = length(all, block); bytes != 0) {
      move(block, bytes, address(all, block));
    }
  }
}

Cells::View Cells::view_of(const UserBuffer& buffer, bool is_staged, std::size_t offset) const {
  const auto cell_stride = static_cast<std::int64_t>(cell_bytes_);
  if (is_staged) {
    return {reinterpret_cast<std::intptr_t>(workspace_ + offset), cell_stride};
  }
  return {buffer.base + static_cast<std::intptr_t>(start_),
          is_vector_ ? cell_stride : buffer.stride, buffer.offsets};
}

std::size_t Cells::uneven_length(Buffer buffer, int cell) const {
  if (buffer == Buffer::scratch || buffer == Buffer::coded) {
    const Schedule& schedule = plan_->schedule;
    const Mirror& mirror =
        (buffer == Buffer::scratch ? schedule.scratch
                                   : schedule.coded)[static_cast<std::size_t>(cell)];
    if (mirror.buffer == Buffer::scratch) {
      return cell_bytes_;
    }
    buffer = mirror.buffer;
    cell = mirror.cell;
  }
  const std::size_t begin =
      start_ + (is_vector_ ? static_cast<std::size_t>(cell) * cell_bytes_ : 0);
  const std::size_t end = is_vector_
                              ? call_->bytes
                              : (buffer == Buffer::input ? call_->input : call_->output).size(cell);
  return end <= begin ? 0 : std::min(end - begin, cell_bytes_);
}

std::size_t Cells::total_length(const Slice& slice) const {
  if (is_even_) {
    return static_cast<std::size_t>(slice.count) * cell_bytes_;
  }
  std::size_t total = 0;
  for (int nth = 0; nth < slice.count; ++nth) {
    total += length(slice, nth);
  }
  return total;
}

bool Cells::are_adjacent(const Slice& slice) const {
  const View& view = views_[static_cast<std::size_t>(slice.buffer)];
  // Only the last chunks of a vector fall short, so its own cells leave no gaps.
  const bool is_gapless = is_even_ || (is_vector_ && slice.buffer != Buffer::scratch);
  return is_gapless && slice.is_adjacent() && view.stride == static_cast<std::int64_t>(cell_bytes_);
}

std::span<const std::byte> Cells::later(const Slice& cell, std::size_t segments) const {
  const bool is_input = cell.buffer == Buffer::input;
  if (plan_->schedule.chunks != 1 || cutting_->parts != 1 ||
      (is_input ? cutting_->stages_input : cutting_->stages_output)) {
    return {};
  }
  const std::size_t distance = segments * cutting_->cell_bytes;
  const std::size_t end =
      is_vector_ ? call_->bytes : (is_input ? call_->input : call_->output).size(cell.first);
  if (start_ + distance >= end) {
    return {};
  }
  return {address(cell) + distance, std::min(end - start_ - distance, cutting_->cell_bytes)};
}

void Cells::pack(const Slice& slice, std::byte* message) const {
  if (slice.buffer == Buffer::coded) {
    return copy_bytes(message, address(slice), coded_length(address(slice)));
  }
  if (is_one_run(slice)) {
    return copy_bytes(message, address(slice), total_length(slice));
  }
  for (int nth = 0; nth < slice.count; message += length(slice, nth), ++nth) {
    copy_bytes(message, address(slice, nth), length(slice, nth));
  }
}

void Cells::unpack(const Slice& slice, const std::byte* message, bool streams) const {
  if (slice.buffer == Buffer::coded) {
    return copy_bytes(address(slice), message, coded_length(message));
  }
  if (is_one_run(slice)) {
    return copy_out(address(slice), message, total_length(slice), streams);
  }
  for (int nth = 0; nth < slice.count; message += length(slice, nth), ++nth) {
    copy_out(address(slice, nth), message, length(slice, nth), streams);
  }
}

void Cells::copy(const Step& step, bool streams) const {
  const Slice& from = step.left;
  const Slice& to = step.out;
  // A root that scatters in place has no output, and an in-place block is already where it goes.
  if (to.buffer == Buffer::output && call_->output.block_bytes == 0) {
    return;
  }
  if (to.buffer == Buffer::coded || (is_one_run(from) && is_one_run(to))) {
    return address(from) == address(to) ? void() : unpack(to, address(from), streams);
  }
  for (int nth = 0; nth < to.count; ++nth) {
    if (address(from, nth) != address(to, nth)) {
      copy_out(address(to, nth), address(from, nth), length(to, nth), streams);
    }
  }
}

Move Cells::move_of(const Step& step) const {
  std::byte* to = address(step.out);
  const std::byte* from = address(step.left);
  return {to, from, to == from || call_->output.block_bytes == 0 ? 0 : length(step.out)};
}

/// Takes turns, in pieces that the first-level cache still holds when they are overwritten.
void Cells::reduce_and_refill(const Step& step, const std::byte* message, Move refill) const {
  constexpr std::size_t piece_bytes = 2048;
  const std::size_t element = call_->reducer.element_bytes;
  const std::size_t bytes = length(step.out);
  const std::size_t piece =
      call_->reducer.kernel != nullptr ? round_up(piece_bytes, element) : bytes;
  const std::size_t piece_elements = piece / element;
  const std::byte* left = step.left.count == 0 ? message : address(step.left);
  const std::byte* right = step.right.count == 0 ? message : address(step.right);
  std::byte* out = address(step.out);
  std::size_t at = 0;
  for (; at + piece < std::min(bytes, refill.bytes); at += piece) {
    call_->reducer(out + at, left + at, right + at, piece_elements);
    copy_long(refill.to + at, refill.from + at, piece);
  }
  call_->reducer(out + at, left + at, right + at, (bytes - at) / element);
  copy_bytes(refill.to + at, refill.from + at, refill.bytes - at);
}

void Cells::reduce(const Step& step, const std::byte* message, Move refill) const {
  if (refill.bytes != 0) {
    return reduce_and_refill(step, message, refill);
  }
  const bool is_whole = is_one_run(step.out) && is_one_run(step.left) && is_one_run(step.right);
  for (int nth = 0; nth < (is_whole ? 1 : step.out.count); ++nth) {
    const std::size_t bytes = is_whole ? total_length(step.out) : length(step.out, nth);
    const auto operand = [&](const Slice& slice) {
      return slice.count == 0 ? message : address(slice, nth);
    };
    if (bytes != 0) {
      call_->reducer(address(step.out, nth), operand(step.left), operand(step.right),
                     bytes / call_->reducer.element_bytes);
    }
    if (message != nullptr) {
      message += bytes;
    }
  }
}

void Cells::transform(const Transform& transform) const {
  const std::size_t bytes = length({Buffer::input, transform.chunk, 1});
  if (bytes == 0) {
    return;
  }
  const auto cell = [&](const Slice& slice) { return slice.count == 0 ? nullptr : address(slice); };
  transform.kernel({
      .reads = {cell(transform.reads[0]), cell(transform.reads[1])},
      .writes = {cell(transform.writes[0]), cell(transform.writes[1]), cell(transform.writes[2])},
      .element_count = bytes / call_->reducer.element_bytes,
      .operation = call_->reducer.operation,
      .argument = transform.argument,
  });
}

}  // namespace tutti
