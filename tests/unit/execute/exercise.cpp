#include "exercise.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tutti::test {
namespace {

using enum Collective;
using Word = std::uint32_t;
constexpr Word untouched = 0xdeadbeef;

Word scramble(std::size_t first, std::size_t second) {
  return static_cast<Word>((first * 0x9e3779b97f4a7c15U + second) * 0xbf58476d1ce4e5b9U >> 32);
}

/// What one rank has before the call, and should have after it.
class Part {
 public:
  Part(const Exercise& exercise, const Team& team)
      : exercise_(exercise),
        collective_(exercise.collective),
        rank_(team.rank()),
        rank_count_(team.size()),
        root_(exercise.root) {}

  [[nodiscard]] int input_blocks() const {
    const bool is_roots = collective_ == bcast || collective_ == scatter || collective_ == scatterv;
    return is_roots && rank_ != root_ ? 0 : sends_to_each(collective_) ? rank_count_ : 1;
  }
  [[nodiscard]] int output_blocks() const {
    const bool is_roots = collective_ == reduce || collective_ == gather || collective_ == gatherv;
    if ((is_roots && rank_ != root_) || (collective_ == bcast && rank_ == root_) ||
        (collective_ == exscan && rank_ == 0) || collective_ == barrier) {
      return 0;
    }
    return receives_from_each(collective_) ? rank_count_ : 1;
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
    Word result = 0;
    for (int owner = 0; owner < operands; ++owner) {
      const Word operand = input(owner, ours, index);
      result = exercise_.op == Op::sum ? result + operand : std::max(result, operand);
    }
    return result;
  }

  [[nodiscard]] std::size_t sent_words(int from, int to) const {
    const std::size_t count = collective_ == barrier ? 0 : exercise_.words;
    int sender = receives_from_each(collective_) ? from : 0;
    int receiver = sends_to_each(collective_) ? to : 0;
    if (exercise_.is_in_place && sender < receiver) {
      std::swap(sender, receiver);
    }
    if (!has_uneven_blocks(collective_) || sender + receiver == 0) {
      return count;
    }
    const Word luck = scramble(exercise_.salt, static_cast<Word>(sender * 64 + receiver));
    return luck % 4 == 0 ? 0 : luck / 4 % (count + 1);
  }
  [[nodiscard]] std::size_t room_words(int from) const {
    const auto sent = static_cast<std::int64_t>(sent_words(from, rank_));
    return static_cast<std::size_t>(
        std::max(std::min<std::int64_t>(1, sent), sent + exercise_.spare_words));
  }

 private:
  const Exercise& exercise_;
  Collective collective_;
  int rank_;
  int rank_count_;
  int root_;
};

Word* words_of(const UserBuffer& buffer, int block) {
  return reinterpret_cast<Word*>(buffer.address(block));
}

}  // namespace

std::string Exercise::describe() const {
  return fmt::format("{}={}: {} words, {} spare, root {}, salt {}{}", name_of(collective),
                     forced.algorithm != nullptr ? format_pick(forced) : "any", words, spare_words,
                     root, salt, is_in_place ? ", in place" : "");
}

std::optional<Exercise> random_exercise(std::mt19937& random, const Algorithm& algorithm,
                                        const Team& team, int most_word_bits) {
  const Layout& layout = *team.planner()->layout();
  const bool has_shared_memory = team.context().shared_memory() != nullptr;
  const auto below = [&](auto limit) { return random() % static_cast<std::size_t>(limit); };
  const Collective collective = algorithm.collective;
  for (int attempt = 0; attempt < 8; ++attempt) {
    Exercise exercise{
        .collective = collective,
        .words = collective == barrier ? 0 : below(2 << below(most_word_bits)),
        .root = is_rooted(collective) ? static_cast<int>(below(layout.rank_count())) : 0,
        .op = attempt % 2 == 0 ? Op::sum : Op::max,
        .salt = static_cast<Word>(random()),
        .is_in_place = (collective == allreduce || collective == scan || collective == alltoall ||
                        collective == alltoallv) &&
                       below(3) == 0};
    const std::size_t bytes = exercise.words * sizeof(Word);
    const Problem problem{.collective = collective,
                          .layout = &layout,
                          .bytes = lacks_common_size(collective) ? 0 : bytes,
                          .operation = reduces(collective)
                                           ? std::optional{Operation{exercise.op, Element::uint32}}
                                           : std::nullopt,
                          .has_shared_memory = has_shared_memory};
    const std::vector<Parameters> variants = variants_of(algorithm, problem);
    exercise.forced = {&algorithm, variants[below(variants.size())]};
    if (!algorithm.is_short) {
      exercise.forced.parameters = exercise.forced.parameters.with(
          {{Key::segment, sizeof(Word) + bytes / 8 + below(bytes + 1) / (1 + below(8))},
           {Key::window, 1 + below(largest_window)},
           {Key::copies, below(6) == 0 && has_shared_memory && can_read_processes() ? 1 : 2}});
    }
    if (refusal_of(algorithm, problem, exercise.forced.parameters).empty()) {
      return exercise;
    }
  }
  return std::nullopt;
}

UserBuffer Performance::Blocks::lay_out(std::size_t guard_words, bool is_uneven) {
  std::size_t bytes = 0;
  for (const std::size_t size : sizes) {
    offsets.push_back(static_cast<std::int64_t>(std::exchange(bytes, bytes + size)));
  }
  words.assign(bytes / sizeof(Word) + 2 * guard_words, untouched);
  const std::size_t largest = sizes.empty() ? 0 : std::ranges::max(sizes);
  const bool is_listed = is_uneven && sizes.size() > 1;
  return {.base = reinterpret_cast<std::intptr_t>(words.data() + guard_words),
          .stride = static_cast<std::int64_t>(largest),
          .block_bytes = largest,
          .offsets = is_listed ? offsets.data() : nullptr,
          .sizes = is_listed ? sizes.data() : nullptr};
}

Performance::Performance(const Exercise& exercise, Team& team) : exercise_(exercise), team_(team) {
  const Collective collective = exercise.collective;
  const int rank = team.rank();
  const Part part{exercise, team};
  for (int block = 0; block < part.input_blocks(); ++block) {
    input_.sizes.push_back(part.sent_words(rank, block) * sizeof(Word));
  }
  for (int block = 0; block < part.output_blocks(); ++block) {
    output_.sizes.push_back(part.room_words(block) * sizeof(Word));
  }
  const bool is_uneven = has_uneven_blocks(collective);
  Call& call = planned.call;
  call = {.collective = collective,
          .is_in_place = exercise.is_in_place,
          .has_output = part.output_blocks() > 0,
          .root = exercise.root,
          .input = input_.lay_out(1, is_uneven),
          .output = output_.lay_out(1 + scramble(exercise.salt, static_cast<Word>(rank)) % 16,
                                    is_uneven)};
  call.bytes = is_uneven ? std::max(call.input.block_bytes, call.output.block_bytes)
                         : (part.input_blocks() > 0 ? call.input : call.output).block_bytes;

  const std::vector<Word> blank = output_.words;
  for (int block = 0; block < part.output_blocks(); ++block) {
    const std::size_t sent = part.sent_words(block, rank);
    const std::size_t room = part.room_words(block);
    expected_outcome_ = sent > room ? Outcome::truncated : expected_outcome_;
    for (std::size_t index = 0; index < std::min(sent, room); ++index) {
      words_of(call.output, block)[index] = part.output(block, index);
    }
  }
  expected_output_ = output_.words;
  std::ranges::copy(blank, output_.words.begin());
  call.input = exercise.is_in_place ? call.output : call.input;
  for (int block = 0; block < part.input_blocks(); ++block) {
    for (std::size_t index = 0; index < part.sent_words(rank, block); ++index) {
      words_of(call.input, block)[index] = part.input(rank, block, index);
    }
  }
  expected_input_ = input_.words;

  planned.is_overlaid = exercise.is_in_place;
  planned.demand.collective = collective;
  planned.kind = {.collective = collective, .root = exercise.root};
  if (reduces(collective)) {
    const Operation operation{exercise.op, Element::uint32};
    call.reducer = {find_kernel(operation), operation, nullptr, sizeof(Word)};
    planned.demand.operation = planned.kind.operation = operation;
    planned.kind.reduction = CallKind::Reduction::predefined;
  }
  if (exercise.forced.algorithm != nullptr) {
    Forced forced;
    forced[index_of(collective)] = exercise.forced;
    team.force(forced);
  }
  planner_ = team.planner();
  team.plan(planned);
}

Request& Performance::start() {
  team_.context().engine().start(request_.emplace(team_, planned, team_.next_channel(planned)));
  return *request_;
}

void Performance::finish() {
  team_.context().engine().wait(request_.value());
  check(request_->outcome());
}

void Performance::check(Outcome outcome) const {
  const char* fault = outcome != expected_outcome_        ? "the outcome"
                      : output_.words != expected_output_ ? "the output"
                      : input_.words != expected_input_   ? "the input"
                                                          : nullptr;
  if (fault != nullptr) {
    expect(false, fmt::format("{} is wrong on {} ranks, after {} by {}", fault, team_.size(),
                              exercise_.describe(), format_pick(planned.decision->pick)));
  }
}

void perform(const Exercise& exercise, Team& team) {
  const Performance performance{exercise, team};
  performance.check(team.run(performance.planned));
}

}  // namespace tutti::test
