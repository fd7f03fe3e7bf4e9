#pragma once

#include <mpi.h>

#include <optional>
#include <utility>

namespace tutti::mpi {

/// While it lives, this thread is duplicating a communicator; or none, if that is MPI_COMM_NULL.
///
/// An attribute's copy callback alone does not show that. Open MPI also runs it in
/// MPI_Comm_create_group, on some of the ranks, for a communicator with other members.
class Duplication {
 public:
  explicit Duplication(MPI_Comm original) : outer_(std::exchange(original_, original)) {}
  Duplication(const Duplication&) = delete;
  Duplication& operator=(const Duplication&) = delete;
  ~Duplication() { original_ = outer_; }

  static bool is_under_way(MPI_Comm original) { return original_ == original; }

 private:
  static inline thread_local std::optional<MPI_Comm> original_;
  std::optional<MPI_Comm> outer_;  ///< A program's own callback may make communicators.
};

}  // namespace tutti::mpi
