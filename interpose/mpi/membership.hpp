#pragma once

#include <mpi.h>

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "mpi/planner.hpp"

namespace tutti::mpi {

/// A list of the job's ranks, shared by all communicators that consist of it.
class Membership {
 public:
  Membership(Job& job, std::vector<int> ranks);

  [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }
  [[nodiscard]] int own_index() const { return own_index_; }
  [[nodiscard]] const Layout& layout() const { return *layout_; }

  /// For communicators on which only TUTTI_ALGORITHM forces anything.
  std::shared_ptr<Planner> usual_planner(const Connection& connection);
  [[nodiscard]] std::shared_ptr<Planner> new_planner(const Connection& connection,
                                                     const Forced& forced) const;

 private:
  Job& job_;
  std::vector<int> ranks_;
  int own_index_;
  std::shared_ptr<const Layout> layout_;
  std::mutex mutex_;
  std::map<Connection, std::shared_ptr<Planner>> planners_;
};

/// The memberships that were used last.
class Memberships {
 public:
  explicit Memberships(Job& job);

  /// Null if a member of the intracommunicator is not of this job. It does not communicate.
  std::shared_ptr<Membership> of(MPI_Comm comm);

 private:
  Job& job_;
  std::shared_ptr<Membership> world_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Membership>> recent_;
};

}  // namespace tutti::mpi
