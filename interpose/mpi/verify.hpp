// TUTTI_VERIFY. The checks are collective, and end the job with a message if they fail.
#pragma once

#include "mpi/communicator.hpp"
#include "mpi/escort.hpp"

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

  /// `planned` is null where the arguments are for the native MPI to judge.
  ArgumentCheck(const Communicator& view, Collective collective, CallForm form,
                const PlannedCall* planned);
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

/// The same for a blocking call.
void verify_arguments(Communicator& view, const Arguments& arguments, const PlannedCall* planned);

/// Runs a blocking call, and compares the result with the native MPI's for the same input.
Outcome run_and_verify(Communicator& view, const PlannedCall& planned, PassOn pass_on);

/// Both checks for a call in flight, whose start must not wait. So the native MPI works on the
/// program's buffers and Tutti on copies, at once. Tutti's result is then put in place.
class FlightCheck final : public Escort {
 public:
  FlightCheck(const Communicator& view, Collective collective, CallForm form,
              const PlannedCall* planned);
  ~FlightCheck() override;

  /// For a call that Tutti serves: what it is to run. `pass_on` gives `*request`.
  const PlannedCall& serve(Team& team, const PlannedCall& planned, PassOn pass_on,
                           MPI_Request* request);

  void start(bool is_wire_native) override;
  bool is_over(bool has_landed) override;
  /// The arguments' check is still open if the call was never started.
  void close() override { arguments_.wait(); }

 private:
  struct Copies;

  ArgumentCheck arguments_;
  CallForm form_;
  bool may_call_native_;
  bool is_over_ = true;
  std::unique_ptr<Copies> copies_;
};

}  // namespace tutti::mpi
