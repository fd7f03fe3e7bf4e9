#include "interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <stdexcept>

#include "algorithms/coded/digit_kernels.hpp"
#include "algorithms/coded/packing_kernels.hpp"
#include "reduce/kernels.hpp"

namespace tutti::test {
namespace {

using Function = decltype(Transform::kernel);
using Mail = std::map<std::pair<int, int>, std::deque<Bytes>>;

std::array<Function, 8> kernels_for(InstructionSet set) {
  const coded::DigitKernels& digits = coded::digit_kernels(set);
  const coded::PackingKernels& packing = coded::packing_kernels(set);
  return {digits.split,  digits.join,  digits.offer,  digits.relay, digits.relay_to_decider,
          digits.decide, packing.pack, packing.unpack};
}

Function translated(Function kernel, int rank) {
  const auto best = kernels_for(best_instruction_set());
  const int sets = static_cast<int>(best_instruction_set()) + 1;
  return kernels_for(static_cast<InstructionSet>(rank % sets))
      .at(static_cast<std::size_t>(std::ranges::find(best, kernel) - best.begin()));
}

/// Each cell is an allocation of its own, full of junk, so that a sanitizer sees every overrun.
class Rank {
 public:
  Rank(Schedule schedule, int rank, Operation operation, const Bytes& input)
      : schedule_(std::move(schedule)), rank_(rank), operation_(operation) {
    const std::size_t size = size_of(operation.element);
    const auto chunks = static_cast<std::size_t>(schedule_.chunks);
    const auto start_of = [&](std::size_t chunk) {
      return input.data() + chunk * (input.size() / size) / chunks * size;
    };
    for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
      cells(Buffer::input).emplace_back(start_of(chunk), start_of(chunk + 1));
      add_cell(Buffer::output, cells(Buffer::input).back().size());
    }
    for (const Mirror& mirror : schedule_.scratch) {
      add_cell(Buffer::scratch, element_count(mirror.cell) * size);
    }
    const auto bits = static_cast<std::size_t>(schedule_.coded_bits_per_element);
    for (const Mirror& mirror : schedule_.coded) {
      add_cell(Buffer::coded, element_count(mirror.cell) * bits / 8 + coded_header_bytes);
    }
  }

  /// Runs until it has to wait for a message; false if it made no progress.
  bool advance(Mail& mail) {
    const std::size_t first = next_;
    while (!is_done() && try_step(schedule_.steps[next_], mail)) {
      ++next_;
    }
    return next_ > first;
  }

  [[nodiscard]] bool is_done() const { return next_ == schedule_.steps.size(); }
  [[nodiscard]] std::size_t bytes_sent() const { return bytes_sent_; }

  Bytes output() {
    Bytes all;
    for (const Bytes& chunk : cells(Buffer::output)) {
      all.insert(all.end(), chunk.begin(), chunk.end());
    }
    return all;
  }

 private:
  std::vector<Bytes>& cells(Buffer buffer) { return cells_[static_cast<std::size_t>(buffer)]; }
  Bytes& cell(const Slice& slice) {
    return cells(slice.buffer).at(static_cast<std::size_t>(slice.first));
  }
  void add_cell(Buffer buffer, std::size_t bytes) {
    cells(buffer).emplace_back(bytes, static_cast<std::byte>(0xa5 + 77 * rank_));
  }
  std::size_t element_count(int chunk) {
    return cell({Buffer::input, chunk}).size() / size_of(operation_.element);
  }
  bool is_skipped(const Slice& message) {
    return element_count(schedule_.coded.at(static_cast<std::size_t>(message.first)).cell) == 0;
  }

  bool try_step(const Step& step, Mail& mail) {
    if (step.action == Action::transform) {
      run(schedule_.transforms[static_cast<std::size_t>(step.peer)]);
    } else if (step.action == Action::send && !is_skipped(step.left)) {
      mail[{rank_, step.peer}].push_back(message_in(cell(step.left)));
    } else if (step.action == Action::receive && !is_skipped(step.out)) {
      std::deque<Bytes>& queue = mail[{step.peer, rank_}];
      if (queue.empty()) {
        return false;
      }
      std::ranges::copy(queue.front(), cell(step.out).begin());
      queue.pop_front();
    }
    return true;
  }

  Bytes message_in(const Bytes& coded) {
    CodedLength length = 0;
    std::memcpy(&length, coded.data(), sizeof length);
    if (sizeof length + length > coded.size()) {
      throw std::length_error{"a message is longer than its cell"};
    }
    bytes_sent_ += length;
    return {coded.data(), coded.data() + sizeof length + length};
  }

  void run(const Transform& transform) {
    TransformCall call{{}, {}, element_count(transform.chunk), operation_, transform.argument};
    const auto data = [&](const Slice& slice) {
      return slice.count > 0 ? cell(slice).data() : nullptr;
    };
    std::ranges::transform(transform.reads, call.reads.begin(), data);
    std::ranges::transform(transform.writes, call.writes.begin(), data);
    if (call.element_count > 0) {
      translated(transform.kernel, rank_)(call);
    }
  }

  Schedule schedule_;
  int rank_;
  Operation operation_;
  std::array<std::vector<Bytes>, 4> cells_;
  std::size_t next_ = 0;
  std::size_t bytes_sent_ = 0;
};

}  // namespace

Outcome interpret(const Algorithm& algorithm, const Parameters& parameters, Operation operation,
                  const std::vector<Bytes>& inputs) {
  const Layout layout = Layout::uniform(static_cast<int>(inputs.size()), 1);
  const Problem problem{.layout = &layout, .bytes = inputs[0].size(), .operation = operation};
  std::vector<Rank> ranks;
  for (const Bytes& input : inputs) {
    const auto rank = static_cast<int>(ranks.size());
    ranks.emplace_back(schedule_of(algorithm, problem, parameters, rank), rank, operation, input);
  }
  Mail mail;
  while (!std::ranges::all_of(ranks, &Rank::is_done)) {
    if (std::ranges::count_if(ranks, [&](Rank& rank) { return rank.advance(mail); }) == 0) {
      throw std::logic_error{"the schedules deadlock"};
    }
  }
  Outcome outcome;
  for (Rank& rank : ranks) {
    outcome.outputs.push_back(rank.output());
    outcome.most_bytes_sent = std::max(outcome.most_bytes_sent, rank.bytes_sent());
  }
  return outcome;
}

}  // namespace tutti::test
