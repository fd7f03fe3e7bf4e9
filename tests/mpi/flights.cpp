// Non-blocking and persistent calls, and those with edges. flights.sh names the cases.
#include <algorithm>
#include <deque>
#include <numeric>
#include <set>

#include "performance.hpp"

namespace suite {
namespace {

using enum Collective;
using enum CallForm;

constexpr std::array flight_counts = {1, 700, 60007};
constexpr std::array all_forms = {blocking, nonblocking, persistent};

Call sum_in(CallForm form, int count, std::uint64_t seed, MPI_Comm comm = MPI_COMM_WORLD) {
  return {.collective = allreduce, .count = count, .seed = seed, .comm = comm, .form = form};
}

/// Rank 0 tells the last rank, and neither goes on before the other has come.
void hand_token() {
  const int last = size_of() - 1;
  if (last != 0 && rank_in() == 0) {
    MPI_Ssend(nullptr, 0, MPI_BYTE, last, 9, MPI_COMM_WORLD);
  } else if (last != 0 && rank_in() == last) {
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

TEST_CASE(every_form, when_named) {
  std::uint64_t seed = 0;
  for (const Collective collective : all_collectives) {
    for (const int count : {0, 3, 9001}) {
      for (const CallForm form : {nonblocking, persistent}) {
        ++seed;
        perform({.collective = collective,
                 .count = count,
                 .seed = seed,
                 .in_place = mix(seed, 0) % 3 == 0,
                 .mixes_forms = mix(seed, 1) % 2 == 0,
                 .form = form});
      }
    }
  }
}

TEST_CASE(every_topology, when_named) {
  std::uint64_t seed = 0;
  for (std::uint64_t kind = 0; kind < 4; ++kind) {
    MPI_Comm comm = with_topology(MPI_COMM_WORLD, kind);
    for (const Collective collective : collectives_with_edges) {
      for (std::size_t nth = 0; nth < 4; ++nth, ++seed) {
        perform({.collective = collective,
                 .count = std::array{0, 2, 300, 20011}[nth],
                 .seed = seed,
                 .comm = comm,
                 .in_place = kind % 2 == 0,
                 .mixes_forms = mix(seed, 1) % 2 == 0,
                 .form = all_forms[(nth + kind) % 3]});
      }
    }
    MPI_Comm_free(&comm);
  }
}

/// The last rank sits in MPI_Recv, or in a collective of the native MPI's, until rank 0 is through.
TEST_CASE(blocked_elsewhere, when_named) {
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  for (const int count : {1, 700, 600007}) {
    for (const bool is_in_collective : {false, true}) {
      Pending sum{sum_in(nonblocking, count, 1)};
      if (rank_in() == 0) {
        MPI_Wait(&sum.request, MPI_STATUS_IGNORE);
      }
      is_in_collective ? void(PMPI_Barrier(other)) : hand_token();
      sum.finish();
    }
  }
  MPI_Comm_free(&other);
}

/// The last rank starts a communicator's first call only after rank 0's start has returned.
TEST_CASE(start_is_local, when_named) {
  for (const int count : flight_counts) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    rank_in() != 0 ? hand_token() : void();
    Pending sum{sum_in(nonblocking, count, 2, comm)};
    rank_in() == 0 ? hand_token() : void();
    sum.finish();
    MPI_Comm_free(&comm);
  }
}

TEST_CASE(many_in_flight, when_named) {
  constexpr std::size_t call_count = 400;
  std::deque<Pending> calls;
  for (std::size_t nth = 0; nth < call_count; ++nth) {
    calls.emplace_back(
        Call{.collective = all_collectives[nth % 3 == 0 ? nth / 3 % all_collectives.size() : 0],
             .count = nth % 20 == 0 ? 10007 : static_cast<int>(nth),
             .seed = nth,
             .form = nonblocking});
    if (nth % 150 == 149) {
      perform_each(5, nth);
    }
  }
  for (std::size_t nth = 0; nth < call_count; ++nth) {
    calls[rank_in() % 2 == 1 ? call_count - 1 - nth : nth * 7 % call_count].finish();
  }
}

/// Non-blocking calls on two communicators, and persistent ones on one, in each rank's own order.
TEST_CASE(crossed_starts, when_named) {
  std::array<MPI_Comm, 2> comms{};
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  }
  const auto own = static_cast<std::size_t>(rank_in());
  for (const int count : flight_counts) {
    Pending first{sum_in(nonblocking, count, own % 2, comms[own % 2])};
    Pending second{sum_in(nonblocking, count, 1 - own % 2, comms[1 - own % 2])};
    std::deque<Pending> lasting;
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
      lasting.emplace_back(sum_in(persistent, count, seed, comms[0]));
    }
    for (std::size_t round = 0; round < 2; ++round) {
      for (std::size_t nth = 0; nth < lasting.size(); ++nth) {
        lasting[(nth + own * (round + 1)) % lasting.size()].start();
      }
      std::ranges::for_each(lasting, &Pending::finish);
    }
    std::array both = {first.request, second.request};
    // GCC takes MPICH's constant for an array that is too short.
    MPI_Status* const volatile ignored = MPI_STATUSES_IGNORE;
    MPI_Waitall(2, both.data(), ignored);
    first.request = both[0];
    second.request = both[1];
    first.check();
    second.check();
  }
  for (MPI_Comm& comm : comms) {
    MPI_Comm_free(&comm);
  }
}

/// Returns how often each request was reported, if the way tells that.
std::array<int, 6> complete_all(std::array<MPI_Request, 6>& requests, int way,
                                std::array<MPI_Status, 6>& statuses) {
  constexpr int count = 6;
  std::array<int, count> reports{};
  std::array<int, count> indices{};
  std::array<MPI_Status, count> some{};
  for (int done = 0, flag = 0; done != MPI_UNDEFINED;) {
    if (way == 0) {
      flag = MPI_Waitall(count, requests.data(), statuses.data()) == MPI_SUCCESS ? 1 : 0;
    } else if (way == 1) {
      MPI_Testall(count, requests.data(), &flag, statuses.data());
    } else if (way == 2) {
      MPI_Waitany(count, requests.data(), indices.data(), some.data());
      done = indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
    } else if (way == 3) {
      MPI_Testany(count, requests.data(), indices.data(), &flag, some.data());
      done = flag == 0 ? 0 : indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
    } else {
      (way == 4 ? MPI_Waitsome : MPI_Testsome)(count, requests.data(), &done, indices.data(),
                                               some.data());
    }
    if (way < 2 && flag != 0) {
      return {1, 1, 0, 1, 1, 0};
    }
    for (std::size_t nth = 0; done != MPI_UNDEFINED && nth < static_cast<std::size_t>(done);
         ++nth) {
      ++reports.at(static_cast<std::size_t>(indices[nth]));
      statuses.at(static_cast<std::size_t>(indices[nth])) = some[nth];
    }
  }
  return reports;
}

/// Ours and the native MPI's, a null one and an inactive one, through each way to complete them.
TEST_CASE(mixed_requests, when_named) {
  const int rank = rank_in();
  const int left = (rank + size_of() - 1) % size_of();
  Pending never_started{sum_in(persistent, 1, 0)};
  for (const int count : flight_counts) {
    Pending lasting{sum_in(persistent, count, 3)};
    for (int way = 0; way < 7; ++way) {
      int got = -1;
      Pending sum{sum_in(nonblocking, count, 4)};
      std::array<MPI_Request, 6> requests = {MPI_REQUEST_NULL, sum.request,
                                             MPI_REQUEST_NULL, lasting.request,
                                             MPI_REQUEST_NULL, never_started.request};
      MPI_Irecv(&got, 1, MPI_INT, left, 4, MPI_COMM_WORLD, requests.data());
      MPI_Send_init(&rank, 1, MPI_INT, (rank + 1) % size_of(), 4, MPI_COMM_WORLD, &requests[4]);
      lasting.refill();
      MPI_Startall(2, &requests[3]);
      for (int flag = 0; way == 6 && flag == 0;) {
        MPI_Request_get_status(sum.request, &flag, MPI_STATUS_IGNORE);
      }
      std::array<MPI_Status, 6> statuses{};
      require(complete_all(requests, way, statuses) == std::array{1, 1, 0, 1, 1, 0},
              "a request was not reported exactly once");
      require(got == left && statuses[0].MPI_SOURCE == left && statuses[0].MPI_TAG == 4 &&
                  requests[0] == MPI_REQUEST_NULL,
              "a message or its status is wrong");
      require(statuses[1].MPI_TAG == MPI_ANY_TAG, "a collective's status is not empty");
      require(requests[3] == lasting.request && requests[5] == never_started.request,
              "a persistent request has changed");
      MPI_Request_free(&requests[4]);
      sum.request = requests[1];
      sum.check();
      lasting.check();
    }
  }
}

MPI_Datatype expected_type = MPI_DATATYPE_NULL;

void add_ints(void* left, void* right, int* count, MPI_Datatype* type) {
  require(*type == expected_type, "an op was given another handle");
  // Unsigned, since the sums overflow.
  std::transform(static_cast<unsigned*>(left), static_cast<unsigned*>(left) + *count,
                 static_cast<unsigned*>(right), static_cast<unsigned*>(right), std::plus{});
}

/// New handles take the freed ones' places, if those are really gone.
void free_in_flight(bool has_own_op) {
  for (const int count : flight_counts) {
    Item item = int_sum();
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_contiguous(1, MPI_INT, &item.type);
    MPI_Type_commit(&item.type);
    expected_type = item.type;
    MPI_Op_create(add_ints, 1, &item.op);
    nap(rank_in() == 0 ? 5000 : 0);
    Pending call{{.collective = has_own_op ? allreduce : alltoallv,
                  .count = count,
                  .comm = comm,
                  .item = &item,
                  .form = nonblocking}};
    Item freed = item;
    MPI_Type_free(&freed.type);
    MPI_Op_free(&freed.op);
    MPI_Comm_free(&comm);
    require(freed.op == MPI_OP_NULL, "a freed op's handle is not null");
    MPI_Type_contiguous(3, MPI_CHAR, &freed.type);
    MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &freed.op);
    call.finish();
    MPI_Type_free(&freed.type);
    MPI_Op_free(&freed.op);
  }
}

TEST_CASE(freed_in_flight, when_named) { free_in_flight(false); }

TEST_CASE(own_ops_in_flight, when_named) {
  free_in_flight(true);
  for (const int count : flight_counts) {
    Pending product{
        {.collective = scan, .count = count, .item = &composed_maps(), .form = nonblocking}};
    if (rank_in() == 0) {
      MPI_Wait(&product.request, MPI_STATUS_IGNORE);
    }
    hand_token();
    product.finish();
  }
}

/// Sparse discovery: a barrier that is only ever tested must not end before all messages are in.
TEST_CASE(consensus, when_named) {
  for (int round = 0; round < 30; ++round) {
    const int tag = 20 + round % 2;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Issend(nullptr, 0, MPI_BYTE, (rank_in() + round) % size_of(), tag, MPI_COMM_WORLD,
               &request);
    int seen = 0;
    for (int finished = 0, flag = 0; finished < 2; finished += flag) {
      MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
      if (flag != 0) {
        MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        ++seen;
      }
      MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
      if (flag != 0 && finished == 0) {
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
      }
    }
    require(seen == 1, "the barrier ended early");
  }
}

/// The error comes from the wait, through the communicator's handler.
TEST_CASE(truncated_in_flight, when_named) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  std::array values = {rank_in(), rank_in(), rank_in()};
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  MPI_Ibarrier(comm, requests.data());
  MPI_Ibcast(values.data(), rank_in() == 0 ? 3 : 2, MPI_INT, 0, comm, &requests[1]);
  const int error = MPI_Waitall(2, requests.data(), statuses.data());
  require(rank_in() == 0 ? error == MPI_SUCCESS
                         : error == MPI_ERR_IN_STATUS && statuses[0].MPI_ERROR == MPI_SUCCESS &&
                               statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE,
          "the errors are wrong");
  require(values == std::array{0, 0, rank_in()}, "the values are wrong");
  perform(sum_in(nonblocking, 3, 0, comm));
  MPI_Comm_free(&comm);
}

/// The root goes straight on to MPI_Finalize.
TEST_CASE(never_waited_for, when_named) {
  static std::vector<int> values(1 << 20, rank_in());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(values.data(), 1 << 20, MPI_INT, 0, MPI_COMM_WORLD, &request);
  if (rank_in() != 0) {
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(values.back() == 0, "the values are wrong");
  }
}

/// Its check under TUTTI_VERIFY is still under way on the rank that frees it first.
TEST_CASE(freed_unstarted, when_named) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    nap(rank_in() == 0 ? 0 : 2000);
    (void)Pending{sum_in(persistent, 10, seed)};
    perform(sum_in(nonblocking, 100, seed));
  }
}

/// Calls of two sizes, whose requests and preparations are used again in changing pairs.
TEST_CASE(repeated_in_flight, when_named) {
  std::deque<Pending> calls;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    calls.emplace_back(sum_in(nonblocking, mix(seed, 0) % 3 == 0 ? 2 : 300, seed));
    for (; calls.size() > (seed < 199 ? mix(seed, 1) % 4 : 0); calls.pop_front()) {
      calls.front().finish();
    }
  }
}

/// MPI forbids it, but some MPIs let it pass. The calls must end, and their handles serve again.
TEST_CASE(freed_while_active, when_named) {
  constexpr std::size_t rounds = 50;
  std::vector<int> sums(rounds, 1);
  std::set<MPI_Request> handles;
  for (int& sum : sums) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    handles.insert(request);
    MPI_Request_free(&request);
    perform(sum_in(nonblocking, 100'000, 0));
  }
  require(sums.front() == size_of() && handles.size() < rounds, "a freed call was lost");
}

/// The second call gets the first one's handle, and what was prepared for it.
TEST_CASE(repeated_with_gaps, when_named) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Pending call{
        {.collective = bcast, .count = 50, .seed = seed, .mixes_forms = true, .form = nonblocking}};
    call.finish();
    call.repeat();
    call.finish();
  }
}

/// Rank 1 stays away, and the call that rank 0 waits for has yet to get its turn.
TEST_CASE(queued_for_a_latecomer, when_named) {
  nap(rank_in() == 1 ? 100'000'000 : 0);
  std::deque<Pending> calls;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    calls.emplace_back(sum_in(nonblocking, 100'000, seed));
  }
  calls.back().finish();
}

/// One of each, for a look at the report.
TEST_CASE(a_few_forms, when_named) {
  MPI_Comm line = with_topology(MPI_COMM_WORLD, 0);
  for (const CallForm form : all_forms) {
    perform(sum_in(form, 2, 0));
    perform({.collective = scan, .item = &composed_maps(), .form = form});
    perform({.collective = neighbor_allgather, .comm = line, .form = form});
    perform({.collective = alltoallw, .count = 5, .form = form});
    allow_passed(4);  // The script says which.
  }
}

/// `--init=1` makes it persistent, and `--item=` names what it sums.
TEST_CASE(one_sum, when_named) {
  Call call = sum_in(number_option("init", 0) != 0 ? persistent : nonblocking, 10, 0);
  call.item = &predefined_item("MPI_SUM of " + option_values("item").at(0));
  perform(call);
}

/// The last rank departs from the others `--in=size`, `form`, `init` or `neighbours`.
TEST_CASE(mismatch_in_flight, when_named) {
  const std::string aspect = option_values("in").at(0);
  Call call =
      sum_in(aspect == "init" ? persistent : nonblocking, 10, 0, with_topology(MPI_COMM_WORLD, 1));
  if (rank_in() == size_of() - 1) {
    call.count += aspect == "size" || aspect == "init" ? 5 : 0;
    call.form = aspect == "form" ? blocking : call.form;
    call.collective = aspect == "neighbours" ? neighbor_alltoall : allreduce;
  }
  perform(call);
  fail("the mismatch went unnoticed");
}

}  // namespace
}  // namespace suite
