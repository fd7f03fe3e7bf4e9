// TUTTI_VERIFY. The checks are collective, and end the job with a message if they fail.
#pragma once

#include "mpi/communicator.hpp"

namespace tutti::mpi {

/// Compares the ranks' calls. Making one waits for nobody.
class ArgumentCheck {
 public:
  /// A call in words, as far as it must be the same on all ranks.
  struct Statement {
    using Text = std::array<char, 48>;

    Text collective{};
    Text validity{};
    Text root{};
    Text op{};
    Text size{};
  };

  /// `bound` is null where the arguments are for the native MPI to judge.
  ArgumentCheck(Communicator& communicator, Collective collective, CallForm form,
                const BoundCall* bound);
  ArgumentCheck(const ArgumentCheck&) = delete;
  ArgumentCheck& operator=(const ArgumentCheck&) = delete;

  /// True once the calls have been found to agree.
  bool has_passed();
  void wait();
  /// Such as "MPI_Iallreduce".
  [[nodiscard]] const char* function() const { return own_.collective.data(); }

 private:
  void list_blocks(const Call& call);
  void compare(Statement::Text Statement::*field, std::string_view what) const;

  Engine& engine_;
  const Reach& reach_;
  Statement own_;
  std::vector<Statement> statements_;
  MPI_Request gathering_ = MPI_REQUEST_NULL;
  // In the v-forms, each block's two ends must agree on its size. These are by rank.
  std::vector<std::uint64_t> sent_bytes_;
  std::vector<std::uint64_t> room_bytes_;
  std::vector<std::uint64_t> arriving_bytes_;
  MPI_Request trading_ = MPI_REQUEST_NULL;
};

/// Runs a blocking call, and compares the result with the native MPI's for the same input.
Team::Result run_and_verify(Communicator& communicator, const BoundCall& bound,
                            NativeCall call_native);

/// Both checks for a call in flight, whose start must not wait. So the native MPI works on the
/// program's buffers and Tutti on copies, at once. Tutti's result is then put in place.
class FlightCheck {
 public:
  FlightCheck(Communicator& communicator, Collective collective, CallForm form,
              const BoundCall* bound);
  ~FlightCheck();

  /// For a call that Tutti serves, once it has been counted. False if the native MPI's result is no
  /// reference; otherwise the caller makes the call there too.
  bool move_to_copies(BoundCall& bound);
  /// Before each start.
  void start();
  /// Whether the check's own messages have all come.
  bool is_ready();
  /// Once it is, and both calls are over.
  void judge();
  /// The arguments' check is still open if the call was never started.
  void close() { arguments_.wait(); }

 private:
  struct Copies;

  Communicator& communicator_;
  ArgumentCheck arguments_;
  CallForm form_;
  std::unique_ptr<Copies> copies_;
};

}  // namespace tutti::mpi
