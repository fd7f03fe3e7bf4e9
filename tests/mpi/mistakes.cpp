// Erroneous programs that the native MPIs let pass or refuse cleanly, so that real codes have them.
#include <algorithm>
#include <array>
#include <cctype>

#include "call.hpp"

namespace suite {
namespace {

using enum Collective;

constexpr int untouched = -1;

MPI_Comm forgiving_copy() {
  MPI_Comm comm{};
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  return comm;
}

/// A call with root 0 in which each block has `sent` ints, and this rank has `room` for each.
struct Misfit {
  Collective collective;
  int sent;
  int room;
  int spacing;  ///< Of the ints in the room.

  [[nodiscard]] int value(int from, int to, int index) const {
    return (from * 10 + (sends_to_each(collective) ? to : 0)) * 1'000'000 + index;
  }

  int invoke(int* in, int* out, MPI_Datatype type, MPI_Comm comm) const {
    const auto ranks = static_cast<std::size_t>(size_of());
    const std::vector<int> sents(ranks, sent);
    const std::vector<int> rooms(ranks, room);
    std::vector<int> starts;
    std::vector<int> places;
    for (int rank = 0; rank < size_of(); ++rank) {
      starts.push_back(rank * sent);
      places.push_back(rank * room);
    }
    switch (collective) {
      case bcast:
        return rank_in() == 0 ? MPI_Bcast(in, sent, MPI_INT, 0, comm)
                              : MPI_Bcast(out, room, type, 0, comm);
      case scatter:
        return MPI_Scatter(in, sent, MPI_INT, out, room, type, 0, comm);
      case scatterv:
        return MPI_Scatterv(in, sents.data(), starts.data(), MPI_INT, out, room, type, 0, comm);
      case gather:
        return MPI_Gather(in, sent, MPI_INT, out, room, type, 0, comm);
      case gatherv:
        return MPI_Gatherv(in, sent, MPI_INT, out, rooms.data(), places.data(), type, 0, comm);
      default:
        return MPI_Alltoallv(in, sents.data(), starts.data(), MPI_INT, out, rooms.data(),
                             places.data(), type, comm);
    }
  }

  [[nodiscard]] int blocks_received() const {
    if (!receives_from_each(collective)) {
      return collective == bcast && rank_in() == 0 ? 0 : 1;
    }
    return collective == alltoallv || rank_in() == 0 ? size_of() : 0;
  }

  void perform(MPI_Comm comm) const {
    std::vector<int> in;
    for (int index = 0; index <= size_of() * sent; ++index) {
      in.push_back(value(rank_in(), index / std::max(1, sent), index % std::max(1, sent)));
    }
    std::vector<int> out(static_cast<std::size_t>(size_of() * (room + sent) * spacing), untouched);
    std::vector<int> expected = out;
    for (int from = 0; from < blocks_received(); ++from) {
      for (int index = 0; index < std::min(sent, room); ++index) {
        const int place = (from * room + index) * spacing;
        expected[static_cast<std::size_t>(place)] = value(from, rank_in(), index);
      }
    }
    MPI_Datatype type{};
    MPI_Type_create_resized(MPI_INT, 0, spacing * MPI_Aint{sizeof(int)}, &type);
    MPI_Type_commit(&type);
    const int error_class = class_of(invoke(in.data(), out.data(), type, comm));
    MPI_Type_free(&type);

    const long native_from = number_option("native-from", 1 << 30);
    const bool is_native = follows_root(collective) && sent >= native_from;
    // A receiver's label is that of its own size.
    const bool may_be_mislabelled =
        !is_native && follows_root(collective) && rank_in() != 0 && room >= native_from;
    expect_passed(is_native ? 1 : 0);
    allow_passed(may_be_mislabelled ? 1 : 0);
    const bool is_truncated = room < sent && blocks_received() > 0;
    if ((was_served() == is_native && !may_be_mislabelled) ||
        error_class != (is_truncated ? MPI_ERR_TRUNCATE : MPI_SUCCESS) ||
        (out != expected && !(is_native && is_truncated))) {
      fail(fmt::format("{} of {} ints into {} with spacing {}, by {}: class {}, {} data",
                       name_of(collective), sent, room, spacing, last_algorithm(), error_class,
                       out == expected ? "right" : "wrong"));
    }
  }
};

/// For each collective that forgives it, or `--only` one. Every third rank's room fits.
void perform_misfits(int sent, int room, int spacing) {
  const std::vector<std::string> only = option_values("only");
  MPI_Comm comm = forgiving_copy();
  for (const Collective collective : {bcast, scatter, scatterv, gather, gatherv, alltoallv}) {
    if (only.empty() || only.front() == name_of(collective)) {
      // Open MPI's root sends nothing if its own block does not fit.
      const bool fits = rank_in() % 3 == 2 || (rank_in() == 0 && follows_root(collective) &&
                                               !option_values("native-from").empty());
      Misfit{collective, sent, fits ? sent : room, spacing}.perform(comm);
      perform({allreduce, 3, 0, comm});
    }
  }
  perform_each(3, 1, comm);
  MPI_Comm_free(&comm);
}

/// The first `--pairs` of them, both ways round. Calls of `--native-from` ints are the host's.
TEST_CASE(more_and_less_room, when_named) {
  constexpr std::array<std::array<int, 2>, 6> pairs = {
      {{1, 2}, {1, 25}, {25, 500}, {750, 1000}, {500, 30'000}, {30'000, 300'000}}};
  for (long nth = 0; nth < number_option("pairs", pairs.size()); ++nth) {
    const auto [few, many] = pairs.at(static_cast<std::size_t>(nth));
    for (const int spacing : {1, 2}) {
      perform_misfits(few, many, spacing);
      perform_misfits(many, few, spacing);
    }
  }
}

TEST_CASE(room_for_an_empty_block, when_named) { perform_misfits(0, 10, 1); }

std::string function_of(Collective collective) {
  const std::string_view name = name_of(collective);
  return fmt::format("MPI_{:c}{}", std::toupper(name.front()), name.substr(1));
}

/// By `--seed`, one rank departs from the others in one argument of one call.
TEST_CASE(spoilt, when_named) {
  const auto seed = static_cast<std::uint64_t>(number_option("seed", 0));
  const auto pick = [&](std::uint64_t aspect, std::size_t limit) {
    return mix(seed, aspect) % limit;
  };
  const Collective collective = all_collectives[seed % all_collectives.size()];
  const Call right{collective, pick(0, 2) == 0 ? 20 : 20'000};
  std::vector<Call> wrongs{right};
  wrongs.back().collective = all_collectives[(seed + 1 + pick(1, 15)) % all_collectives.size()];
  if (is_rooted(collective)) {
    wrongs.emplace_back(right).seed = 1;
  }
  if (reduces(collective)) {
    wrongs.emplace_back(right).item = &predefined_item("MPI_MAX of MPI_INT");
  }
  // In the others, another size is more room or less.
  if (reduces(collective) ||
      (!is_rooted(collective) && receives_from_each(collective) && collective != alltoallv)) {
    wrongs.emplace_back(right).count = pick(2, 2) == 0 ? 21 : 30'000;
  }
  const Call& wrong = wrongs[seed / all_collectives.size() % wrongs.size()];
  const auto culprit = static_cast<int>(pick(3, static_cast<std::size_t>(size_of())));
  for (std::size_t call = 0; call < pick(4, 2) * 12; ++call) {
    perform({allreduce});
  }
  say(fmt::format("spoilt {} {} {}", culprit, function_of(wrong.collective),
                  function_of(right.collective)));
  perform(rank_in() == culprit ? wrong : right);
  // A rank that only sent learns of it in a later call.
  MPI_Barrier(MPI_COMM_WORLD);
  fail("the mistake went unnoticed");
}

/// The others' data is there for the root when it makes the call again.
TEST_CASE(aliased_root, when_named) {
  for (const int count : {2, 300, 50'000}) {
    MPI_Comm comm = forgiving_copy();
    std::vector<int> ones(static_cast<std::size_t>(count), 1);
    std::vector<int> sums = ones;
    const auto sum_into = [&](auto function, std::vector<int>& out) {
      return class_of(function(ones.data(), out.data(), count, MPI_INT, MPI_SUM, 0, comm));
    };
    if (rank_in() == 0) {
      const int native = sum_into(PMPI_Reduce, ones);
      require(native != MPI_SUCCESS && sum_into(MPI_Reduce, ones) == native,
              "aliased buffers did not get the host's error");
      expect_passed(1);
    }
    require(sum_into(MPI_Reduce, sums) == MPI_SUCCESS && was_served(), "a right call failed");
    require(rank_in() != 0 || sums.back() == size_of(), "the repeated sum is wrong");
    perform_each(3, 0, comm);
    MPI_Comm_free(&comm);
  }
}

TEST_CASE(aliased_everywhere, when_named) {
  MPI_Comm comm = forgiving_copy();
  // Open MPI raises some of these there.
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  std::vector<int> values(static_cast<std::size_t>(2 * size_of()));
  int* all = values.data();
  for (const int count : {1, 2}) {
    const auto reducing = [&](auto function) {
      return class_of(function(all, all, count, MPI_INT, MPI_SUM, comm));
    };
    const auto gathering = [&](auto function) {
      return class_of(function(all + rank_in() * count, count, MPI_INT, all, count, MPI_INT, comm));
    };
    const auto trading = [&](auto function) {
      return class_of(function(all, count, MPI_INT, all, count, MPI_INT, comm));
    };
    require(reducing(PMPI_Allreduce) == reducing(MPI_Allreduce) &&
                reducing(PMPI_Scan) == reducing(MPI_Scan) &&
                reducing(PMPI_Exscan) == reducing(MPI_Exscan) &&
                reducing(PMPI_Reduce_scatter_block) == reducing(MPI_Reduce_scatter_block) &&
                trading(PMPI_Alltoall) == trading(MPI_Alltoall) &&
                gathering(PMPI_Allgather) == gathering(MPI_Allgather),
            "aliased buffers did not get the host's verdict");
    allow_passed(6);
    perform_each(2, 0, comm);
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace suite
