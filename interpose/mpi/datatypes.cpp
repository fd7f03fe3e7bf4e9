#include "datatypes.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "type_description.hpp"

namespace tutti::mpi {
namespace {

/// Every type seen so far that is still alive. No MPI call is made under its lock, because the
/// host may hold a lock of its own while it runs `forget`.
struct KnownTypes {
  std::mutex mutex;
  std::unordered_map<MPI_Datatype, KnownType> types;
};

/// Never destroyed: a program may free its types in an exit handler.
KnownTypes& known_types() {
  static auto* const instance = new KnownTypes;
  return *instance;
}

constinit std::atomic<std::uint64_t> generation{0};
constinit std::atomic<bool> is_started{false};
MPI_Comm quiet_comm;
int keyval = MPI_KEYVAL_INVALID;

int copy_nothing(MPI_Datatype, int, void*, void*, void*, int* is_copied) {
  *is_copied = 0;
  return MPI_SUCCESS;
}

int forget(MPI_Datatype type, int, void*, void*) {
  const std::lock_guard lock{known_types().mutex};
  known_types().types.erase(type);
  ++generation;
  return MPI_SUCCESS;
}

bool is_committed(MPI_Datatype type) {
  // A host that was told not to check arguments would crash on these two.
  if (type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) {
    return false;
  }
  // The cheapest call that looks.
  const char nothing = 0;
  return PMPI_Send(&nothing, 1, type, MPI_PROC_NULL, 0, quiet_comm) == MPI_SUCCESS;
}

const KnownType* recall(MPI_Datatype type) {
  const std::lock_guard lock{known_types().mutex};
  const auto entry = known_types().types.find(type);
  return entry == known_types().types.end() ? nullptr : &entry->second;
}

const KnownType* remember(MPI_Datatype type, const KnownType& described) {
  std::unique_lock lock{known_types().mutex};
  const auto [place, is_new] = known_types().types.try_emplace(type, described);
  const PredefinedTypes::Entry& entry = *place;
  lock.unlock();
  if (is_new && entry.second.is_predefined) {
    predefined_types.add(entry);
  } else if (is_new) {
    PMPI_Type_set_attr(type, keyval, nullptr);
  }
  return &entry.second;
}

}  // namespace

void start_datatypes() {
  PMPI_Comm_dup(MPI_COMM_SELF, &quiet_comm);
  PMPI_Comm_set_errhandler(quiet_comm, MPI_ERRORS_RETURN);
  PMPI_Type_create_keyval(copy_nothing, forget, &keyval, nullptr);
  is_started = true;
  // The commonest are known from the start, so that they are never staged.
  for (MPI_Datatype type : {MPI_BYTE, MPI_CHAR, MPI_INT, MPI_LONG, MPI_FLOAT, MPI_DOUBLE}) {
    find_datatype(type);
  }
}

void stop_datatypes() {
  if (is_started.exchange(false)) {
    PMPI_Type_free_keyval(&keyval);
    PMPI_Comm_free(&quiet_comm);
  }
}

MPI_Comm quiet_self() { return quiet_comm; }

[[gnu::noinline]] const KnownType* find_datatype(MPI_Datatype type) {
  if (const KnownType* found = predefined_types.find(type)) {
    return found;
  }
  if (const KnownType* found = recall(type)) {
    return found;
  }
  return is_started && is_committed(type) ? remember(type, describe(type)) : nullptr;
}

bool is_new_and_valid(MPI_Datatype type) {
  return !is_known_predefined(type) && recall(type) == nullptr && is_committed(type);
}

std::uint64_t datatype_generation() { return generation.load(std::memory_order_acquire); }

}  // namespace tutti::mpi
