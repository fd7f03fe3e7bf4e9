// The lives of communicators, datatypes and ops, and the calls that belong to the host.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "call.hpp"

namespace suite {
namespace {

MPI_Comm split(int color, int key) {
  MPI_Comm comm{};
  MPI_Comm_split(MPI_COMM_WORLD, color, key, &comm);
  return comm;
}

/// Both hosts hand a freed handle straight out again, for an object that means something else.
TEST_CASE(reused_communicators, always) {
  for (int round = 0; round < 12; ++round) {
    MPI_Comm comm =
        split(round % 3 == 2 ? rank_in() % 2 : 0, round % 2 == 0 ? rank_in() : -rank_in());
    perform_each(round % 4 == 0 ? 9001 : 5, static_cast<unsigned>(round), comm);
    MPI_Comm_free(&comm);
  }
}

/// A library's clean-up runs inside MPI_Comm_free, before or after Tutti's own, and may be the
/// first to use the communicator. The next one gets the same handle.
TEST_CASE(inside_comm_free, always) {
  const auto on_delete = [](MPI_Comm comm, int, void*, void*) {
    perform({Collective::allgather, 3, 0, comm});
    perform({Collective::barrier, 0, 0, comm});
    return MPI_SUCCESS;
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  for (unsigned round = 0; round < 120; ++round) {
    MPI_Comm comm = split(0, round % 2 == 0 ? rank_in() : -rank_in());
    const auto use_if = [&](bool is_used) {
      if (is_used) {
        perform({Collective::allgather, 3, round, comm});
        require(was_served() || !expects_service(), "freed communicators keep their slots");
      }
    };
    use_if(round % 3 == 0);
    MPI_Comm_set_attr(comm, key, nullptr);
    use_if(round % 3 == 1);
    MPI_Comm_free(&comm);
  }
  MPI_Comm_free_keyval(&key);
}

TEST_CASE(reused_types_and_ops, always) {
  MPI_User_function* const keep_left = [](void* in, void* in_out, int* count, MPI_Datatype*) {
    std::copy_n(static_cast<int*>(in), *count, static_cast<int*>(in_out));
  };
  MPI_User_function* const add = [](void* in, void* in_out, int* count, MPI_Datatype*) {
    MPI_Reduce_local(in, in_out, *count, MPI_INT, MPI_SUM);
  };
  for (unsigned round = 0; round < 24; ++round) {
    const int count = round % 3 == 0 ? 30011 : 9;
    const bool commutes = round % 2 == 0;
    Item item = int_sum();
    MPI_Op_create(commutes ? add : keep_left, commutes ? 1 : 0, &item.op);
    if (!commutes) {
      item.fold = [](void*, const void*) {};
    }
    perform({Collective::allreduce, count, round, MPI_COMM_WORLD, &item});
    MPI_Op_free(&item.op);
    perform({.collective = Collective::allgather, .count = 6, .seed = round, .mixes_forms = true});
  }
}

struct Usage {
  long descriptors = std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
  long mappings = 0;
  long resident_mib = 0;

  Usage() {
    std::ifstream maps{"/proc/self/maps"};
    mappings = std::count(std::istreambuf_iterator<char>{maps}, {}, '\n');
    long pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages >> pages;
    resident_mib = pages * sysconf(_SC_PAGESIZE) >> 20;
  }
};

void churn(unsigned from, unsigned to) {
  for (unsigned nth = from; nth < to; ++nth) {
    MPI_Comm comm{};
    if (nth % 8 == 0) {
      comm = split(nth % 16 == 0 ? rank_in() % 2 : 0,
                   static_cast<int>(mix(nth, static_cast<unsigned>(rank_in())) % 64));
    } else {
      MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    }
    for (unsigned call = 0; call < (nth % 50 < 2 ? 12 : 1); ++call) {
      perform({all_collectives[(nth / 3 + call) % all_collectives.size()], 2, nth, comm});
    }
    MPI_Comm_free(&comm);
  }
}

/// More than MPICH has context ids, if a hidden copy of each were kept.
TEST_CASE(short_lived_communicators, always) {
  churn(0, 300);
  const Usage before;
  churn(300, 2400);
  const Usage after;
  require(after.descriptors - before.descriptors <= 32, "descriptors leak");
  require(after.mappings - before.mappings <= 100, "mappings leak");
  require(after.resident_mib - before.resident_mib <= 32, "memory leaks");
}

/// Ranks differ in how many they are in, so no slot or tag is free on all of them by chance.
TEST_CASE(many_live_communicators, always) {
  std::vector<std::pair<unsigned, MPI_Comm>> comms;
  for (unsigned nth = 0; nth < 150; ++nth) {
    const bool sits_out = nth % 3 == 1 && static_cast<int>(nth) % size_of() == rank_in();
    if (MPI_Comm comm = split(sits_out ? MPI_UNDEFINED : 0, 0); !sits_out) {
      comms.emplace_back(nth, comm);
    }
  }
  for (unsigned pass = 0; pass < 2; ++pass) {
    for (const auto& [nth, comm] : comms) {
      perform({all_collectives[(nth + pass) % all_collectives.size()], nth % 25 == 0 ? 20011 : 2,
               nth, comm});
    }
  }
  for (auto& [nth, comm] : comms) {
    MPI_Comm_free(&comm);
  }
  perform_each(2, 0);
}

/// Each group gets the other's data, which is the host's business.
TEST_CASE(intercommunicator, always) {
  perform_each(2, 0);
  if (size_of() == 1) {
    return;
  }
  const int cut = (size_of() + 2) / 3;
  const bool is_high = rank_in() >= cut;
  MPI_Comm half = split(is_high ? 1 : 0, 0);
  MPI_Comm both{};
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, is_high ? 0 : cut, 5, &both);
  int value = rank_in();
  int largest = -1;
  MPI_Allreduce(&value, &largest, 1, MPI_INT, MPI_MAX, both);
  require(!was_served() && largest == (is_high ? cut : size_of()) - 1, "Allreduce is wrong");
  MPI_Bcast(&value, 1, MPI_INT, !is_high ? 0 : rank_in() == cut ? MPI_ROOT : MPI_PROC_NULL, both);
  require(!was_served() && value == (is_high ? rank_in() : cut), "Bcast is wrong");
  MPI_Barrier(both);
  require(!was_served(), "Barrier was served");
  MPI_Comm merged{};
  MPI_Intercomm_merge(both, is_high ? 0 : 1, &merged);
  perform_each(11, 0, merged);
  for (MPI_Comm* comm : {&merged, &both, &half}) {
    MPI_Comm_free(comm);
  }
}

void expect_class(int code, int expected, const char* what) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(code, &error_class);
  if (error_class != expected) {
    fail(fmt::format("{} gave error class {}, not {}", what, error_class, expected));
  }
}

/// Every rank makes the same mistakes, and both hosts agree on their classes.
TEST_CASE(invalid_arguments, always) {
  std::vector<double> input(static_cast<std::size_t>(size_of()));
  std::vector<double> output = input;
  double* from = input.data();
  double* to = output.data();
  MPI_Comm comm = split(0, 0);
  perform_each(2, 0, comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  expect_class(MPI_Allgather(from, -1, MPI_DOUBLE, to, -1, MPI_DOUBLE, comm), MPI_ERR_COUNT,
               "a negative count");
  expect_class(MPI_Allreduce(from, to, 1, MPI_DOUBLE, MPI_OP_NULL, comm), MPI_ERR_OP, "no op");
  expect_class(MPI_Allreduce(from, to, 1, MPI_DOUBLE, MPI_BAND, comm), MPI_ERR_OP,
               "MPI_BAND of doubles");
  expect_class(MPI_Scan(from, to, 1, MPI_DOUBLE, MPI_MAXLOC, comm), MPI_ERR_OP,
               "MPI_MAXLOC of doubles");
  expect_class(MPI_Bcast(from, 1, MPI_DOUBLE, size_of(), comm), MPI_ERR_ROOT, "a root too high");
  expect_class(MPI_Reduce(from, to, 1, MPI_DOUBLE, MPI_SUM, -7, comm), MPI_ERR_ROOT,
               "a root too low");
  expect_class(MPI_Alltoall(from, 1, MPI_DATATYPE_NULL, to, 1, MPI_DATATYPE_NULL, comm),
               MPI_ERR_TYPE, "no datatype");
  MPI_Datatype uncommitted{};
  MPI_Type_contiguous(1, MPI_DOUBLE, &uncommitted);
  expect_class(MPI_Bcast(from, 1, uncommitted, 0, comm), MPI_ERR_TYPE, "an uncommitted datatype");
  MPI_Type_free(&uncommitted);
  perform_each(2, 1, comm);
  MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace suite
