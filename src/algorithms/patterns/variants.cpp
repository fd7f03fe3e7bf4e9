#include "algorithms/patterns/variants.hpp"

#include <algorithm>
#include <bit>

#include "algorithms/patterns/exchange.hpp"

namespace tutti {
namespace {

/// What a switch can be trusted to queue for one of its ports.
constexpr std::uint64_t largest_burst_bytes = 64 << 10;
/// Where no size is known: few enough for long blocks, and enough to hide most start-ups.
constexpr std::uint64_t ports_for_any_size = 8;

/// The model shares a link fairly among any number of flows. Real ones drop packets and stall, so
/// variants that would flood a link are not offered.
int most_peers_at_once(const Problem& problem, std::uint64_t message_bytes) {
  const auto peers = static_cast<std::uint64_t>(std::max(1, problem.rank_count() - 1));
  std::uint64_t most = peers;
  if (problem.layout->host_count() > 1) {
    most = lacks_common_size(problem.collective)
               ? ports_for_any_size
               : std::bit_ceil(largest_burst_bytes / std::max<std::uint64_t>(1, message_bytes));
  }
  return static_cast<int>(std::min(most, peers));
}

}  // namespace

int radix_of(const Parameters& parameters, int size) {
  return std::clamp(parameters.get(Key::radix, 2), 2, std::max(2, size));
}

int ports_of(const Parameters& parameters, int size) {
  return std::clamp(parameters.get(Key::ports, 1), 1, std::max(1, size - 1));
}

int most_peers_for_whole(const Problem& problem) {
  return most_peers_at_once(problem, problem.bytes);
}

std::vector<Parameters> radix_variants(const Problem& problem) {
  constexpr int widest = 16;
  const int last = std::min(widest, most_peers_for_whole(problem) + 1);
  std::vector<Parameters> variants;
  for (const int radix : {2, 3, 4, 8}) {
    if (radix < last) {
      variants.push_back({{Key::radix, radix}});
    }
  }
  variants.push_back({{Key::radix, last}});
  return variants;
}

std::vector<Parameters> port_variants(const Problem& problem) {
  const int cells = is_vector(problem.collective) ? problem.rank_count() : 1;
  int most = most_peers_at_once(problem, problem.bytes / static_cast<std::uint64_t>(cells));
  // One flow a rank is not one flow a link where ranks share it, and leaves each waiting in turn.
  if (problem.layout->most_ranks_per_host() > 1 && can_be_exchange(problem.collective)) {
    most = std::clamp(static_cast<int>(ports_for_any_size), most,
                      std::max(most, problem.rank_count() - 1));
  }
  std::vector<Parameters> variants = {{{Key::ports, 1}}};
  if (most > 1) {
    variants.push_back({{Key::ports, most}});
  }
  return variants;
}

Refusal needs_commutative(const Problem& problem, const Parameters& /*parameters*/) {
  if (problem.order == Order::tree) {
    return "does not reduce in the reproducible order";
  }
  return problem.order == Order::rank ? "needs a commutative op" : Refusal{};
}

}  // namespace tutti
