// Runs the steps on symbols, then reads off each output's expression. Values follow the data alone,
// so no result rests on a fence, or on a message that is skipped because it is empty.
#include <algorithm>
#include <bit>

#include "check/expressions.hpp"
#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

/// An output cell should be the reduction of one input cell of these ranks.
struct Expected {
  int first_rank;
  int ranks;
  int cell;
};

Expected expected_in(const Problem& problem, int rank, int cell) {
  using enum Collective;
  const Collective c = problem.collective;
  const int input_cell = is_vector(c) ? cell : sends_to_each(c) ? rank : 0;
  if (reduces(c)) {
    return {0, c == scan ? rank + 1 : c == exscan ? rank : problem.rank_count(), input_cell};
  }
  return {receives_from_each(c) ? cell : problem.root, 1, input_cell};
}

class Evaluator {
 public:
  Evaluator(const Problem& problem, Schedules schedules, const Messages& messages,
            const std::vector<bool>& is_in_place, bool in_layout_order)
      : problem_(problem),
        in_layout_order_(in_layout_order),
        schedules_(schedules),
        messages_(messages),
        input_cells_(schedules[0].input_cells),
        expressions_(problem.rank_count() * input_cells_),
        cells_(schedules.size()),
        first_sent_(messages.step_count()) {
    for (int rank = 0; rank < problem.rank_count(); ++rank) {
      const Schedule& schedule = schedules[at(rank)];
      cells(rank, Buffer::output).assign(at(schedule.output_cells), unwritten);
      cells(rank, Buffer::scratch).assign(schedule.scratch.size(), unwritten);
      cells(rank, Buffer::coded).assign(schedule.coded.size(), unwritten);
      for (int cell = 0; is_in_place[at(rank)] && cell < input_cells_; ++cell) {
        cells(rank, Buffer::output)[at(cell)] = input(rank, cell);
      }
    }
  }

  void run(StepPlace place) {
    place_ = place;
    const Schedule& schedule = schedules_[at(place.rank)];
    const Step& step = schedule.steps[at(place.step)];
    if (is_outgoing(step.action)) {
      first_sent_[messages_.number(place)] = sent_.size();
      for (int nth = 0; nth < step.left.count; ++nth) {
        sent_.push_back(read(step.left, nth));
      }
    } else if (step.action == Action::transform) {
      transform(schedule.transforms[at(step.peer)]);
    } else {
      compute(step);
    }
  }

  void check_outputs() {
    for (int cell = 0; cell < schedules_[0].output_cells; ++cell) {
      Value proved = unwritten;
      for (int rank = 0; rank < problem_.rank_count(); ++rank) {
        const Value value = cells(rank, Buffer::output)[at(cell)];
        const bool is_proved =
            problem_.collective == Collective::allreduce && rank > 0 && value == proved;
        if (!is_proved && has_buffer(problem_, rank, Buffer::output)) {
          check_output(rank, cell, value);
          proved = value;
        }
      }
    }
  }

 private:
  std::vector<Value>& cells(int rank, Buffer buffer) {
    return cells_[at(rank)][static_cast<std::size_t>(buffer)];
  }

  [[nodiscard]] Value input(int rank, int cell) const { return rank * input_cells_ + cell; }

  [[noreturn]] void fail_step(const std::string& what) const {
    throw Broken{Promise::buffers,
                 describe(schedules_[at(place_.rank)], place_.rank, place_.step) + " " + what};
  }

  Value read(const Slice& slice, int nth) {
    if (slice.buffer == Buffer::input) {
      return input(place_.rank, slice.index(nth));
    }
    const Value value = cells(place_.rank, slice.buffer)[at(slice.index(nth))];
    if (value == unwritten) {
      fail_step(fmt::format("reads {} before anything is in it", describe(slice.cell(nth))));
    }
    return value;
  }

  void write(const Slice& slice, int nth, Value value) {
    const int cell = slice.index(nth);
    if (slice.buffer == Buffer::output && cell == place_.rank &&
        receives_from_each(problem_.collective) && !sends_to_each(problem_.collective) &&
        value != input(place_.rank, 0)) {
      fail_step("puts other data in the rank's own block, which may be its input");
    }
    cells(place_.rank, slice.buffer)[at(cell)] = value;
  }

  void compute(const Step& step) {
    const std::size_t message =
        is_incoming(step.action) ? first_sent_[messages_.number(messages_.source_of(place_))] : 0;
    const bool is_reduction =
        step.action == Action::reduce || step.action == Action::receive_reduce;
    for (int nth = 0; nth < step.out.count; ++nth) {
      const auto operand = [&](const Slice& slice) {
        return slice.count > 0 ? read(slice, nth) : sent_[message + at(nth)];
      };
      const Value left = operand(step.left);
      write(step.out, nth, is_reduction ? expressions_.reduce(left, operand(step.right)) : left);
    }
  }

  void transform(const Transform& transform) {
    for (const Slice& slice : transform.reads) {
      if (slice.count > 0) {
        read(slice, 0);
      }
    }
    for (const Slice& slice : transform.writes) {
      if (slice.count > 0) {
        write(slice, 0, opaque);
      }
    }
  }

  void check_output(int rank, int cell, Value value) {
    const auto fail = [&](Promise promise, const std::string& what) {
      throw Broken{promise, fmt::format("rank {}'s output[{}] {}", rank, cell, what)};
    };
    const Expected expected = expected_in(problem_, rank, cell);
    if (value == opaque ||
        (expected.ranks == 1 && value == input(expected.first_rank, expected.cell))) {
      return;
    }
    if (value == unwritten) {
      fail(Promise::result, "is never written");
    }
    const Spelling spelling = expressions_.spell(value, expected.ranks + 1);
    Spelling inputs = spelling;
    std::erase(inputs, joined);
    if (const std::string fault = miscount(inputs, expected); !fault.empty()) {
      fail(Promise::result, fault);
    }
    if (problem_.order >= Order::rank && !std::ranges::is_sorted(inputs)) {
      fail(Promise::order, "has its operands out of rank order");
    }
    if (problem_.order == Order::tree) {
      Spelling tree;
      spell_tree(0, expected.ranks, tree,
                 [&](int nth) { tree.push_back(input(nth, expected.cell)); });
      if (spelling != tree) {
        fail(Promise::order, "is not grouped as the reproducible tree");
      }
    }
    if (in_layout_order_ && spelling != layout_spelling(expected.cell)) {
      fail(Promise::order, "is not grouped in the layout's order, which the entry claims to keep");
    }
    if (rank == 0) {
      first_spelling_ = spelling;
    } else if (problem_.collective == Collective::allreduce && problem_.order >= Order::same_bits &&
               spelling != first_spelling_) {
      fail(Promise::same_bits, "is not the same expression as rank 0's");
    }
  }

  [[nodiscard]] std::string miscount(const Spelling& inputs, const Expected& expected) const {
    std::vector<bool> is_in(at(expected.ranks));
    for (const Value value : inputs) {
      const int rank = value / input_cells_;
      const int cell = value % input_cells_;
      const int nth = rank - expected.first_rank;
      if (cell != expected.cell || nth < 0 || nth >= expected.ranks) {
        return fmt::format("holds rank {}'s input[{}], which does not belong there", rank, cell);
      }
      if (is_in[at(nth)]) {
        return fmt::format("holds rank {}'s input[{}] twice", rank, cell);
      }
      is_in[at(nth)] = true;
    }
    const auto missing = std::find(is_in.begin(), is_in.end(), false);
    return missing == is_in.end()
               ? ""
               : fmt::format("lacks rank {}'s input[{}]",
                             expected.first_rank + (missing - is_in.begin()), expected.cell);
  }

  void spell_tree(int first, int leaves, Spelling& tree,
                  const std::function<void(int)>& spell_leaf) const {
    if (leaves == 1) {
      return spell_leaf(first);
    }
    // A prefix sum's reproducible order is from left to right, so that each extends the last.
    const bool is_prefix =
        problem_.collective == Collective::scan || problem_.collective == Collective::exscan;
    const int left = is_prefix ? leaves - 1 : static_cast<int>(std::bit_floor(at(leaves - 1)));
    spell_tree(first, left, tree, spell_leaf);
    spell_tree(first + left, leaves - left, tree, spell_leaf);
    tree.push_back(joined);
  }

  /// A tree of each host's ranks; then pairs of hosts, until a power of two is left; then a tree.
  [[nodiscard]] Spelling layout_spelling(int cell) const {
    const Layout& layout = *problem_.layout;
    const bool is_by_rank = problem_.order == Order::rank && !layout.is_in_blocks();
    const int hosts = is_by_rank ? layout.rank_count() : layout.host_count();
    const int pairs = hosts - static_cast<int>(std::bit_floor(at(hosts)));
    Spelling tree;
    const auto spell_host = [&](int host) {
      const std::vector<int> ranks = is_by_rank ? std::vector{host} : layout.ranks_on_host(host);
      spell_tree(0, static_cast<int>(ranks.size()), tree,
                 [&](int nth) { tree.push_back(input(ranks[at(nth)], cell)); });
    };
    spell_tree(0, hosts - pairs, tree, [&](int seat) {
      spell_tree(seat + std::min(seat, pairs), seat < pairs ? 2 : 1, tree, spell_host);
    });
    return tree;
  }

  const Problem& problem_;
  bool in_layout_order_;
  Schedules schedules_;
  const Messages& messages_;
  int input_cells_;
  Expressions expressions_;
  std::vector<std::array<std::vector<Value>, 4>> cells_;
  std::vector<Value> sent_;
  std::vector<std::size_t> first_sent_;
  StepPlace place_;
  Spelling first_spelling_;
};

}  // namespace

void prove_result(const Problem& problem, Schedules schedules, const Messages& messages,
                  const std::vector<bool>& is_in_place, bool in_layout_order) {
  Evaluator evaluator{problem, schedules, messages, is_in_place, in_layout_order};
  for (const StepPlace place : sequential_order(schedules, messages)) {
    evaluator.run(place);
  }
  evaluator.check_outputs();
}

}  // namespace tutti::proofs
