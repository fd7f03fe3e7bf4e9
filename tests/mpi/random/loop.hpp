// A few calls made over and over. Only such loops reach Tutti's caches, slots and races.
#pragma once

#include "calls.hpp"

namespace suite {

class Loop {
 public:
  Loop(Dice dice, MPI_Comm comm, bool has_long_calls);

  /// The same on all communicators.
  [[nodiscard]] std::size_t calls_in_body() const { return body_.size(); }
  void run_body();

 private:
  struct Statement {
    Call call;
    /// Whether its lengths or types change each time, which some ranks' caches notice.
    bool varies = false;
    /// Whether what is in flight is completed after it.
    bool completes = true;
    std::unique_ptr<Operation> last;
  };

  void run(Statement& statement);
  void complete();

  Dice own_;
  std::vector<Statement> body_;
  Operations in_flight_;
  std::vector<Statement*> lenders_;  ///< Of each in `in_flight_`.
};

}  // namespace suite
