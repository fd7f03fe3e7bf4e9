#include "backend/registry.hpp"

namespace tutti::mpi {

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
  Entry* entry = self_;
  int is_known = 1;
  if (comm != MPI_COMM_SELF &&
      PMPI_Comm_get_attr(comm, key_, static_cast<void*>(&entry), &is_known) != MPI_SUCCESS) {
    reason = "invalid arguments";
    return nullptr;
  }
  if (is_known == 0) {
    entry = &enter(comm, collective);
    require_success(PMPI_Comm_set_attr(comm, key_, entry), "MPI_Comm_set_attr");
  }
  reason = entry->reason;
  return entry->view.get();
}

Registry::Entry& Registry::enter(MPI_Comm comm, Collective collective) {
  Entry entry{comm};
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
  Entry& entered = entries_.emplace_front(std::move(entry));
  entered.position = entries_.begin();
  if (Shortcut& shortcut = shortcuts_[shortcut_index(comm)];
      entered.view && shortcut.view == nullptr) {
    shortcut.view = entered.view.get();
    shortcut.comm.store(comm, std::memory_order_release);
  }
  return entered;
}

int Registry::on_free(MPI_Comm /*comm*/, int /*key*/, void* entry, void* registry) noexcept {
  auto& self = *static_cast<Registry*>(registry);
  const auto& freed = *static_cast<Entry*>(entry);
  const std::lock_guard lock{self.mutex_};
  if (freed.view) {
    self.served_by_freed_ += freed.view->served.value();
    self.passed_by_freed_ += freed.view->passed.value();
    if (Shortcut& shortcut = self.shortcuts_[shortcut_index(freed.comm)];
        shortcut.view == freed.view.get()) {
      shortcut.comm.store(MPI_COMM_NULL, std::memory_order_relaxed);
      shortcut.view = nullptr;
    }
  }
  self.entries_.erase(freed.position);
  return MPI_SUCCESS;
}

std::uint64_t Registry::total(CallCounter Communicator::*counter) {
  const std::lock_guard lock{mutex_};
  std::uint64_t sum = counter == &Communicator::served ? served_by_freed_ : passed_by_freed_;
  for (const Entry& entry : entries_) {
    sum += entry.view ? (*entry.view.*counter).value() : 0;
  }
  return sum;
}

}  // namespace tutti::mpi
