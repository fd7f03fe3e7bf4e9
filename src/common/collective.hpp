#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tutti {

enum class Collective : std::uint8_t {
  allreduce,
  allgather,
  alltoall,
  barrier,
  bcast,
  reduce,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgatherv,
  alltoallv,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  exscan,
  // These have no algorithms of their own: see `has_edges`.
  alltoallw,
  neighbor_allgather,
  neighbor_allgatherv,
  neighbor_alltoall,
  neighbor_alltoallv,
  neighbor_alltoallw,
};

inline constexpr auto collective_names = std::to_array<std::string_view>({"allreduce",
                                                                          "allgather",
                                                                          "alltoall",
                                                                          "barrier",
                                                                          "bcast",
                                                                          "reduce",
                                                                          "gather",
                                                                          "gatherv",
                                                                          "scatter",
                                                                          "scatterv",
                                                                          "allgatherv",
                                                                          "alltoallv",
                                                                          "reduce_scatter",
                                                                          "reduce_scatter_block",
                                                                          "scan",
                                                                          "exscan",
                                                                          "alltoallw",
                                                                          "neighbor_allgather",
                                                                          "neighbor_allgatherv",
                                                                          "neighbor_alltoall",
                                                                          "neighbor_alltoallv",
                                                                          "neighbor_alltoallw"});

enum class CallForm : std::uint8_t { blocking, nonblocking, persistent };

/// Those that the catalogue has algorithms for.
inline constexpr std::size_t collective_count = static_cast<std::size_t>(Collective::alltoallw);
inline constexpr std::size_t names_per_form = collective_names.size();
inline constexpr std::size_t call_name_count = 3 * names_per_form;

inline constexpr std::array<Collective, collective_count> all_collectives = [] {
  std::array<Collective, collective_count> all{};
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[index] = static_cast<Collective>(index);
  }
  return all;
}();

constexpr std::size_t index_of(Collective collective, CallForm form = CallForm::blocking) {
  return static_cast<std::size_t>(form) * names_per_form + static_cast<std::size_t>(collective);
}

/// Undoes `index_of`.
constexpr Collective collective_at(std::size_t index) {
  return static_cast<Collective>(index % names_per_form);
}

/// A call is a list of blocks, each with a peer and a layout of its own, and runs as Alltoallv's
/// exchange does.
constexpr bool has_edges(Collective c) { return c >= Collective::alltoallw; }

/// Whose algorithms, rules and forcing apply to it.
constexpr Collective chosen_as(Collective c) { return has_edges(c) ? Collective::alltoallv : c; }

constexpr bool is_neighbourhood(Collective c) { return c > Collective::alltoallw; }

/// Works on one vector, which an algorithm may split into chunks; the others move whole blocks.
constexpr bool is_vector(Collective c) {
  using enum Collective;
  return c == allreduce || c == bcast || c == reduce || c == scan || c == exscan;
}

constexpr bool reduces(Collective c) {
  using enum Collective;
  return (is_vector(c) && c != bcast) || c == reduce_scatter || c == reduce_scatter_block;
}

constexpr bool is_rooted(Collective c) {
  using enum Collective;
  return c == bcast || c == reduce || c == gather || c == gatherv || c == scatter || c == scatterv;
}

/// The root alone has data, so a receiver can take the call's size from whatever reaches it first.
constexpr bool follows_root(Collective c) {
  return c == Collective::bcast || c == Collective::scatter;
}

constexpr bool all_hear_from_all(Collective c) {
  return !is_rooted(c) && c != Collective::scan && c != Collective::exscan && !is_neighbourhood(c);
}

/// Only the two ends of a block know its size, so no size may steer the choice of algorithm.
constexpr bool lacks_common_size(Collective c) {
  using enum Collective;
  return c == gatherv || c == scatterv || c == alltoallv || has_edges(c);
}

constexpr bool has_uneven_blocks(Collective c) {
  using enum Collective;
  return lacks_common_size(c) || c == allgatherv || c == reduce_scatter;
}

/// The input (at the root, if there is one) holds a block for every rank.
constexpr bool sends_to_each(Collective c) {
  using enum Collective;
  return c == alltoall || c == alltoallv || c == scatter || c == scatterv || c == reduce_scatter ||
         c == reduce_scatter_block;
}

/// The output (at the root, if there is one) holds a block from every rank.
constexpr bool receives_from_each(Collective c) {
  using enum Collective;
  return c == alltoall || c == alltoallv || c == gather || c == gatherv || c == allgather ||
         c == allgatherv;
}

/// MPI's name in lower case, as in "iallreduce" and "allreduce_init". The text lasts.
std::string_view name_of(Collective collective, CallForm form = CallForm::blocking);
/// The same by `index_of`.
std::string_view call_name(std::size_t index);
/// The `index_of` a collective in some form, if that is what the text names.
std::optional<std::size_t> find_call_name(std::string_view name);

/// Ignores letter case and a leading "MPI_". Throws an InputError that lists the valid names.
Collective parse_collective(std::string_view name);

}  // namespace tutti
