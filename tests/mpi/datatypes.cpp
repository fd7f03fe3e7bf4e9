// Only type signatures must match, so neither a rank's count nor its datatype may steer a call.
#include <algorithm>
#include <numeric>

#include "call.hpp"

namespace suite {
namespace {

/// Includes MPI_BOTTOM on both sides: equal pointers that are neither empty nor in place.
TEST_CASE(mixed_types, always) {
  for (const int count : {6, 1506, 30006}) {
    for (std::uint64_t seed = 0; seed < (count > 2000 ? 4 : 12); ++seed) {
      for (const Collective collective : all_collectives) {
        if (!reduces(collective)) {
          perform({.collective = collective,
                   .count = count,
                   .seed = seed,
                   .in_place = seed % 4 >= 2,
                   .mixes_forms = true});
        }
      }
    }
  }
}

TEST_CASE(pairs_against_ints, always) {
  for (const int pairs : {3, 40000}) {
    std::vector<int> values(2 * static_cast<std::size_t>(pairs), rank_in());
    const bool sees_pairs = rank_in() % 2 == 1;
    MPI_Bcast(values.data(), sees_pairs ? pairs : 2 * pairs, sees_pairs ? MPI_2INT : MPI_INT, 0,
              MPI_COMM_WORLD);
    require(values == std::vector<int>(values.size()), "MPI_2INT is not two of MPI_INT");
  }
}

void perform_all_with(const Item& item) {
  std::uint64_t seed = 0;
  for (const int count : {1, 29, 841, 12389}) {
    for (const Collective collective : all_collectives) {
      for (const bool in_place : {false, true}) {
        perform({collective, count, ++seed, MPI_COMM_WORLD, &item, in_place});
      }
    }
    ++seed;
  }
}

TEST_CASE(negative_lower_bound, always) { perform_all_with(sparse_sum(false)); }

/// Open MPI 4.1 and MPICH 5 corrupt their heaps on this, so they must not get the call.
TEST_CASE(negative_lower_bound_commutes, always) { perform_all_with(sparse_sum(true)); }

/// A pair's size is less than its extent.
TEST_CASE(padded_pairs, always) {
  perform_all_with(predefined_item("MPI_MINLOC of MPI_DOUBLE_INT"));
  perform_all_with(predefined_item("MPI_MAXLOC of MPI_SHORT_INT"));
}

TEST_CASE(noncommutative, always) { perform_all_with(composed_maps()); }

/// One element cannot be cut into segments, and this one is larger than a rank's shared memory.
TEST_CASE(giant_element, always) {
  constexpr int length = 1'100'000;
  MPI_Datatype giant{};
  MPI_Type_contiguous(length, MPI_INT, &giant);
  MPI_Type_commit(&giant);
  MPI_Op add{};
  MPI_Op_create(
      [](void* in, void* in_out, int* count, MPI_Datatype*) {
        MPI_Reduce_local(in, in_out, *count * length, MPI_INT, MPI_SUM);
      },
      1, &add);
  std::vector<int> values(length, 1);
  MPI_Scan(MPI_IN_PLACE, values.data(), 1, giant, add, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), 1, giant, add, MPI_COMM_WORLD);
  require(std::ranges::count(values, size_of() * (size_of() + 1) / 2) == length, "a sum is wrong");
  MPI_Op_free(&add);
  MPI_Type_free(&giant);
}

/// Blocks may lie before the buffer's pointer, by a negative extent or displacement, and a type may
/// hold nothing where another rank's count is zero. Open MPI itself fails at these.
TEST_CASE(backwards_and_empty_types, always) {
  if (!expects_service()) {
    return;
  }
  const int ranks = size_of();
  MPI_Datatype backwards{};
  MPI_Datatype empty{};
  MPI_Type_create_resized(MPI_INT, 0, -static_cast<MPI_Aint>(sizeof(int)), &backwards);
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&backwards);
  MPI_Type_commit(&empty);
  for (const int count : {2, 20011}) {
    std::vector<int> input(static_cast<std::size_t>(count));
    std::iota(input.begin(), input.end(), rank_in() * count);
    std::vector<int> expected(static_cast<std::size_t>(ranks) * input.size());
    std::iota(expected.rbegin(), expected.rend(), 0);
    std::vector<int> output(expected.size(), -1);
    MPI_Allgather(input.data(), count, MPI_INT, &output.back(), count, backwards, MPI_COMM_WORLD);
    require(output == expected, "a negative extent is misread");

    const bool is_odd = rank_in() % 2 == 1;
    MPI_Bcast(input.data(), is_odd ? count : 0, is_odd ? empty : MPI_INT, 0, MPI_COMM_WORLD);

    const std::vector<int> counts(static_cast<std::size_t>(ranks), count);
    std::vector<int> places;
    places.reserve(counts.size());
    for (int rank = 0; rank < ranks; ++rank) {
      places.push_back((rank - ranks) * count);
    }
    MPI_Allgatherv(input.data(), count, MPI_INT, output.data() + output.size(), counts.data(),
                   places.data(), MPI_INT, MPI_COMM_WORLD);
    std::ranges::reverse(output);
    require(output == expected, "a negative displacement is misread");
  }
  MPI_Type_free(&backwards);
  MPI_Type_free(&empty);
}

#if MPI_VERSION >= 4
/// The MPI_Count form is the same operation, so odd ranks may use it while even ones do not.
TEST_CASE(large_count_forms, always) {
  const int rank = rank_in();
  const auto ranks = static_cast<std::size_t>(size_of());
  for (const int count : {3, 15003}) {
    const std::vector<int> input(ranks * static_cast<std::size_t>(count), rank);
    std::vector<int> output(input.size());
    const auto either = [&](auto plain, auto large, auto... arguments) {
      std::ranges::fill(output, -1);
      rank % 2 == 0 ? plain(arguments..., MPI_COMM_WORLD) : large(arguments..., MPI_COMM_WORLD);
    };
    either(MPI_Allreduce, MPI_Allreduce_c, input.data(), output.data(), count, MPI_INT, MPI_MAX);
    require(output[static_cast<std::size_t>(count) - 1] == size_of() - 1, "Allreduce_c is wrong");
    either(MPI_Allgather, MPI_Allgather_c, input.data(), count, MPI_INT, output.data(), count,
           MPI_INT);
    require(output.front() == 0 && output.back() == size_of() - 1, "Allgather_c is wrong");
    either(MPI_Alltoall, MPI_Alltoall_c, input.data(), count, MPI_INT, output.data(), count,
           MPI_INT);
    require(output.front() == 0 && output.back() == size_of() - 1, "Alltoall_c is wrong");
  }
}
#endif

}  // namespace
}  // namespace suite
