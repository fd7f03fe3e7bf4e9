// A random but legal program. `--seed=N` repeats it, and `--seconds=N` says for how long it runs.
// With `--steady=1` it forces nothing and keeps its communicators, so that races get to verdicts.
#include <list>
#include <random>
#include <thread>

#include "algorithms/catalogue.hpp"
#include "call.hpp"

namespace suite {
namespace {

/// All ranks draw the same numbers, so no draw may depend on a rank or on its communicator's size.
class RandomProgram {
 public:
  explicit RandomProgram(std::uint64_t seed, MPI_Comm parent) : generator_(seed), parent_(parent) {
    for (MPI_Comm& comm : comms_) {
      comm = with_topology(parent, generator_());
    }
  }

  ~RandomProgram() {
    finish_calls(0);
    for (MPI_Comm& comm : comms_) {
      MPI_Comm_free(&comm);
    }
  }

  void step() {
    MPI_Comm& comm = comms_[below(comms_.size())];
    if (below(is_steady_ ? 2500 : 25) == 0) {
      replace(comm);
    }
    Call call = any_call(comm);
    // Open MPI 4 crashes when it unpacks part of so long an item, and a race may give it the call.
    call.mixes_forms = call.mixes_forms && !(is_steady_ && call.item->extent > 16);
#ifndef OPEN_MPI
    // These would go to the native MPI, and MPICH gets some of them wrong.
    if (reduces(call.collective) && !call.item->name.starts_with("MPI_")) {
      call.form = CallForm::blocking;
    }
#endif
    if (below(3) == 0 && !is_steady_ && !has_edges(call.collective)) {
      force(comm, any_choice(call.collective));
    }
    Messages messages = below(4) == 0 ? start_messages(comm) : Messages{};
    // A repeat finds the first call's plan in the cache.
    for (std::size_t repeats = below(4) == 0 ? below(8) : 0, nth = 0; nth <= repeats; ++nth) {
      if (const std::uint64_t draw = own_draw(); draw % (is_steady_ ? 400 : 40) == 0) {
        nap(static_cast<long>(draw % 1500));
      }
      call.seed = generator_() >> 24;
      if (call.form == CallForm::blocking) {
        perform(call);
      } else {
        calls_.emplace_back(call);
        call.form == CallForm::persistent ? calls_.back().start() : void();
      }
    }
    finish(messages);
    finish_calls(below(12));
  }

 private:
  struct Messages {
    std::vector<int> sent;
    std::vector<int> received;
    std::vector<int> expected;
    std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  };

  std::size_t below(std::size_t limit) { return generator_() % limit; }
  /// Differs between ranks, and still advances them all alike.
  std::uint64_t own_draw() { return mix(generator_(), static_cast<unsigned>(rank_in())); }

  /// The oldest, each rank in an order of its own.
  void finish_calls(std::size_t kept) {
    std::mt19937_64 own{own_draw()};
    std::list<Pending> due;
    while (calls_.size() > kept) {
      due.splice(own() % 2 == 0 ? due.begin() : due.end(), calls_, calls_.begin());
    }
    for (Pending& call : due) {
      for (int is_done = static_cast<int>(own() % 2); is_done == 0;) {
        MPI_Test(&call.request, &is_done, MPI_STATUS_IGNORE);
      }
      call.finish();
    }
  }

  void replace(MPI_Comm& comm) {
    finish_calls(0);  // Open MPI's own calls do not survive their communicator.
    const std::size_t colors = 1 + below(3);
    const std::size_t keys = below(2) == 0 ? 1 : 100;
    const auto color = static_cast<int>(own_draw() % colors);
    MPI_Comm_free(&comm);
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(parent_, color, static_cast<int>(own_draw() % keys), &part);
    comm = with_topology(part, generator_());
    MPI_Comm_free(&part);
  }

  const Item& any_item() {
    const std::array common = {&int_sum(),
                               &composed_maps(),
                               &sparse_sum(false),
                               &sparse_sum(true),
                               &predefined_item("MPI_SUM of MPI_INT64_T"),
                               &predefined_item("MPI_MIN of MPI_DOUBLE")};
    return below(2) == 0 ? *common[below(common.size())]
                         : predefined_items()[below(predefined_items().size())];
  }

  Call any_call(MPI_Comm comm) {
    return {.collective = tutti::collective_at(below(below(2) == 0 ? 3 : tutti::names_per_form)),
            .count = static_cast<int>(
                below(std::size_t{2} << below(below(is_steady_ ? 100 : 10) == 0 ? 16 : 10))),
            .comm = comm,
            .item = &any_item(),
            .in_place = below(3) == 0,
            .mixes_forms = below(3) == 0,
            .idle_rank = static_cast<int>(below(16)),
            .form = below(2) == 0   ? CallForm::blocking
                    : below(3) == 0 ? CallForm::persistent
                                    : CallForm::nonblocking};
  }

  std::string any_choice(Collective collective) {
    const std::vector<const tutti::Algorithm*> entries = tutti::algorithms_for(collective);
    const tutti::Algorithm& entry = *entries[below(entries.size())];
    std::vector<tutti::Parameter> ranges(entry.parameters.begin(), entry.parameters.end());
    ranges.push_back({tutti::Key::copies, 1, 2});
    ranges.push_back({tutti::Key::window, 1, tutti::largest_window});
    tutti::Parameters values;
    for (const tutti::Parameter& range : ranges) {
      const auto span =
          std::min<std::size_t>(8, static_cast<std::size_t>(range.most - range.least + 1));
      if (below(2) == 0) {
        values.set(range.key, range.least + static_cast<std::int64_t>(below(
                                                range.names.empty() ? span : range.names.size())));
      }
    }
    if (below(2) == 0) {
      values.set(tutti::Key::segment,
                 static_cast<std::int64_t>(100 + below(std::size_t{64} << below(14))));
    }
    const std::string parameters = format_parameters(values, entry.parameters);
    return below(8) == 0 ? ""
                         : fmt::format("{}={}{}{}", name_of(collective), entry.name,
                                       parameters.empty() ? "" : ":", parameters);
  }

  /// Round the ring, with a wildcard receive; they stay pending across the collectives.
  Messages start_messages(MPI_Comm comm) {
    const std::size_t length = std::size_t{1} << below(17);
    const int rank = rank_in(comm);
    const int size = size_of(comm);
    Messages messages{std::vector(length, rank), std::vector(length, -1),
                      std::vector(length, (rank + size - 1) % size)};
    MPI_Irecv(messages.received.data(), static_cast<int>(length), MPI_INT, MPI_ANY_SOURCE,
              MPI_ANY_TAG, comm, &messages.requests[0]);
    MPI_Issend(messages.sent.data(), static_cast<int>(length), MPI_INT, (rank + 1) % size, 0, comm,
               &messages.requests[1]);
    return messages;
  }

  static void finish(Messages& messages) {
    for (MPI_Request& request : messages.requests) {
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    require(messages.received == messages.expected, "a message between the collectives is wrong");
  }

  std::mt19937_64 generator_;
  MPI_Comm parent_;
  bool is_steady_ = number_option("steady", 0) != 0;
  std::array<MPI_Comm, 5> comms_{};
  std::list<Pending> calls_;  ///< In flight.
};

void run_random_program(long seed, MPI_Comm parent) {
  const double end = PMPI_Wtime() + static_cast<double>(number_option("seconds", 3));
  RandomProgram program{static_cast<std::uint64_t>(seed), parent};
  long steps = 0;
  for (int goes_on = 1; goes_on != 0;) {
    for (int nth = 0; nth < 50; ++nth, ++steps) {
      program.step();
    }
    goes_on = PMPI_Wtime() < end ? 1 : 0;
    PMPI_Bcast(&goes_on, 1, MPI_INT, 0, parent);
  }
  say(fmt::format("seed {}: {} steps", seed, steps));
}

TEST_CASE(random_program, when_named) {
  run_random_program(number_option("seed", 1), MPI_COMM_WORLD);
}

/// It needs `--threads`.
TEST_CASE(random_threads, when_named) {
  std::array<MPI_Comm, 3> parents{};
  for (MPI_Comm& parent : parents) {
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  }
  // Open MPI 4 crashes if several threads at once make its first topology.
  MPI_Comm first = with_topology(MPI_COMM_WORLD, 0);
  MPI_Comm_free(&first);
  std::vector<std::jthread> threads;
  threads.reserve(parents.size());
  for (long seed = 1000 * number_option("seed", 1); MPI_Comm parent : parents) {
    threads.emplace_back(run_random_program, ++seed, parent);
  }
}

}  // namespace
}  // namespace suite
