#include "exercise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "execute/short_exchange.hpp"

namespace tutti::test {
namespace {

using enum Collective;
using Word = std::uint32_t;
constexpr Operation word_sum{Op::sum, Element::uint32};
constexpr Word untouched = 0xdeadbeef;

Word scramble(std::size_t first, std::size_t second) {
  return static_cast<Word>((first * 0x9e3779b97f4a7c15U + second) * 0xbf58476d1ce4e5b9U >> 32);
}

/// Blocks laid end to end, at an odd address between guards.
class Blocks {
 public:
  Blocks(std::span<std::size_t> sizes, std::size_t guard_words, bool is_uneven) : sizes_(sizes) {
    std::size_t bytes = 0;
    for (const std::size_t size : sizes) {
      offsets_.push_back(static_cast<std::int64_t>(std::exchange(bytes, bytes + size)));
    }
    words.assign(bytes / sizeof(Word) + 2 * guard_words, untouched);
    first_ = guard_words;
    view.base = reinterpret_cast<std::intptr_t>(words.data() + first_);
    view.block_bytes = sizes.empty() ? 0 : std::ranges::max(sizes);
    view.stride = static_cast<std::int64_t>(view.block_bytes);
    if (is_uneven) {
      view.offsets = offsets_.data();
      view.sizes = sizes.data();
    }
  }

  template <typename Value>
  void fill(Value value_of) {
    std::size_t at = first_;
    for (std::size_t block = 0; block < sizes_.size(); ++block) {
      for (std::size_t index = 0; index < sizes_[block] / sizeof(Word); ++index) {
        words[at++] = value_of(static_cast<int>(block), index);
      }
    }
  }

  std::vector<Word> words;
  UserBuffer view;

 private:
  std::span<std::size_t> sizes_;
  std::vector<std::int64_t> offsets_;
  std::size_t first_ = 0;
};

/// What one rank has before the call, and should have after it.
class Part {
 public:
  Part(const Exercise& exercise, int rank)
      : exercise_(exercise),
        collective_(exercise.problem.collective),
        rank_(rank),
        rank_count_(exercise.problem.rank_count()),
        root_(exercise.problem.root) {}

  [[nodiscard]] int input_blocks() const {
    const bool is_roots = collective_ == bcast || collective_ == scatter || collective_ == scatterv;
    return is_roots && rank_ != root_ ? 0 : sends_to_each(collective_) ? rank_count_ : 1;
  }
  [[nodiscard]] int output_blocks() const {
    const bool is_roots = collective_ == reduce || collective_ == gather || collective_ == gatherv;
    if ((is_roots && rank_ != root_) || (collective_ == bcast && rank_ == root_) ||
        (collective_ == exscan && rank_ == 0)) {
      return 0;
    }
    return receives_from_each(collective_) ? rank_count_ : 1;
  }

  /// The input's sizes, then the output's.
  [[nodiscard]] std::vector<std::size_t> sizes() const {
    std::vector<std::size_t> all(static_cast<std::size_t>(input_blocks() + output_blocks()));
    std::ranges::generate(all, [&, block = -1]() mutable {
      return ++block < input_blocks() ? block_bytes(rank_, block)
                                      : block_bytes(block - input_blocks(), rank_);
    });
    return all;
  }

  [[nodiscard]] Word input(int owner, int block, std::size_t index) const {
    return scramble(exercise_.salt + static_cast<Word>(owner * rank_count_ + block), index);
  }
  [[nodiscard]] Word output(int block, std::size_t index) const {
    const int ours = sends_to_each(collective_) ? rank_ : 0;
    if (!reduces(collective_)) {
      return input(receives_from_each(collective_) ? block : root_, ours, index);
    }
    const int operands = collective_ == scan     ? rank_ + 1
                         : collective_ == exscan ? rank_
                                                 : rank_count_;
    Word sum = 0;
    for (int owner = 0; owner < operands; ++owner) {
      sum += input(owner, ours, index);
    }
    return sum;
  }

 private:
  [[nodiscard]] std::size_t block_bytes(int from, int to) const {
    std::size_t count = exercise_.element_count;
    const int sender = receives_from_each(collective_) ? from : 0;
    const int receiver = sends_to_each(collective_) ? to : 0;
    if (has_uneven_blocks(collective_) && sender + receiver != 0) {
      const Word luck = scramble(exercise_.salt, static_cast<Word>(sender * 64 + receiver));
      count = luck % 4 == 0 ? 0 : luck / 4 % (count + 1);
    }
    return count * sizeof(Word);
  }

  const Exercise& exercise_;
  Collective collective_;
  int rank_;
  int rank_count_;
  int root_;
};

void dispatch(const Exercise& exercise, const Call& call, const Channel& channel,
              std::span<std::size_t> sizes) {
  const bool is_short = exercise.algorithm->is_short || (exercise.algorithm->name == "shared" &&
                                                         lacks_common_size(call.collective));
  if (call.is_empty()) {
    return;
  }
  if (is_short && !lacks_common_size(call.collective)) {
    return find_short_exchange(call.collective, exercise.problem.rank_count())(call, channel);
  }
  const Plan plan{schedule_of(*exercise.algorithm, exercise.problem, exercise.parameters,
                              channel.reach->own_rank),
                  *channel.reach, call.is_in_place};
  is_short ? execute_mixed(call, plan, exercise.pace, channel, sizes)
           : execute(call, plan, exercise.pace, channel);
}

}  // namespace

std::string Exercise::describe() const {
  return fmt::format("{}={}:{} on {} ranks and {} hosts: {} words, cells of {}, window {}{}{}",
                     name_of(problem.collective), algorithm->name,
                     format_parameters(parameters, algorithm->parameters), problem.rank_count(),
                     problem.layout->host_count(), element_count, pace.cell_bytes, pace.window,
                     pace.lends ? ", lent" : "", is_in_place ? ", in place" : "");
}

Exercise random_exercise(std::mt19937& random, const Layout& layout) {
  const auto below = [&](std::size_t limit) { return random() % limit; };
  for (;;) {
    Exercise exercise{.algorithm = &catalogue()[below(catalogue().size())]};
    // Most calls within a host go to these, which come first.
    if (layout.host_count() == 1 && below(2) == 0) {
      exercise.algorithm = algorithms_for(exercise.algorithm->collective)[below(2)];
    }
    const Collective collective = exercise.algorithm->collective;
    exercise.element_count = collective == barrier ? 0 : below(std::size_t{2} << below(16));
    const std::size_t bytes = exercise.element_count * sizeof(Word);
    exercise.problem = {
        .collective = collective,
        .layout = &layout,
        .bytes = lacks_common_size(collective) ? 0 : bytes,
        .operation = reduces(collective) ? std::optional{word_sum} : std::nullopt,
        .root = is_rooted(collective)
                    ? static_cast<int>(below(static_cast<std::size_t>(layout.rank_count())))
                    : 0};
    const std::vector<Parameters> variants = variants_of(*exercise.algorithm, exercise.problem);
    exercise.parameters = variants[below(variants.size())];
    exercise.pace = {.cell_bytes = sizeof(Word) + bytes / 8 + below(bytes + 1) / (1 + below(8)),
                     .window = 1 + below(largest_window),
                     .lends = below(8) == 0};
    exercise.salt = static_cast<Word>(random());
    exercise.is_in_place = (collective == allreduce || collective == alltoall) && below(3) == 0;
    exercise.streams = below(4) == 0;
    if (refusal_of(*exercise.algorithm, exercise.problem, exercise.parameters).empty()) {
      return exercise;
    }
  }
}

bool perform(const Exercise& exercise, Channel channel) {
  const int rank = channel.reach->own_rank;
  const Collective collective = exercise.problem.collective;
  const Part part{exercise, rank};
  std::vector<std::size_t> sizes = part.sizes();
  const auto inputs = static_cast<std::size_t>(part.input_blocks());
  const std::size_t guard_words = 1 + scramble(exercise.salt, static_cast<Word>(rank)) % 16;
  const bool is_uneven = has_uneven_blocks(collective);
  const auto input_value = [&](int block, std::size_t at) { return part.input(rank, block, at); };

  Blocks input{std::span{sizes}.first(inputs), 1, is_uneven && inputs > 1};
  Blocks output{std::span{sizes}.subspan(inputs), guard_words,
                is_uneven && part.output_blocks() > 1};
  Blocks expected{std::span{sizes}.subspan(inputs), guard_words, false};
  (exercise.is_in_place ? output : input).fill(input_value);
  expected.fill([&](int block, std::size_t at) { return part.output(block, at); });
  const std::vector<Word> input_before = input.words;

  Call call{.collective = collective,
            .is_in_place = exercise.is_in_place,
            .root = exercise.problem.root,
            .bytes = std::max(input.view.block_bytes, output.view.block_bytes),
            .input = (exercise.is_in_place ? output : input).view,
            .output = output.view};
  if (reduces(collective)) {
    call.reducer = {find_kernel(word_sum), word_sum, nullptr, sizeof(Word)};
  }
  channel.cache_bytes = exercise.streams ? 0 : SIZE_MAX;
  dispatch(exercise, call, channel, sizes);
  return output.words == expected.words && input.words == input_before;
}

}  // namespace tutti::test
