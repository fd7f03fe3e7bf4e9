#include <algorithm>
#include <map>

#include "check/check.hpp"

namespace tutti {
namespace {

/// The cells that travel in messages of each number of cells.
using CellsByLength = std::map<int, double>;

std::uint64_t median_cells(const CellsByLength& lengths) {
  double all = 0;
  for (const auto& [length, cells] : lengths) {
    all += cells;
  }
  double longer = 0;
  for (auto entry = lengths.rbegin(); entry != lengths.rend(); ++entry) {
    longer += entry->second;
    if (2 * longer >= all) {
      return static_cast<std::uint64_t>(entry->first);
    }
  }
  return 0;
}

}  // namespace

MessageSizes message_sizes(const Algorithm& algorithm, const Problem& problem,
                           const Parameters& parameters, std::span<const int> hosts) {
  const Layout& layout = *problem.layout;
  const auto segment = static_cast<std::uint64_t>(parameters.get(Key::segment));
  if (algorithm.is_exchange) {
    const std::uint64_t piece =
        lacks_common_size(problem.collective) ? segment : std::min(segment, problem.bytes);
    const bool shares = problem.has_shared_memory && layout.most_ranks_per_host() > 1;
    return {layout.host_count() > 1 || !shares ? piece : 0, shares ? piece : 0};
  }
  CellsByLength network;
  CellsByLength shared;
  std::uint64_t chunks = 1;
  for (const int host : hosts) {
    for (const int rank : layout.ranks_on_host(host)) {
      const Schedule schedule = schedule_of(algorithm, problem, parameters, rank);
      chunks = static_cast<std::uint64_t>(schedule.chunks);
      for (const Step& step : schedule.steps) {
        if (is_incoming(step.action)) {
          const bool is_shared = problem.has_shared_memory && layout.host_of(step.peer) == host;
          (is_shared ? shared : network)[step.out.count] += step.out.count;
        }
      }
    }
  }
  // Segments are equally long, so that none is a runt.
  const std::uint64_t column = divide_rounding_up(problem.bytes, chunks);
  const std::uint64_t cell =
      column <= segment ? column : divide_rounding_up(column, divide_rounding_up(column, segment));
  return {median_cells(network) * cell, median_cells(shared) * cell};
}

}  // namespace tutti
