#include "mpi/registry.hpp"

namespace tutti::mpi {
namespace {

/// The program's delete callbacks may use a communicator after ours has run, when a look at its
/// attributes crashes MPICH. Its name says so, and does not pass to the handle's next owner.
constexpr std::string_view dying_name = "tutti: being freed";

bool is_dying(MPI_Comm comm) {
  std::array<char, 2 * MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  return PMPI_Comm_get_name(comm, name.data(), &length) == MPI_SUCCESS && name.data() == dying_name;
}

}  // namespace

Registry::Registry(Job& job) : job_(job), memberships_(job) {
  require_success(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &key_, this),
                  "MPI_Comm_create_keyval");
  // It gets no attribute: programs still use it while Finalize is deleting those.
  self_ = &enter(MPI_COMM_SELF, Collective::barrier);
}

Communicator* Registry::find(MPI_Comm comm, Collective collective, std::string_view& reason) {
  if (comm == MPI_COMM_NULL || comm == MPI_Comm{}) {
    reason = "invalid arguments";
    return nullptr;
  }
  if (is_dying(comm)) {
    reason = "the communicator is being freed";
    return nullptr;
  }
  Entry* entry = self_;
  int is_known = 1;
  if (comm != MPI_COMM_SELF &&
      PMPI_Comm_get_attr(comm, key_, static_cast<void*>(&entry), &is_known) != MPI_SUCCESS) {
    reason = "invalid arguments";
    return nullptr;
  }
  if (is_known == 0) {
    drop(comm);  // What the handle's last owner may have left.
    entry = &enter(comm, collective);
    require_success(PMPI_Comm_set_attr(comm, key_, entry), "MPI_Comm_set_attr");
  }
  const bool is_lasting = comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF;
  if (entry->view && entry->lookups++ == (is_lasting ? 0 : lookups_before_shortcut)) {
    add_shortcut(comm, *entry->view);
  }
  reason = entry->reason;
  return entry->view.get();
}

Registry::Entry& Registry::enter(MPI_Comm comm, Collective collective) {
  Entry entry;
  int is_inter = 0;
  PMPI_Comm_test_inter(comm, &is_inter);
  if (is_inter != 0) {
    entry.reason = "an intercommunicator";
  } else if (std::shared_ptr<Membership> membership = memberships_.of(comm)) {
    entry.view = std::make_unique<Communicator>(job_, comm, std::move(membership), collective);
    if (!entry.view->is_connected()) {
      entry.view.reset();
      entry.reason = "too many communicators are alive";
    }
  } else {
    entry.reason = "the communicator has members from another job";
  }

  const std::lock_guard lock{mutex_};
  return entries_[comm] = std::move(entry);
}

void Registry::add_shortcut(MPI_Comm comm, Communicator& view) {
  const std::lock_guard lock{mutex_};
  if (Shortcut& shortcut = shortcuts_[shortcut_index(comm)]; shortcut.view == nullptr) {
    shortcut.view = &view;
    shortcut.comm.store(comm, std::memory_order_release);
  }
}

void Registry::drop(MPI_Comm comm) {
  const std::lock_guard lock{mutex_};
  const auto dropped = entries_.extract(comm);
  if (Communicator* view = dropped ? dropped.mapped().view.get() : nullptr) {
    served_by_freed_ += view->served.value();
    passed_by_freed_ += view->passed.value();
    if (Shortcut& shortcut = shortcuts_[shortcut_index(comm)]; shortcut.view == view) {
      shortcut.comm.store(MPI_COMM_NULL, std::memory_order_relaxed);
      shortcut.view = nullptr;
    }
  }
}

int Registry::on_free(MPI_Comm comm, int /*key*/, void* /*entry*/, void* registry) noexcept {
  static_cast<Registry*>(registry)->drop(comm);
  if (comm != MPI_COMM_WORLD) {
    PMPI_Comm_set_name(comm, dying_name.data());
  }
  return MPI_SUCCESS;
}

std::uint64_t Registry::total(CallCounter Communicator::*counter) {
  const std::lock_guard lock{mutex_};
  std::uint64_t sum = counter == &Communicator::served ? served_by_freed_ : passed_by_freed_;
  for (const auto& [comm, entry] : entries_) {
    sum += entry.view ? (*entry.view.*counter).value() : 0;
  }
  return sum;
}

}  // namespace tutti::mpi
