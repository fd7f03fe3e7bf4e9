#include "algorithms/hierarchy/embed.hpp"

#include <array>

#include "schedule/dependencies.hpp"

namespace tutti {
namespace {

StandIn with_starts(StandIn stand_in, int inner_cells) {
  if (stand_in.starts.empty()) {
    for (int cell = 0; cell <= inner_cells; ++cell) {
      stand_in.starts.push_back(cell * (stand_in.cells.count / std::max(1, inner_cells)));
    }
  }
  return stand_in;
}

class Embedding {
 public:
  Embedding(Builder& builder, const Schedule& inner, StandIn in, StandIn out)
      : builder_(builder), inner_(inner), first_chunk_(out.cells.first) {
    stand_in(Buffer::input) = with_starts(std::move(in), inner.input_cells);
    stand_in(Buffer::output) = with_starts(std::move(out), inner.output_cells);
    stand_in(Buffer::scratch).starts = stand_in(Buffer::coded).starts = {0};
    for (const Mirror& mirror : inner.scratch) {
      const Slice model = mirror.buffer == Buffer::scratch ? Slice{Buffer::input, 0, 1}
                                                           : Slice{mirror.buffer, mirror.cell, 1};
      extend(Buffer::scratch, builder.scratch_like(mapped(model)));
    }
    for (const Mirror& mirror : inner.coded) {
      extend(Buffer::coded,
             builder.coded(first_chunk_ + mirror.cell, inner.coded_bits_per_element));
    }
  }

  void add(const Step& step, const Subgroup& subgroup) {
    const Slice left = mapped(step.left);
    const Slice right = mapped(step.right);
    const Slice out = mapped(step.out);
    switch (step.action) {
      case Action::send:
      case Action::publish:
        return builder_.send(subgroup.rank(step.peer), left);
      case Action::receive:
        return builder_.receive(sent_by(subgroup, step.peer), out);
      case Action::receive_reduce:
        return builder_.receive_reduce(sent_by(subgroup, step.peer),
                                       left.count == 0 ? Side::left : Side::right,
                                       left.count == 0 ? right : left, out);
      case Action::copy:
        return builder_.copy(left, out);
      case Action::reduce:
        return builder_.reduce(left, right, out);
      case Action::transform:
        return builder_.transform(mapped(inner_.transforms[static_cast<std::size_t>(step.peer)]));
      case Action::fence:
        return builder_.fence();
    }
  }

 private:
  StandIn& stand_in(Buffer buffer) { return stand_ins_[static_cast<std::size_t>(buffer)]; }

  void extend(Buffer buffer, const Slice& next) {
    StandIn& grown = stand_in(buffer);
    grown.cells = {buffer, next.first - grown.cells.count, grown.cells.count + next.count};
    grown.starts.push_back(grown.cells.count);
  }

  Slice mapped(const Slice& slice) {
    if (slice.count == 0) {
      return {};
    }
    const StandIn& target = stand_in(slice.buffer);
    const auto start = [&](int nth) {
      return target.starts[static_cast<std::size_t>(slice.first) + static_cast<std::size_t>(nth)];
    };
    if (slice.is_adjacent()) {
      return target.cells.part(start(0), start(slice.count) - start(0));
    }
    const int width = start(1) - start(0);
    return target.cells.strided(start(0), slice.count * width, slice.run * width,
                                slice.stride * width);
  }

  Transform mapped(Transform transform) {
    transform.chunk += first_chunk_;
    for (Slice& slice : transform.reads) {
      slice = mapped(slice);
    }
    for (Slice& slice : transform.writes) {
      slice = mapped(slice);
    }
    return transform;
  }

  Builder& builder_;
  const Schedule& inner_;
  int first_chunk_;
  std::array<StandIn, 4> stand_ins_;
};

}  // namespace

void embed(Builder& builder, const Subgroup& subgroup, Schedule inner, StandIn in, StandIn out) {
  if (!inner.audiences.empty()) {
    inner = lowered(inner, [](int) { return true; });
  }
  Embedding embedding{builder, inner, std::move(in), std::move(out)};
  int round = 0;
  for (const Step& step : inner.steps) {
    builder.next_round(step.round - std::exchange(round, step.round));
    embedding.add(step, subgroup);
  }
  builder.next_round(-round);
}

}  // namespace tutti
