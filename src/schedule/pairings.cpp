#include "schedule/pairings.hpp"

#include <map>
#include <tuple>

#include "schedule/tournament.hpp"

namespace tutti {

/// The n-th block that a rank sends to another is the n-th that the other receives from it.
std::vector<Pairing> pair_up(const Neighbours& neighbours, int own_rank, int rank_count) {
  const Tournament tournament{rank_count};
  std::map<std::tuple<int, int, std::uint32_t>, Pairing> by_round;
  const auto enter = [&](const std::vector<int>& ranks, std::size_t flip, int Pairing::*side) {
    std::map<int, std::uint32_t> seen;
    for (std::size_t nth = 0; nth < ranks.size(); ++nth) {
      if (const int rank = ranks[nth ^ flip]; rank >= 0 && rank < rank_count) {
        const std::uint32_t key = seen[rank]++;
        const auto place =
            by_round
                .try_emplace({tournament.round_of(own_rank, rank), rank, key}, Pairing{rank, key})
                .first;
        place->second.*side = static_cast<int>(nth ^ flip);
      }
    }
  };
  enter(neighbours.destinations, 0, &Pairing::out_block);
  enter(neighbours.sources, neighbours.is_cartesian ? 1 : 0, &Pairing::in_block);
  std::vector<Pairing> list;
  list.reserve(by_round.size());
  for (const auto& [round, pairing] : by_round) {
    list.push_back(pairing);
  }
  return list;
}

}  // namespace tutti
