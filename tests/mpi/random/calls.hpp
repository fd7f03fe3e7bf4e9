// Random collective calls.
#pragma once

#include "../call.hpp"
#include "operation.hpp"

namespace suite {

bool has_topology(MPI_Comm comm);

/// Any collective in any form, with fewer than 2 ^ `count_bits` items in a block.
Call any_call(Dice dice, MPI_Comm comm, std::size_t count_bits);

/// Any algorithm with any parameters, as `force` takes them.
std::string any_choice(Dice dice, Collective collective);

/// The call is over, in flight or ready to start, as its form says.
class CollectiveOperation final : public Operation {
 public:
  explicit CollectiveOperation(const Call& call);

  /// Makes a call that is not persistent once more, with the same arguments and new inputs.
  void repeat();
  void refill() override { pending_.refill(); }
  void check(const MPI_Status* status) override;

 private:
  void take_request();

  Pending pending_;
  bool may_be_passed_;
};

}  // namespace suite
