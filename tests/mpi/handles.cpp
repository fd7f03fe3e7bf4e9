// The lives of communicators, datatypes and ops, and the calls that belong to the host.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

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
  const auto on_delete = [](MPI_Comm comm, int, void*, void*) -> int {
    perform({Collective::allgather, 3, 0, comm});
    perform({Collective::barrier, 0, 0, comm});
    allow_passed(2);
    return MPI_SUCCESS;
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  for (unsigned round = 0; round < 120; ++round) {
    MPI_Comm comm = split(0, round % 2 == 0 ? rank_in() : -rank_in());
    const auto use_if = [&](bool is_used) {
      if (is_used) {
        perform({Collective::allgather, 3, round, comm});
        require(was_served() || !expects_service(),
                "a communicator with a used handle was passed on");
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

void expect_all_served(MPI_Comm comm, const char* what) {
  // Bcast comes first, as it may not wait for the ranks to agree on anything.
  for (const int count : {2, 2, 20011}) {
    for (std::size_t nth = 0; nth < all_collectives.size(); ++nth) {
      perform({all_collectives[(index_of(Collective::bcast) + nth) % all_collectives.size()], count,
               nth, comm});
      if (!was_served()) {
        fail(fmt::format("a call on {} was passed on", what));
      }
    }
  }
}

TEST_CASE(leaked_communicators, when_named) {
  MPI_Comm comm{};
  for (unsigned nth = 0; nth <= 1500; ++nth) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (unsigned call = 0; call < (nth % 10 == 0 ? 40 : 1); ++call) {
      perform({Collective::allreduce, 2, call, comm});
    }
  }
  expect_all_served(split(0, 0), "a new communicator");
  expect_all_served(MPI_COMM_WORLD, "MPI_COMM_WORLD");
}

/// As a program does that has looked the function up in the MPI's own library.
MPI_Comm split_unseen() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(PMPI_Comm_rank), &library);
  const auto native_split = reinterpret_cast<decltype(&MPI_Comm_split)>(
      dlsym(dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "PMPI_Comm_split"));
  MPI_Comm comm{};
  native_split(MPI_COMM_WORLD, 0, -rank_in(), &comm);
  return comm;
}

/// All live at once, so two that took the same name would take each other's messages.
TEST_CASE(constructors, when_named) {
  MPI_Comm world = MPI_COMM_WORLD;
  std::map<std::string, MPI_Comm> made;
  MPI_Group group{};
  MPI_Comm_group(world, &group);
  const int rank = rank_in();
  const int next = (rank + 1) % size_of();
  const int before = (rank + size_of() - 1) % size_of();
  const int one = 1;
  const std::array sides = {size_of(), 1};
  const std::array first_only = {1, 0};
  const std::vector<int> no_edges(static_cast<std::size_t>(size_of()));
  std::array<MPI_Request, 2> copying{};

  MPI_Comm_dup(world, &made["dup"]);
  MPI_Comm_dup_with_info(world, MPI_INFO_NULL, &made["dup_with_info"]);
  MPI_Comm_idup(world, &made["idup"], copying.data());
  MPI_Comm_idup(world, &made["second idup"], &copying[1]);
  MPI_Wait(&copying.at(static_cast<std::size_t>(rank % 2)), MPI_STATUS_IGNORE);
  MPI_Wait(&copying.at(static_cast<std::size_t>(1 - rank % 2)), MPI_STATUS_IGNORE);
  // Those that sit one out must still count it.
  MPI_Comm lonely = split(rank == 0 ? 0 : MPI_UNDEFINED, 0);
  if (rank == 0) {
    MPI_Comm_free(&lonely);
  }
  made["split"] = split(rank % 2, -rank);
  MPI_Comm_dup(made["split"], &made["dup of a split"]);
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made["split_type"]);
  MPI_Comm_create(world, group, &made["create"]);
  MPI_Comm_create_group(world, group, 3, &made["create_group"]);
  MPI_Comm_create_group(world, group, 3, &made["second create_group"]);
  MPI_Cart_create(world, 2, sides.data(), first_only.data(), 1, &made["cart_create"]);
  MPI_Cart_sub(made["cart_create"], first_only.data(), &made["cart_sub"]);
  MPI_Graph_create(world, size_of(), no_edges.data(), &one, 0, &made["graph_create"]);
  MPI_Dist_graph_create(world, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, &made["dist_graph"]);
  MPI_Dist_graph_create_adjacent(world, 1, &before, &one, 1, &next, &one, MPI_INFO_NULL, 0,
                                 &made["dist_graph_adjacent"]);
  MPI_Comm bridge{};
  const int other_leader = (size_of() - 1) % 2 == rank % 2 ? size_of() - 2 : size_of() - 1;
  MPI_Intercomm_create(made["split"], 0, world, other_leader, 5, &bridge);
  MPI_Intercomm_merge(bridge, rank % 2, &made["merge"]);
  MPI_Comm_free(&bridge);
  MPI_Group_free(&group);

  MPI_Comm unseen = made["unseen"] = split_unseen();
  MPI_Comm_split(unseen, 0, 0, &made["split of an unseen one"]);
  perform({Collective::bcast, 2, 0, unseen});
  expect_passed(1);
  require(!was_served(), "ranks met in the first Bcast of an unseen communicator");
  perform({Collective::allreduce, 2, 0, unseen});
  require(was_served(), "the first sum on an unseen communicator was passed on");

  // The root goes through them backwards, which short messages allow.
  std::vector<MPI_Comm> whole;
  for (const auto& [name, comm] : made) {
    int likeness = MPI_UNEQUAL;
    if (MPI_Comm_compare(comm, world, &likeness); likeness == MPI_CONGRUENT) {
      whole.push_back(comm);
    }
  }
  for (std::size_t nth = 0; nth < whole.size(); ++nth) {
    const std::size_t which = rank == 0 ? whole.size() - 1 - nth : nth;
    perform({Collective::bcast, 1, which * static_cast<unsigned>(size_of()), whole[which]});
  }
  for (auto& [name, comm] : made) {
    expect_all_served(comm, name.c_str());
    MPI_Comm_free(&comm);
  }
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
  expect_passed(3);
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
  expect_passed(8);
  perform_each(2, 1, comm);
  MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace suite
