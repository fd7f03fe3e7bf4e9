// Each collective's rate: inputs served a second, as a share of what one link carries.
//
// Run it on links so slow that the wire is the limit. The bound is for switches that only forward.
//
//   scripts/hosts 4 1 200mbit build/bench/rates [BYTES [CASE...]]
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "harness/job.hpp"
#include "harness/race.hpp"
#include "harness/timing.hpp"
#include "report/display.hpp"

namespace tutti::bench {
namespace {

struct RateCase {
  std::string_view name;
  Collective collective;
  Op op = Op::sum;
  int value_bits = 63;
};

constexpr std::array<RateCase, 10> cases = {{{"bcast", Collective::bcast},
                                             {"reduce", Collective::reduce},
                                             {"scan", Collective::scan},
                                             {"sum", Collective::allreduce},
                                             {"max", Collective::allreduce, Op::max},
                                             {"small-sum", Collective::allreduce, Op::sum, 7},
                                             {"allgather", Collective::allgather},
                                             {"alltoall", Collective::alltoall},
                                             {"gather", Collective::gather},
                                             {"scatter", Collective::scatter}}};
constexpr int rounds = 3;

/// A small sum can pass its bound, as fewer bits need to travel.
double bound_of(const RateCase& test, int ranks) {
  if (!is_vector(test.collective)) {
    return 1.0 / (ranks - 1);
  }
  const bool is_sum = test.collective == Collective::allreduce && test.op == Op::sum;
  return is_sum ? ranks / (2.0 * (ranks - 1)) : 1;
}

/// The best time, since a link that seemed slower would flatter every rate.
double link_seconds(std::uint64_t bytes) {
  const Buffer buffer(bytes);
  const int count = mpi_count_of(bytes, 1, 1);
  const int rank = rank_in(MPI_COMM_WORLD);
  const int last = size_of(MPI_COMM_WORLD) - 1;
  const auto send_across = [&] {
    if (rank == 0) {
      PMPI_Send(buffer.data(), count, MPI_BYTE, last, 0, MPI_COMM_WORLD);
    } else if (rank == last) {
      PMPI_Recv(buffer.data(), count, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  };
  std::array<double, rounds> seconds{};
  std::ranges::generate(seconds, [&] {
    return time_one_by_one(
        MPI_COMM_WORLD, 1, [] {}, send_across);
  });
  return std::ranges::min(seconds);
}

bool run_case(const RateCase& test, std::uint64_t bytes, double link) {
  Workload workload({test.collective, bytes, Element::uint64, test.op, test.value_bits, false},
                    MPI_COMM_WORLD);
  const std::vector<Standing> standings =
      race(workload, {{Side::tutti}, {Side::host}}, {.rounds = rounds, .calls_per_round = 1});
  const Standing& ours = standings[0];
  const double rate = link / median_of(ours.seconds);
  const double bound = bound_of(test, size_of(MPI_COMM_WORLD));
  const bool is_right = ours.is_right && standings[1].is_right;
  say(fmt::format("{:<10}{:8.3f}{:8.3f}{:8.3f}{:13.2f}{:>8}  {}{}\n", test.name, rate,
                  link / median_of(standings[1].seconds), bound, rate / bound,
                  format_share(ours.calls_served, ours.calls), ours.algorithm,
                  is_right ? "" : " WRONG RESULT"));
  return is_right;
}

int run(const std::vector<std::string>& arguments) {
  const std::uint64_t bytes = arguments.empty() ? 2 << 20 : parse_size(arguments[0]) / 8 * 8;
  if (size_of(MPI_COMM_WORLD) < 2 || bytes == 0) {
    throw InputError{"it needs two ranks or more, and 8 bytes or more"};
  }
  std::array<std::string_view, cases.size()> names;
  std::ranges::transform(cases, names.begin(), &RateCase::name);
  std::vector<RateCase> wanted;
  for (std::size_t index = 1; index < arguments.size(); ++index) {
    wanted.push_back(cases[parse_name(arguments[index], names, "case")]);
  }
  if (wanted.empty()) {
    wanted.assign(cases.begin(), cases.end());
  }
  const double link = link_seconds(bytes);
  say(
      fmt::format("# {} ranks, link {:.1f} MB/s, median of {} calls\n"
                  "# Case       Tutti    Host   Bound  Tutti/Bound  Served  Algorithm\n",
                  size_of(MPI_COMM_WORLD), static_cast<double>(bytes) / link / 1e6, rounds));
  bool is_right = true;
  for (const RateCase& test : wanted) {
    is_right &= run_case(test, bytes, link);
  }
  return is_right ? 0 : 1;
}

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) {
  return tutti::bench::run_job("rates", argc, argv, tutti::bench::run);
}
