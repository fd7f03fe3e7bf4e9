// One collective call on 32-bit words, whose result every rank can work out by itself.
#pragma once

#include <random>

#include "fake_handles.hpp"
#include "schedule/pairings.hpp"
#include "select/settings.hpp"

namespace tutti::test {

/// In a random directed graph, which may have loops and twin edges.
Neighbours neighbours_in(std::uint32_t graph, int rank, int rank_count);

/// Those that an exercise can make so.
constexpr bool may_be_in_place(Collective c) {
  using enum Collective;
  return c == allreduce || c == scan || c == alltoall || c == alltoallv || c == alltoallw;
}

/// Each block has a size of its own.
constexpr bool has_counts(Collective c) {
  return has_uneven_blocks(c) && c != Collective::neighbor_allgather &&
         c != Collective::neighbor_alltoall;
}

struct Exercise {
  /// A block of a rank's input.
  struct Source {
    int rank;
    int block;
  };

  Collective collective = Collective::allreduce;
  CallForm form = CallForm::blocking;
  std::size_t words = 1;  ///< Of the vector, or of the largest block.
  int root = 0;
  Handle type = word_type;
  Handle op = sum_op;
  std::uint32_t salt = 0;
  std::uint32_t graph = 0;  ///< The team's.
  bool is_in_place = false;
  /// This rank makes a type of its own for the call, and frees it as soon as MPI allows.
  bool has_own_type = false;
  /// How much more room than it is sent this rank offers for each block; it keeps at least a word.
  std::int64_t spare_words = 0;
  Pick forced;  ///< With no algorithm, the team chooses.

  [[nodiscard]] int input_blocks(int rank, int rank_count) const;
  /// For each block of that rank's output. A reduction has the same block of the other ranks too.
  [[nodiscard]] std::vector<Source> sources(int rank, int rank_count) const;
  [[nodiscard]] std::size_t words_in(Source source) const;
  /// Each start of a persistent call is another round.
  [[nodiscard]] Word input(Source source, std::size_t index, std::uint32_t round) const;
  [[nodiscard]] Word output(Source source, std::size_t index, std::uint32_t round, int rank,
                            int rank_count) const;
  [[nodiscard]] std::string describe() const;
};

/// In any variant, at a size and pace that reach the corners. None if it cannot serve the layout.
std::optional<Exercise> random_exercise(std::mt19937& random, const Algorithm& algorithm,
                                        const Layout& layout, bool has_shared_memory,
                                        int most_word_bits);

}  // namespace tutti::test
