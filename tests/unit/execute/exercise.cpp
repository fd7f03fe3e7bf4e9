#include "exercise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "cluster.hpp"

namespace tutti::test {
namespace {

using enum Collective;

Word scramble(std::size_t first, std::size_t second) {
  return static_cast<Word>((first * 0x9e3779b97f4a7c15U + second) * 0xbf58476d1ce4e5b9U >> 32);
}

int edges_between(std::uint32_t graph, int from, int to) {
  const Word luck = scramble(graph, static_cast<Word>(from * 64 + to)) % 16;
  return luck == 0 ? 2 : luck < 9 ? 1 : 0;
}

bool has_block_for_each(Collective c) {
  return sends_to_each(c) || (has_edges(c) && c != neighbor_allgather && c != neighbor_allgatherv);
}

}  // namespace

Neighbours neighbours_in(std::uint32_t graph, int rank, int rank_count) {
  Neighbours all;
  for (int other = 0; other < rank_count; ++other) {
    all.sources.insert(all.sources.end(),
                       static_cast<std::size_t>(edges_between(graph, other, rank)), other);
    all.destinations.insert(all.destinations.end(),
                            static_cast<std::size_t>(edges_between(graph, rank, other)), other);
  }
  return all;
}

int Exercise::input_blocks(int rank, int rank_count) const {
  if (collective == barrier || (only_root_sends(collective) && rank != root)) {
    return 0;
  }
  if (!has_block_for_each(collective)) {
    return 1;
  }
  return is_neighbourhood(collective)
             ? static_cast<int>(neighbours_in(graph, rank, rank_count).destinations.size())
             : rank_count;
}

std::vector<Exercise::Source> Exercise::sources(int rank, int rank_count) const {
  if ((only_root_receives(collective) && rank != root) || (collective == bcast && rank == root) ||
      (collective == exscan && rank == 0) || collective == barrier) {
    return {};
  }
  const bool has_own_block = has_block_for_each(collective);
  if (!receives_from_each(collective) && !has_edges(collective)) {
    return {{root, has_own_block ? rank : 0}};
  }
  const auto edges = [&](int from, int to) {
    return is_neighbourhood(collective) ? edges_between(graph, from, to) : 1;
  };
  std::vector<Source> all;
  for (int sender = 0; sender < rank_count; ++sender) {
    int first = 0;
    for (int receiver = 0; receiver < rank; ++receiver) {
      first += edges(sender, receiver);
    }
    for (int nth = 0; nth < edges(sender, rank); ++nth) {
      all.push_back({sender, has_own_block ? first + nth : 0});
    }
  }
  return all;
}

std::size_t Exercise::words_in(Source source) const {
  int sender = receives_from_each(collective) || has_edges(collective) ? source.rank : 0;
  if (is_in_place && sender < source.block) {
    std::swap(sender, source.block);
  }
  if (!has_counts(collective) || sender + source.block == 0) {
    return collective == barrier ? 0 : words;
  }
  const Word luck = scramble(salt, static_cast<Word>(sender * 64 + source.block));
  return luck % 4 == 0 ? 0 : luck / 4 % (words + 1);
}

Word Exercise::input(Source source, std::size_t index, std::uint32_t round) const {
  const Word word =
      scramble(salt + (round << 16) + static_cast<Word>(source.rank * 64 + source.block), index);
  // Sums of such floats are exact in any order.
  return type == float_type ? std::bit_cast<Word>(static_cast<float>(word >> 20)) : word;
}

Word Exercise::output(Source source, std::size_t index, std::uint32_t round, int rank,
                      int rank_count) const {
  if (!reduces(collective)) {
    return input(source, index, round);
  }
  const int operands = collective == scan ? rank + 1 : collective == exscan ? rank : rank_count;
  Word result = input({0, source.block}, index, round);
  for (int owner = 1; owner < operands; ++owner) {
    const Word operand = input({owner, source.block}, index, round);
    result = type == float_type && op == sum_op
                 ? std::bit_cast<Word>(std::bit_cast<float>(result) + std::bit_cast<float>(operand))
                 : combine(op, result, operand);
  }
  return result;
}

std::string Exercise::describe() const {
  return fmt::format("{}={}: {} words, {} spare, root {}, type {}, op {}, salt {}{}",
                     name_of(collective, form),
                     forced.algorithm != nullptr ? format_pick(forced) : "any", words, spare_words,
                     root, type, op, salt, is_in_place ? ", in place" : "");
}

std::optional<Exercise> random_exercise(std::mt19937& random, const Algorithm& algorithm,
                                        const Layout& layout, bool has_shared_memory,
                                        int most_word_bits) {
  const auto below = [&](auto limit) { return random() % static_cast<std::size_t>(limit); };
  const Collective collective = algorithm.collective;
  for (int attempt = 0; attempt < 8; ++attempt) {
    Exercise exercise{
        .collective = collective,
        .words = collective == barrier ? 0 : below(2 << below(most_word_bits)),
        .root = is_rooted(collective) ? static_cast<int>(below(layout.rank_count())) : 0,
        .op = attempt % 2 == 0 ? sum_op : max_op,
        .salt = static_cast<Word>(random()),
        .is_in_place = may_be_in_place(collective) && below(3) == 0};
    const std::size_t bytes = exercise.words * sizeof(Word);
    const Problem problem{
        .collective = collective,
        .layout = &layout,
        .bytes = lacks_common_size(collective) ? 0 : bytes,
        .operation = reduces(collective)
                         ? std::optional{Operation{exercise.op == sum_op ? Op::sum : Op::max,
                                                   Element::uint32}}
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

}  // namespace tutti::test
