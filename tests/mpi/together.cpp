// Collectives among the rest of MPI: groups, files, errors, rounding modes, other bindings.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <complex>
#include <numeric>

#include "performance.hpp"

namespace suite {
namespace {

/// Only the members call it.
MPI_Comm from_group(const std::vector<int>& world_ranks) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, static_cast<int>(world_ranks.size()), world_ranks.data(), &group);
  MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &made);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return made;
}

/// Those whose rank is this one's, modulo `step`.
std::vector<int> fellows_backwards(int step) {
  std::vector<int> ranks;
  for (int rank = size_of() - 1; rank >= 0; --rank) {
    if (rank % step == rank_in() % step) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

TEST_CASE(made_from_groups, when_named) {
  for (const int step : {1, 2}) {
    MPI_Comm part = from_group(fellows_backwards(step));
    perform_each(3, 1, part);
    MPI_Comm_free(&part);
  }
}

TEST_CASE(duplicate_after_a_group, when_named) {
  MPI_Comm comm = MPI_COMM_NULL;
  if (rank_in() % 2 == 0) {
    comm = from_group(fellows_backwards(2));
    MPI_Comm_free(&comm);
  }
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  perform_each(3, 1, comm);
  MPI_Comm_free(&comm);
}

/// Gatherv's changing counts push the sum out of all ranks' caches but the root's.
TEST_CASE(caches_that_differ, when_named) {
  constexpr int longest = 40;
  const auto size = static_cast<std::size_t>(size_of());
  std::vector<int> counts(size);
  std::vector<int> places(size);
  std::vector<int> own(longest);
  std::vector<int> all(longest * size);
  const int one = 1;
  for (int step = 0; step < 4000; ++step) {
    int sum = 0;
    for (int repeat = 0; repeat < 4; ++repeat) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (std::size_t rank = 0; rank < size; ++rank) {
      counts[rank] = rank == 0 ? 1 : 1 + step % longest;
      places[rank] = longest * static_cast<int>(rank);
    }
    MPI_Gatherv(own.data(), counts[static_cast<std::size_t>(rank_in())], MPI_INT, all.data(),
                counts.data(), places.data(), MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(sum == size_of(), "the sum is wrong");
  }
}

/// The mode changes again while the sum is in flight, and rank 0 is late enough for the others to
/// look into the delay.
TEST_CASE(rounding_of_the_start, when_named) {
  const std::vector<double> own(1 << 18, rank_in() == 0 ? 1 : 1e-30);
  std::vector<double> sums(own.size());
  for (int round = 0; round < 8; ++round) {
    const bool rounds_up = round % 2 == 1;
    MPI_Request request = MPI_REQUEST_NULL;
    nap(rank_in() == 0 && round >= 6 ? 50'000 : 0);
    std::fesetround(rounds_up ? FE_UPWARD : FE_TONEAREST);
    MPI_Iallreduce(own.data(), sums.data(), static_cast<int>(own.size()), MPI_DOUBLE, MPI_SUM,
                   MPI_COMM_WORLD, &request);
    std::fesetround(FE_TOWARDZERO);
    nap(round < 4 ? 30'000 : 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(std::fegetround() == FE_TOWARDZERO, "the program's mode has changed");
    require(std::ranges::all_of(sums, [&](double sum) { return (sum > 1) == rounds_up; }),
            "a sum was not rounded as at its start");
  }
  std::fesetround(FE_TONEAREST);
}

/// Odd ranks finish the write before they join the barrier, so even ones must keep it moving.
TEST_CASE(file_in_an_array, when_named) {
  int id = getpid();
  PMPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const std::string name = fmt::format("{}/tutti-{}", option_values("folder").at(0), id);
  MPI_File file = MPI_FILE_NULL;
  PMPI_File_open(MPI_COMM_WORLD, name.c_str(),
                 MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_Datatype stripes = MPI_DATATYPE_NULL;
  MPI_Type_vector(256, 16, 16 * size_of(), MPI_INT, &stripes);
  MPI_Type_commit(&stripes);
  PMPI_File_set_view(file, 64L * rank_in(), MPI_INT, stripes, "native", MPI_INFO_NULL);
  for (const bool tests : {true, false}) {
    std::vector<int> written(4096);
    std::iota(written.begin(), written.end(), rank_in() + (tests ? 0 : 100));
    std::array<MPI_Request, 2> requests{};
    PMPI_File_iwrite_at_all(file, 0, written.data(), 4096, MPI_INT, requests.data());
    if (rank_in() % 2 == 1) {
      MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[1]);
    for (int is_done = 0; tests && is_done == 0;) {
      MPI_Testall(2, requests.data(), &is_done, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    std::vector<int> read(written.size());
    PMPI_File_read_at_all(file, 0, read.data(), 4096, MPI_INT, MPI_STATUS_IGNORE);
    require(read == written, "the file is wrong");
  }
  PMPI_File_close(&file);
  MPI_Type_free(&stripes);
}

int errors_raised = 0;
void count_error(MPI_Comm* /*comm*/, int* /*code*/, ...) { ++errors_raised; }

/// A receive that is too short, in one array with a barrier, and then beside one.
TEST_CASE(error_beside_a_call, when_named) {
  MPI_Errhandler counting = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_error, &counting);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, counting);
  for (const bool shares_array : {true, false}) {
    std::array<int, 2> words{};
    std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    std::array<MPI_Status, 2> statuses{};
    errors_raised = 0;
    if (rank_in() == 0) {
      MPI_Irecv(words.data(), 1, MPI_INT, 1, 7, MPI_COMM_WORLD, requests.data());
    }
    PMPI_Barrier(MPI_COMM_WORLD);
    if (rank_in() == 1) {
      MPI_Send(words.data(), 2, MPI_INT, 0, 7, MPI_COMM_WORLD);
      nap(20'000);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[1]);
    const int error = shares_array ? MPI_Waitall(2, requests.data(), statuses.data())
                                   : MPI_Wait(requests.data(), statuses.data());
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    require(errors_raised == (rank_in() == 0 ? 1 : 0),
            "the handler did not run once for the error");
    // Later releases of MPICH, and their relatives, return success once a program's handler has
    // run.
    if (error == MPI_SUCCESS && !is_native("Open MPI") && !is_native("MPICH Version:\t4.0")) {
      continue;
    }
    if (rank_in() == 0) {
      require(!shares_array || class_of(error) == MPI_ERR_IN_STATUS, "the wait's error is wrong");
      require(class_of(shares_array ? statuses[0].MPI_ERROR : error) == MPI_ERR_TRUNCATE,
              "the receive's error is wrong");
    }
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&counting);
}

TEST_CASE(errors_in_statuses, when_named) {
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  for (std::size_t index = 0; index < requests.size(); ++index) {
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[index]);
    statuses[index].MPI_ERROR = 77;
  }
  MPI_Waitall(2, requests.data(), statuses.data());
  require(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_SUCCESS,
          "MPI_Waitall left MPI_ERROR unset");
}

/// The attribute goes within MPI_Finalize, after Tutti's own end.
TEST_CASE(freed_late_in_finalize, when_named) {
  static int word = 1;
  static MPI_Request request = MPI_REQUEST_NULL;
  PERSISTENT(Allreduce)
  (MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  require(word == size_of(), "the sum is wrong");
  int key = 0;
  MPI_Comm_create_keyval(
      MPI_COMM_NULL_COPY_FN, [](MPI_Comm, int, void*, void*) { return MPI_Request_free(&request); },
      &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr);
}

/// As a binding such as Julia's finds it.
template <typename Function>
Function* from_the_library(const char* name) {
  Dl_info place{};
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_processor_name"), &place);
  return reinterpret_cast<Function*>(dlsym(dlopen(place.dli_fname, RTLD_NOW | RTLD_NOLOAD), name));
}

TEST_CASE(completed_by_another_binding, when_named) {
  Pending sum{{.collective = Collective::allreduce, .form = CallForm::nonblocking}};
  from_the_library<decltype(MPI_Wait)>("MPI_Wait")(&sum.request, MPI_STATUS_IGNORE);
  sum.check();
  Pending again{{.collective = Collective::allgather, .form = CallForm::persistent}};
  again.refill();
  from_the_library<decltype(MPI_Start)>("MPI_Start")(&again.request);
  from_the_library<decltype(MPI_Waitall)>("PMPI_Waitall")(1, &again.request, MPI_STATUSES_IGNORE);
  again.check();
}

/// Rank 1 receives only once the call is complete, which needs more steps of rank 0.
TEST_CASE(blocked_in_a_send, when_named) {
  std::vector<char> message(4 << 20);
  const auto bytes = static_cast<int>(message.size());
  if (const int rank = rank_in(); rank < 2) {
    MPI_Sendrecv_replace(message.data(), bytes, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
  }
  Pending call{{.collective = Collective::bcast, .count = 1 << 20, .form = CallForm::nonblocking}};
  if (rank_in() == 0) {
    MPI_Send(message.data(), bytes, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
  }
  call.finish();
  if (rank_in() == 1) {
    MPI_Recv(message.data(), bytes, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

void forbid_reading_other_processes() {
  std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{steps.size(), steps.data()};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
          "cannot forbid process_vm_readv");
}

/// A sender lends no more after one refusal, so each run has one collective meet it.
TEST_CASE(reads_refused_later, when_named) {
  const Collective first = tutti::parse_collective(option_values("first").at(0));
  if (rank_in() % 4 != 2) {
    forbid_reading_other_processes();
  }
  perform({.collective = first, .count = 100'000, .mixes_forms = number_option("strided", 0) != 0});
  require(last_parameters().find("copies=1") != std::string::npos, "nothing was lent");
  perform_each(100'000, 1);
}

/// Whatever number of non-blocking calls the native MPI has seen on the parent.
TEST_CASE(graphs_after_calls_in_flight, when_named) {
  const int rank = rank_in();
  const int degree = 1;
  const int next = (rank + 1) % size_of();
  MPI_Comm parent = MPI_COMM_NULL;
  for (int round = 0; round < 200; ++round) {
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    for (int call = 0; call < 15 + round % 12; ++call) {
      MPI_Request request = MPI_REQUEST_NULL;
      PMPI_Ibarrier(parent, &request);
      PMPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Comm graph = MPI_COMM_NULL;
    MPI_Dist_graph_create(parent, 1, &next, &degree, &rank, &degree, MPI_INFO_NULL, 0, &graph);
    perform({.collective = Collective::neighbor_alltoall, .comm = graph});
    MPI_Comm_free(&graph);
    MPI_Comm_free(&parent);
  }
}

/// The root's items are packed and the others' spread out, which Open MPI 4 cannot unpack.
TEST_CASE(long_items_of_mixed_types, when_named) {
  constexpr int count = 5000;
  const int step = rank_in() == 0 ? 1 : 2;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(count / 2, 2, 2 * step, MPI_C_LONG_DOUBLE_COMPLEX, &type);
  MPI_Type_commit(&type);
  std::vector<std::complex<long double>> items(2UL * count);
  for (int round = 1; round <= 600; ++round) {
    const int value = rank_in() == 0 ? round : 0;
    std::ranges::fill(items, value);
    MPI_Bcast(items.data(), 1, type, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    require(items[1].real() == round, "the data is wrong");
  }
  MPI_Type_free(&type);
}

}  // namespace
}  // namespace suite
