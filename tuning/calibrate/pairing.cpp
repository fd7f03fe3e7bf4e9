#include "calibrate/pairing.hpp"

namespace tutti::calibrate {

std::vector<int> pair_up(const Layout& layout, Link link) {
  std::vector<int> pairs(static_cast<std::size_t>(layout.rank_count()), -1);
  int pair_count = 0;
  const auto join = [&](int rank, int other) {
    int& first = pairs[static_cast<std::size_t>(rank)];
    int& second = pairs[static_cast<std::size_t>(other)];
    if (rank != other && first < 0 && second < 0 && layout.link(rank, other) == link) {
      first = second = pair_count++;
    }
  };
  for (int host = 0; host < layout.host_count(); ++host) {
    const std::vector<int>& ranks = layout.ranks_on_host(host);
    if (host % 2 == 1) {
      join(layout.ranks_on_host(host - 1).front(), ranks.front());
    }
    for (const int rank : ranks) {
      for (const int other : ranks) {
        join(rank, other);
      }
    }
  }
  return pairs;
}

}  // namespace tutti::calibrate
