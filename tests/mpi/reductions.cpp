// Every predefined reduction, and the bits of floating-point ones.
#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>

#include "call.hpp"

namespace suite {
namespace {

/// Both hosts get some of these wrong: unsigned MIN and MAX, and narrow sums that overflow.
TEST_CASE(predefined_ops, always) {
  using enum Collective;
  constexpr std::array others = {reduce, scan, exscan, reduce_scatter, reduce_scatter_block};
  std::uint64_t seed = 0;
  for (const Item& item : predefined_items()) {
    for (const int count : {3, 1111}) {
      ++seed;
      perform({allreduce, count, seed, MPI_COMM_WORLD, &item, seed % 3 == 0});
      perform({others[seed % others.size()], count, seed, MPI_COMM_WORLD, &item});
    }
  }
}

/// Magnitudes 2^40 apart, so that the order of additions shows in the last bits.
template <typename Real>
std::vector<Real> rough_values(int rank, int count) {
  std::vector<Real> values;
  for (int index = 0; index < count; ++index) {
    const std::uint64_t random = mix(static_cast<unsigned>(rank), static_cast<unsigned>(index));
    const double fraction = static_cast<double>(random >> 40) / 7 - 1e6;
    values.push_back(static_cast<Real>(std::ldexp(fraction, static_cast<int>(random % 40))));
  }
  return values;
}

template <typename Real>
std::vector<Real> reduced(const std::vector<Real>& input, MPI_Op op = MPI_SUM,
                          MPI_Comm comm = MPI_COMM_WORLD) {
  std::vector<Real> output(input.size());
  MPI_Allreduce(input.data(), output.data(), static_cast<int>(input.size()),
                sizeof(Real) == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE, op, comm);
  return output;
}

template <typename Real>
void check_same_bits(int count) {
  const std::vector<Real> sums = reduced(rough_values<Real>(rank_in(), count));
  std::vector<Real> of_rank_0 = sums;
  PMPI_Bcast(of_rank_0.data(), count * static_cast<int>(sizeof(Real)), MPI_BYTE, 0, MPI_COMM_WORLD);
  require(sums == of_rank_0, "a sum's bits differ from rank 0's");

  std::vector<long double> errors(sums.begin(), sums.end());
  std::vector<long double> magnitudes(sums.size());
  for (int rank = 0; rank < size_of(); ++rank) {
    const std::vector<Real> values = rough_values<Real>(rank, count);
    for (std::size_t index = 0; index < values.size(); ++index) {
      errors[index] -= values[index];
      magnitudes[index] += std::abs(values[index]);
    }
  }
  const long double bound =
      static_cast<long double>(size_of()) * std::numeric_limits<Real>::epsilon();
  require(std::ranges::equal(
              errors, magnitudes,
              [&](auto error, auto magnitude) { return std::abs(error) <= bound * magnitude; }),
          "a sum is off by more than rounding");
}

TEST_CASE(same_bits, always) {
  for (const int count : {1, 19, 361, 6859, 70001}) {
    check_same_bits<float>(count);
    check_same_bits<double>(count);
  }
}

TEST_CASE(repeatable, always) {
  for (const int count : {40, 40000}) {
    const std::vector<double> input = rough_values<double>(rank_in(), count);
    const std::vector<double> first = reduced(input);
    for (int round = 0; round < 24; ++round) {
      nap(round % size_of() == rank_in() ? 1000 : 0);
      require(reduced(input) == first, "the same call gave other bits when another rank came last");
    }
  }
}

/// A communicator gets slots once it is busy. The digest is for comparing runs.
TEST_CASE(steady_bits, when_named) {
  std::uint64_t digest = 0;
  for (const int count : {3, 40, 500, 3000, 40000}) {
    MPI_Comm fresh{};
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    const std::vector<double> input = rough_values<double>(rank_in(), count);
    const std::vector<double> first = reduced(input, MPI_SUM, fresh);
    require(was_served(), "a communicator's first sum was passed on");
    for (int call = 0; call < 20; ++call) {
      MPI_Barrier(fresh);
    }
    require(reduced(input, MPI_SUM, fresh) == first, "a busy communicator gave other bits");
    for (const double sum : first) {
      digest = mix(digest, std::bit_cast<std::uint64_t>(sum));
    }
    MPI_Comm_free(&fresh);
  }
  say(fmt::format("digest {:x}", digest));
}

/// A NaN wins both MAX and MIN, and -0 is below +0, whichever rank holds them.
TEST_CASE(special_floats, always) {
  for (const std::size_t count : {2UL, 30000UL}) {
    for (int holder = 0; holder < size_of(); ++holder) {
      for (const double sign : {1.0, -1.0}) {
        std::vector<double> input(count, std::copysign(0.0, -sign));
        if (holder == rank_in()) {
          input.front() = std::copysign(0.0, sign);
          input.back() = std::numeric_limits<double>::quiet_NaN();
        }
        const std::vector<double> output = reduced(input, sign > 0 ? MPI_MAX : MPI_MIN);
        require(std::copysign(1.0, output.front()) == sign, "the wrong zero won");
        require(std::isnan(output.back()), "a NaN was lost");
      }
    }
  }
}

/// Fortran programs trap on floating-point faults, and interval arithmetic rounds as each rank
/// pleases. Neither may reach Tutti's choice of algorithm.
TEST_CASE(floating_point_environment, always) {
  MPI_Comm fresh{};
  MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
  force(fresh, "");  // Forgets the choices made so far.
  std::fenv_t saved;
  std::feholdexcept(&saved);
  std::fesetround(rank_in() % 2 == 0 ? FE_UPWARD : FE_DOWNWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  for (const int count : {0, 1, 777, 30011}) {
    perform_each(count, 0, fresh);
    perform({Collective::allreduce, count, 0, fresh, &predefined_item("MPI_MAX of MPI_DOUBLE")});
  }
  require(reduced(std::vector{0.0, 1.0}, MPI_PROD) == std::vector{0.0, 1.0}, "a product is wrong");
  require(std::fegetround() != FE_TONEAREST && fegetexcept() != 0, "the environment changed");
  std::fesetenv(&saved);
  MPI_Comm_free(&fresh);
}

/// The reproducible order: r joins r ^ 1, then r ^ 2, and so on.
std::vector<double> tree_sum(int first_rank, int ranks, int count) {
  if (ranks == 1) {
    return rough_values<double>(first_rank, count);
  }
  const auto left = static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks - 1)));
  std::vector<double> sums = tree_sum(first_rank, left, count);
  std::ranges::transform(sums, tree_sum(first_rank + left, ranks - left, count), sums.begin(),
                         std::plus{});
  return sums;
}

void check_reproducible_parts(const std::vector<double>& input, const std::vector<double>& sums) {
  const auto count = static_cast<int>(input.size());
  std::vector<double> output(input.size());
  MPI_Reduce(input.data(), output.data(), count, MPI_DOUBLE, MPI_SUM, size_of() / 2,
             MPI_COMM_WORLD);
  require(rank_in() != size_of() / 2 || output == sums, "Reduce left the reproducible order");

  const int block = count / size_of();
  MPI_Reduce_scatter_block(input.data(), output.data(), block, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  require(std::equal(output.begin(), output.begin() + block, sums.begin() + rank_in() * block),
          "Reduce_scatter_block left the reproducible order");

  std::vector<double> prefix = rough_values<double>(0, count);
  for (int rank = 1; rank <= rank_in(); ++rank) {
    std::ranges::transform(prefix, rough_values<double>(rank, count), prefix.begin(), std::plus{});
  }
  MPI_Scan(input.data(), output.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  require(output == prefix, "Scan did not add from left to right");
}

/// For TUTTI_REPRODUCIBLE=1. The expected bits depend on nothing but the rank count.
TEST_CASE(reproducible, when_named) {
  for (const int count : {1, 40, 3000, 100003}) {
    const std::vector<double> input = rough_values<double>(rank_in(), count);
    const std::vector<double> sums = tree_sum(0, size_of(), count);
    require(reduced(input) == sums, "Allreduce left the reproducible order");
    check_reproducible_parts(input, sums);
  }
}

}  // namespace
}  // namespace suite
