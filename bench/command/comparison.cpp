#include "command/comparison.hpp"

#include "algorithms/catalogue.hpp"
#include "harness/race.hpp"

namespace tutti::bench {

std::vector<BenchRow> compare(const Case& shape, const Options& options, const BenchRow& row) {
  std::vector<Contender> contenders = {{Side::host}, {Side::tutti}};
  if (options.sweeps) {
    for (const Algorithm* algorithm : algorithms_for(shape.collective)) {
      contenders.push_back({Side::tutti, std::string{algorithm->name}});
    }
  }
  Workload workload(shape, MPI_COMM_WORLD);
  const std::vector<Standing> standings =
      race(workload, contenders,
           {.calls_per_round = options.iterations.at(shape.bytes, 0),
            .warmup_calls = options.warmup.at(shape.bytes, 1),
            .checks_every_round = options.validates});

  const Standing& host = standings.front();
  std::vector<BenchRow> rows;
  for (std::size_t index = 1; index < standings.size(); ++index) {
    const Standing& standing = standings[index];
    BenchRow& added = rows.emplace_back(row);
    added.forced = contenders[index].pick;
    if (standing.seconds.empty()) {
      continue;
    }
    added.algorithm = standing.algorithm;
    added.parameters = standing.parameters;
    added.calls = standing.calls;
    added.calls_served = standing.calls_served;
    added.seconds = median_of(standing.seconds);
    added.host_seconds = median_of(host.seconds);
    added.speedup = speedup_of(standing, host);
    added.is_right = standing.is_right && host.is_right;
  }
  return rows;
}

}  // namespace tutti::bench
