#include "mpi/membership.hpp"

#include <algorithm>

namespace tutti::mpi {
namespace {

constexpr std::size_t remembered_memberships = 32;

std::shared_ptr<const Layout> layout_of(const Job& job, const std::vector<int>& ranks) {
  std::vector<Place> places;
  places.reserve(ranks.size());
  for (const int rank : ranks) {
    places.push_back(job.agreed().places[static_cast<std::size_t>(rank)]);
  }
  return std::make_shared<const Layout>(places, job.agreed().grid);
}

/// MPI_UNDEFINED stands for a stranger.
std::vector<int> job_ranks_of(MPI_Comm comm, const Job& job) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  if (static_cast<std::size_t>(size) > job.ranks().size()) {
    return {MPI_UNDEFINED};
  }
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  PMPI_Comm_group(comm, &group);
  PMPI_Comm_group(job.private_comm(), &world);
  std::vector<int> ranks(static_cast<std::size_t>(size), MPI_UNDEFINED);
  PMPI_Group_translate_ranks(group, size, job.ranks().data(), world, ranks.data());
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);
  return ranks;
}

}  // namespace

Membership::Membership(Job& job, std::vector<int> ranks)
    : job_(job),
      ranks_(std::move(ranks)),
      own_index_(static_cast<int>(std::ranges::find(ranks_, job.own_rank()) - ranks_.begin())),
      layout_(layout_of(job, ranks_)) {}

std::shared_ptr<Planner> Membership::usual_planner(const Connection& connection) {
  const std::lock_guard lock{mutex_};
  std::shared_ptr<Planner>& planner = planners_[connection];
  if (!planner) {
    planner = new_planner(connection, job_.settings().forced);
  }
  return planner;
}

std::shared_ptr<Planner> Membership::new_planner(const Connection& connection,
                                                 const Forced& forced) const {
  return std::make_shared<Planner>(job_, layout_, ranks_, own_index_, connection, forced);
}

Memberships::Memberships(Job& job)
    : job_(job), world_(std::make_shared<Membership>(job, job.ranks())) {}

std::shared_ptr<Membership> Memberships::of(MPI_Comm comm) {
  int likeness = MPI_UNEQUAL;
  PMPI_Comm_compare(comm, job_.private_comm(), &likeness);
  if (likeness == MPI_CONGRUENT) {
    return world_;
  }
  std::vector<int> ranks = job_ranks_of(comm, job_);
  if (std::ranges::find(ranks, MPI_UNDEFINED) != ranks.end()) {
    return nullptr;
  }
  const std::lock_guard lock{mutex_};
  const auto known = std::ranges::find(recent_, ranks, &Membership::ranks);
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
  } else {
    recent_.push_front(std::make_shared<Membership>(job_, std::move(ranks)));
    recent_.resize(std::min(recent_.size(), remembered_memberships));
  }
  return recent_.front();
}

}  // namespace tutti::mpi
