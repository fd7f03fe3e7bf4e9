#include "command/osu_timing.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "command/point_to_point.hpp"
#include "harness/library.hpp"
#include "harness/timing.hpp"

namespace tutti::bench {
namespace {

struct Repeats {
  int timed;
  int warmup;
};

constexpr int bandwidth_window = 64;

Repeats repeats_for(const Benchmark& benchmark, std::uint64_t bytes, const Options& options) {
  constexpr std::uint64_t largest_short_bytes = 8192;
  const bool is_short = bytes <= largest_short_bytes;
  Repeats usual = is_short ? Repeats{1000, 100} : Repeats{100, 10};
  if (benchmark.kind == Benchmark::Kind::latency) {
    usual.timed *= 10;
  } else if (benchmark.kind == Benchmark::Kind::bandwidth) {
    usual = is_short ? Repeats{100, 10} : Repeats{20, 2};
  }
  return {options.iterations.at(bytes, usual.timed), options.warmup.at(bytes, usual.warmup)};
}

/// This rank's seconds for each timed call.
template <typename Work>
std::vector<double> time_calls(Work& work, Repeats repeats, bool needs_barrier,
                               const Options& options, BenchRow& row) {
  const bool rewrites = options.is_fresh || options.validates;
  std::vector<double> seconds(static_cast<std::size_t>(repeats.timed));
  std::uint64_t served_before = 0;
  bool is_right = true;
  for (int index = -repeats.warmup; index < repeats.timed; ++index) {
    served_before = index == 0 ? calls_served() : served_before;
    work.rotate_root();
    if (options.validates) {
      work.spoil();
    }
    if (rewrites) {
      work.refresh();
    }
    if (needs_barrier || rewrites || index == -repeats.warmup) {
      PMPI_Barrier(MPI_COMM_WORLD);
    }
    seconds[static_cast<std::size_t>(std::max(index, 0))] =
        seconds_of([&] { work.call(Side::tutti); });
    is_right = is_right && (!options.validates || work.is_right());
  }
  row.calls = seconds.size();
  row.calls_served = calls_served() - served_before;
  row.algorithm = row.calls_served > 0 ? library().last_algorithm() : "host";
  row.parameters = row.calls_served > 0 ? library().last_parameters() : "";
  if (options.validates) {
    row.is_right = holds_everywhere(is_right, MPI_COMM_WORLD);
  }
  return seconds;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// So many steps of it take a fixed amount of work, not of time: a thread that takes the processor
/// makes it longer.
void compute(long steps) {
  volatile double value = 1;
  for (long step = 0; step < steps; ++step) {
    value = value * 0.5 + 1;
  }
}

/// Each call beside a computation that takes `seconds` alone. The means over calls and ranks.
Overlap time_overlap(Workload& workload, double seconds, int calls, const Options& options) {
  static const double steps_per_second = [] {
    constexpr long steps = 100'000;
    std::array<double, 9> tries{};
    std::ranges::generate(tries, [] { return seconds_of([] { compute(steps); }); });
    return steps / std::ranges::min(tries);
  }();
  const auto steps = static_cast<long>(seconds * steps_per_second / (options.test_calls + 1));
  Overlap sum;
  for (int index = 0; index < calls; ++index) {
    workload.rotate_root();
    if (options.is_fresh) {
      workload.refresh();
    }
    PMPI_Barrier(MPI_COMM_WORLD);
    sum.start += seconds_of([&] { workload.start(Side::tutti); });
    for (int part = 0; part <= options.test_calls; ++part) {
      sum.compute += seconds_of([&] { compute(steps); });
      sum.test += part < options.test_calls ? seconds_of([&] { workload.test(); }) : 0;
    }
    sum.wait += seconds_of([&] { workload.wait(); });
  }
  for (double* part : {&sum.start, &sum.compute, &sum.test, &sum.wait}) {
    PMPI_Allreduce(MPI_IN_PLACE, part, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    *part /= static_cast<double>(calls) * size_of(MPI_COMM_WORLD);
  }
  return sum;
}

}  // namespace

Extremes time_as_osu(const Benchmark& benchmark, const Case& shape, const Options& options,
                     BenchRow& row) {
  const Repeats repeats = repeats_for(benchmark, shape.bytes, options);
  const bool is_bandwidth = benchmark.kind == Benchmark::Kind::bandwidth;
  Extremes extremes;
  std::vector<double> seconds;
  double divisor = 0;
  if (benchmark.is_collective()) {
    Workload workload(shape, MPI_COMM_WORLD);
    seconds = time_calls(workload, repeats, benchmark.has_size(), options, row);
    const double mean = mean_of(seconds);
    PMPI_Allreduce(&mean, &extremes.fastest_rank, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    PMPI_Allreduce(&mean, &extremes.slowest_rank, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    PMPI_Allreduce(MPI_IN_PLACE, seconds.data(), repeats.timed, MPI_DOUBLE, MPI_SUM,
                   MPI_COMM_WORLD);
    divisor = size_of(MPI_COMM_WORLD);
    if (benchmark.form == CallForm::nonblocking) {
      extremes.overlap = time_overlap(workload, mean_of(seconds) / divisor, repeats.timed, options);
    }
  } else {
    PointToPoint messages(shape, is_bandwidth ? bandwidth_window : 1, MPI_COMM_WORLD);
    seconds = time_calls(messages, repeats, false, options, row);
    divisor = messages.message_count();
  }
  row.seconds = mean_of(seconds) / divisor;
  for (const int percentile : options.percentiles) {
    // The shortest times are the highest bandwidths.
    const double fraction = (is_bandwidth ? 100 - percentile : percentile) / 100.0;
    extremes.percentiles.push_back(quantile_of(seconds, fraction) / divisor);
  }
  return extremes;
}

}  // namespace tutti::bench
