#include "schedule/builder.hpp"

namespace tutti {

Builder::Builder(Collective collective, int rank_count, int own_rank)
    : everyone_(Subgroup::everyone(rank_count, own_rank)) {
  if (collective != Collective::barrier) {
    schedule_.input_cells = sends_to_each(collective) ? rank_count : 1;
    schedule_.output_cells = receives_from_each(collective) ? rank_count : 1;
  }
}

void Builder::split(int chunks) {
  schedule_.chunks = schedule_.input_cells = schedule_.output_cells = chunks;
}

Slice Builder::scratch(int cells) {
  const auto first = static_cast<int>(schedule_.scratch.size());
  schedule_.scratch.resize(schedule_.scratch.size() + static_cast<std::size_t>(cells));
  return {Buffer::scratch, first, cells};
}

Slice Builder::scratch_like(const Slice& model, int copies) {
  const Slice cells = scratch(model.count * copies);
  for (int nth = 0; nth < cells.count; ++nth) {
    const int mirrored = model.index(nth % model.count);
    schedule_.scratch[static_cast<std::size_t>(cells.index(nth))] =
        model.buffer == Buffer::scratch ? schedule_.scratch[static_cast<std::size_t>(mirrored)]
                                        : Mirror{model.buffer, mirrored};
  }
  return cells;
}

Slice Builder::coded(int chunk, int bits_per_element) {
  if (bits_per_element > schedule_.coded_bits_per_element) {
    schedule_.coded_bits_per_element = bits_per_element;
  }
  schedule_.coded.push_back({Buffer::input, chunk});
  return {Buffer::coded, static_cast<int>(schedule_.coded.size()) - 1, 1};
}

void Builder::next_phase() {
  constexpr int rounds_per_phase = 1 << 24;
  round_ = (round_ / rounds_per_phase + 1) * rounds_per_phase;
}

void Builder::send(int to_rank, const Slice& data) {
  add({.action = Action::send, .ordinal = sent_[to_rank]++, .peer = to_rank, .left = data});
}

void Builder::publish(const Subgroup& subgroup, const Slice& data) {
  if (subgroup.size() == 1) {
    return;
  }
  std::vector<int> readers;
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    readers.push_back(subgroup.rank(subgroup.ahead(distance)));
  }
  if (schedule_.audiences.empty() || schedule_.audiences.back() != readers) {
    schedule_.audiences.push_back(std::move(readers));
  }
  add({.action = Action::publish,
       .channel = subgroup.channel(),
       .ordinal = published_.at(subgroup.channel())++,
       .peer = static_cast<int>(schedule_.audiences.size()) - 1,
       .left = data});
}

void Builder::receive(Source from, const Slice& into) {
  add_incoming(from, {.action = Action::receive, .out = into});
}

void Builder::receive_reduce(Source from, Side message_side, const Slice& operand,
                             const Slice& out) {
  Step step{.action = Action::receive_reduce, .out = out};
  (message_side == Side::left ? step.right : step.left) = operand;
  add_incoming(from, step);
}

void Builder::copy(const Slice& from, const Slice& to) {
  if (from != to && from.count > 0) {
    add({.action = Action::copy, .out = to, .left = from});
  }
}

void Builder::reduce(const Slice& left, const Slice& right, const Slice& out) {
  add({.action = Action::reduce, .out = out, .left = left, .right = right});
}

void Builder::transform(const Transform& transform) {
  add({.action = Action::transform, .peer = static_cast<int>(schedule_.transforms.size())});
  schedule_.transforms.push_back(transform);
}

void Builder::fence() {
  if (!schedule_.steps.empty() && schedule_.steps.back().action != Action::fence) {
    add({.action = Action::fence});
  }
}

void Builder::add(Step step) {
  step.round = round_;
  schedule_.steps.push_back(step);
}

void Builder::add_incoming(Source from, Step step) {
  step.peer = from.rank;
  step.channel = from.channel;
  step.ordinal = received_[from.rank].at(from.channel)++;
  add(step);
}

}  // namespace tutti
