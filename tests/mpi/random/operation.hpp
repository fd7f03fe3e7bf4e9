// Anything that has a request: Tutti's, or one of the native MPI's.
#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "dice.hpp"

namespace suite {

class Operation {
 public:
  enum class Kind : std::uint8_t { collective, file_access, other };

  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() {
    if (request != MPI_REQUEST_NULL) {
      MPI_Request_free(&request);
    }
  }

  /// Writes new inputs before each start of a persistent operation.
  virtual void refill() {}
  /// Once it is complete. The status is null if the program ignored it.
  virtual void check(const MPI_Status* /*status*/) {}

  MPI_Request request = MPI_REQUEST_NULL;
  Kind kind = Kind::other;
  bool is_persistent = false;
  bool is_served = false;  ///< By Tutti.
};

using Operations = std::vector<std::unique_ptr<Operation>>;

/// Starts persistent operations, in an order and by functions that `own` picks.
void start_all(const Operations& operations, Dice own);

/// Completes and checks all, by a function that `own` picks. Each call of that is given the first
/// operation that is not yet complete.
void complete_all(const Operations& operations, Dice own);

}  // namespace suite
