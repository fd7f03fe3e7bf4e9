#include "mpi/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "mpi/duplication.hpp"

namespace tutti::mpi {
namespace {

/// The program's delete callbacks may use a communicator after ours has run, when a look at its
/// attributes crashes MPICH. Its name says so, and does not pass to the handle's next owner.
constexpr std::string_view dying_name = "tutti: being freed";

/// A communicator may first be seen inside MPI_Comm_free, and an attribute that is set that late is
/// never deleted. Its place in the index would pass to the handle's next owner, so it gets one only
/// once it has outlived any such clean-up.
constexpr std::uint64_t lookups_in_any_clean_up = 100;

/// Empty if it has none.
auto name_given_to(MPI_Comm comm) {
  std::array<char, 2 * MPI_MAX_OBJECT_NAME> name;
  if (int length = 0; PMPI_Comm_get_name(comm, name.data(), &length) != MPI_SUCCESS) {
    name[0] = '\0';
  }
  return name;
}

bool is_dying(MPI_Comm comm) { return name_given_to(comm).data() == dying_name; }

/// MPI_UNDEFINED stands for a stranger.
std::vector<int> job_ranks_of(MPI_Comm comm, const Job& job) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  if (static_cast<std::size_t>(size) > job.members().size()) {
    return {MPI_UNDEFINED};
  }
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  PMPI_Comm_group(comm, &group);
  PMPI_Comm_group(job.comm(), &world);
  std::vector<int> ranks(static_cast<std::size_t>(size), MPI_UNDEFINED);
  PMPI_Group_translate_ranks(group, size, job.members().data(), world, ranks.data());
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);
  return ranks;
}

}  // namespace

Registry::Registry(Context& context, Job& job) : context_(context), job_(job) {
  std::ranges::for_each(index_, [this](auto& place) { place = &nothing_; });
  require_success(PMPI_Comm_create_keyval(on_dup, on_free, &key_, this), "MPI_Comm_create_keyval");
  Entry& world = attach(MPI_COMM_WORLD, context.agreed().job_key | 1);
  world.reach = Team::reach_of(context, {job.members().begin(), job.members().end()});
  add_to_index(MPI_COMM_WORLD, world);
}

Registry::Entry& Registry::new_entry(std::uint64_t id) {
  const std::lock_guard lock{mutex_};
  if (spare_entries_.empty()) {
    spare_entries_.push_back(&entries_.emplace_back());
  }
  Entry& entry = *spare_entries_.back();
  spare_entries_.pop_back();
  entry.id = id;
  entry.reason = {};
  entry.children = entry.lookups_before_index = 0;
  return entry;
}

Registry::Entry* Registry::entry_of(MPI_Comm comm) {
  // It gets no attribute: programs still use it while Finalize is deleting those.
  if (comm == MPI_COMM_SELF) {
    return &self_;
  }
  Entry* entry = nullptr;
  int is_known = 0;
  PMPI_Comm_get_attr(comm, key_, static_cast<void*>(&entry), &is_known);
  return is_known != 0 ? entry : nullptr;
}

Registry::Entry& Registry::attach(MPI_Comm comm, std::uint64_t id) {
  Entry& entry = new_entry(id);
  require_success(PMPI_Comm_set_attr(comm, key_, &entry), "MPI_Comm_set_attr");
  return entry;
}

void Registry::enter(MPI_Comm parent, MPI_Comm made) {
  const bool has_parent = parent != MPI_COMM_NULL && parent != MPI_COMM_SELF;
  Entry* above = has_parent ? indexed(parent) : nullptr;
  above = has_parent && above == nullptr && !is_dying(parent) ? entry_of(parent) : above;
  const std::uint64_t id = above != nullptr ? above->next_child_id() : 0;
  if (made == MPI_COMM_NULL) {
    return;
  }
  // Some constructors make a duplicate.
  Entry* entry = entry_of(made);
  if (entry == nullptr) {
    entry = &attach(made, id);
    if (id == 0 && find_members(made, *entry)) {
      agree_on_id(made, *entry);
    }
  }
  add_to_index(made, *entry);
}

std::string Registry::name_of_team(std::uint64_t team) {
  std::unique_lock lock{mutex_};
  const auto entry = std::ranges::find_if(entries_, [team](const Entry& any) {
    return any.communicator && any.communicator->team().channel().number.team == team;
  });
  if (entry == entries_.end()) {
    return {};
  }
  const std::shared_ptr<Communicator> communicator = entry->communicator;
  lock.unlock();
  if (const std::string name = name_given_to(communicator->comm()).data(); !name.empty()) {
    return printable(name);
  }
  const Reach& reach = communicator->team().reach();
  return fmt::format("an unnamed communicator of {} ranks, which starts at rank {}", reach.size(),
                     reach.job_rank(0));
}

void Registry::add_to_index(MPI_Comm comm, Entry& entry) {
  entry.comm.store(comm, std::memory_order_release);
  index_[place_in_index(comm)].store(&entry, std::memory_order_release);
}

bool Registry::find_members(MPI_Comm comm, Entry& entry) {
  if (entry.reach || !entry.reason.empty()) {
    return entry.reason.empty();
  }
  int is_inter = 0;
  PMPI_Comm_test_inter(comm, &is_inter);
  if (is_inter != 0) {
    entry.reason = "an intercommunicator";
    return false;
  }
  std::vector<int> ranks = job_ranks_of(comm, job_);
  if (std::ranges::find(ranks, MPI_UNDEFINED) != ranks.end()) {
    entry.reason = "the communicator has members from another job";
    return false;
  }
  entry.reach = Team::reach_of(context_, std::move(ranks));
  return true;
}

void Registry::agree_on_id(MPI_Comm comm, Entry& entry) {
  const std::uint64_t own_line =
      Team::child_id(~context_.agreed().job_key, static_cast<std::uint64_t>(job_.own_index()));
  entry.id = Team::child_id(own_line, ++ids_given_);
  if (entry.reach->size() > 1) {
    require_success(PMPI_Bcast(&entry.id, 1, MPI_UINT64_T, 0, comm), "MPI_Bcast");
  }
}

Communicator* Registry::look_up(MPI_Comm comm, bool may_wait, std::string_view& reason) {
  if (comm == MPI_COMM_NULL || comm == MPI_Comm{}) {
    reason = "invalid arguments";
    return nullptr;
  }
  Entry* entry = indexed(comm);
  if (entry == nullptr && is_dying(comm)) {
    reason = "the communicator is being freed";
    return nullptr;
  }
  entry = entry != nullptr ? entry : entry_of(comm);
  if (entry == nullptr) {
    entry = &attach(comm, {});
    entry->lookups_before_index = lookups_in_any_clean_up;
  }
  if (!find_members(comm, *entry)) {
    reason = entry->reason;
    return nullptr;
  }
  if (entry->id == 0 && !may_wait && entry->reach->size() > 1) {
    reason = "the communicator's making was not seen, and its ranks have not met in a call since";
    return nullptr;
  }
  if (entry->id == 0) {
    agree_on_id(comm, *entry);
  }
  if (!entry->communicator) {
    entry->communicator = std::make_shared<Communicator>(context_, comm, entry->reach, entry->id);
  }
  if (entry->lookups_before_index > 0) {
    --entry->lookups_before_index;
  } else {
    add_to_index(comm, *entry);
  }
  return entry->communicator.get();
}

int Registry::on_dup(MPI_Comm comm, int /*key*/, void* registry, void* parent, void* child,
                     int* is_copied) noexcept {
  if (!Duplication::is_under_way(comm)) {
    *is_copied = 0;
    return MPI_SUCCESS;
  }
  return or_abort("MPI_Comm_dup", [&] {
    Entry& original = *static_cast<Entry*>(parent);
    Entry& copy = static_cast<Registry*>(registry)->new_entry(original.next_child_id());
    copy.reach = original.reach;
    *static_cast<Entry**>(child) = &copy;
    *is_copied = 1;
    return MPI_SUCCESS;
  });
}

int Registry::on_free(MPI_Comm comm, int /*key*/, void* entry, void* registry) noexcept {
  Entry& dropped = *static_cast<Entry*>(entry);
  dropped.comm.store(MPI_COMM_NULL, std::memory_order_relaxed);
  if (const std::shared_ptr<Communicator> communicator = std::move(dropped.communicator)) {
    communicator->forget_handle();
  }
  dropped.reach.reset();
  if (comm != MPI_COMM_WORLD) {
    PMPI_Comm_set_name(comm, dying_name.data());
  }
  return or_abort("MPI_Comm_free", [&] {
    Registry& self = *static_cast<Registry*>(registry);
    const std::lock_guard lock{self.mutex_};
    self.spare_entries_.push_back(&dropped);
    return MPI_SUCCESS;
  });
}

}  // namespace tutti::mpi
