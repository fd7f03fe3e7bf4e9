#include "check/edges.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace tutti {
namespace {

/// Whether MPI has the sender's block `out` land in the receiver's block `in`.
bool is_its_place(std::span<const Neighbours> topology, int sender, int out, int receiver, int in) {
  if (out == Pairing::no_block || in == Pairing::no_block) {
    return out == in;
  }
  const Neighbours& from = topology[static_cast<std::size_t>(sender)];
  const auto sent = from.destinations.begin();
  const auto heard = topology[static_cast<std::size_t>(receiver)].sources.begin();
  return sent[out] == receiver && heard[in] == sender &&
         (from.is_cartesian
              ? in == (out ^ 1)
              : std::count(sent, sent + out, receiver) == std::count(heard, heard + in, sender));
}

bool has_each_block_once(const std::vector<int>& ranks, const std::vector<Pairing>& pairings,
                         int Pairing::*side) {
  std::vector<int> uses(ranks.size());
  for (const Pairing& pairing : pairings) {
    if (pairing.*side != Pairing::no_block) {
      ++uses.at(static_cast<std::size_t>(pairing.*side));
    }
  }
  return std::ranges::equal(uses, ranks, [](int used, int rank) { return used == (rank >= 0); });
}

std::vector<Neighbours> grid_topology(int rows, int columns, bool is_periodic) {
  const auto rank_at = [&](int row, int column) {
    const bool is_inside = row >= 0 && row < rows && column >= 0 && column < columns;
    return is_inside || is_periodic ? (row + rows) % rows * columns + (column + columns) % columns
                                    : -1;
  };
  std::vector<Neighbours> all;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const std::vector around = {rank_at(row - 1, column), rank_at(row + 1, column),
                                  rank_at(row, column - 1), rank_at(row, column + 1)};
      all.push_back({around, around, true});
    }
  }
  return all;
}

std::vector<Neighbours> random_topology(std::size_t ranks, std::size_t edges) {
  std::minstd_rand random{edges};
  std::vector<Neighbours> all(ranks);
  for (std::size_t edge = 0; edge < edges; ++edge) {
    const std::size_t from = random() % ranks;
    const std::size_t to = random() % ranks;
    all[from].destinations.push_back(static_cast<int>(to));
    all[to].sources.push_back(static_cast<int>(from));
  }
  return all;
}

}  // namespace

std::optional<Fault> check_edges(std::span<const Neighbours> topology,
                                 std::span<const std::vector<Pairing>> pairings) {
  std::vector<std::span<const Pairing>> left(pairings.begin(), pairings.end());
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (int rank = 0; rank < std::ssize(left); ++rank) {
      for (auto& own = left[static_cast<std::size_t>(rank)]; !own.empty(); has_moved = true) {
        const Pairing edge = own.front();
        auto& theirs = left.at(static_cast<std::size_t>(edge.rank));
        if (theirs.empty() || theirs.front().rank != rank || theirs.front().key != edge.key) {
          break;
        }
        if (!is_its_place(topology, rank, edge.out_block, edge.rank, theirs.front().in_block) ||
            !is_its_place(topology, edge.rank, theirs.front().out_block, rank, edge.in_block)) {
          return Fault{Promise::result,
                       fmt::format("ranks {} and {} misplace a block", rank, edge.rank)};
        }
        theirs = theirs.subspan(1);
        own = own.subspan(edge.rank != rank ? 1 : 0);
      }
    }
  }
  for (std::size_t rank = 0; rank < left.size(); ++rank) {
    if (!left[rank].empty()) {
      return Fault{Promise::progress,
                   fmt::format("rank {} waits for rank {} for ever", rank, left[rank][0].rank)};
    }
    if (!has_each_block_once(topology[rank].destinations, pairings[rank], &Pairing::out_block) ||
        !has_each_block_once(topology[rank].sources, pairings[rank], &Pairing::in_block)) {
      return Fault{Promise::matching, fmt::format("rank {} drops or repeats a block", rank)};
    }
  }
  return std::nullopt;
}

SweepResult sweep_edges(int most_ranks) {
  constexpr int most_unsampled_ranks = 64;
  SweepResult result;
  for (int ranks = 1; ranks <= most_ranks; ranks += ranks < most_unsampled_ranks ? 1 : ranks) {
    const auto size = static_cast<std::size_t>(result.most_ranks = ranks);
    const auto prove = [&](const std::string& name, const std::vector<Neighbours>& topology) {
      std::vector<std::vector<Pairing>> pairings;
      pairings.reserve(size);
      for (const Neighbours& neighbours : topology) {
        pairings.push_back(pair_up(neighbours, static_cast<int>(pairings.size()), ranks));
      }
      ++result.cases;
      if (const std::optional<Fault> fault = check_edges(topology, pairings)) {
        result.failures.push_back({fmt::format("{} ranks, {}", ranks, name), *fault});
      }
    };
    std::vector<int> all(size);
    std::iota(all.begin(), all.end(), 0);
    prove("all pairs", std::vector(size, Neighbours{all, all}));
    for (int rows = 1; rows <= ranks; ++rows) {
      if (ranks % rows == 0) {
        prove(fmt::format("open, {} rows", rows), grid_topology(rows, ranks / rows, false));
        prove(fmt::format("periodic, {} rows", rows), grid_topology(rows, ranks / rows, true));
      }
    }
    for (const std::size_t edges : {size, 8 * size}) {
      prove(fmt::format("{} random edges", edges), random_topology(size, edges));
    }
  }
  return result;
}

}  // namespace tutti
