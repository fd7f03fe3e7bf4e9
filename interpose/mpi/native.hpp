// The native MPI, behind the interfaces that the runtime knows it by.
#pragma once

#include <mpi.h>

#include <mutex>

#include "mpi/handles.hpp"
#include "report/profile.hpp"
#include "runtime/native_mpi.hpp"

namespace tutti::mpi {

/// Throws if a PMPI call that must not fail did, as it can under MPI_ERRORS_RETURN.
void require_success(int code, const char* function);

/// Calls the communicator's error handler, and returns the code if that does.
int raise_error(MPI_Comm comm, int code);

[[noreturn]] void abort_job(std::string_view message) noexcept;

/// No exception crosses the C boundary, and after a failure in mid-collective no rank can go on.
[[noreturn]] void abort_after(const char* doing, const std::exception& error) noexcept;

template <typename Action>
[[gnu::always_inline]] inline auto or_abort(const char* doing, Action action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    abort_after(doing, error);
  }
}

/// Whether the request has completed.
bool test(MPI_Request& request);

/// The job, through a private duplicate of MPI_COMM_WORLD.
class Job final : public NativeMpi {
 public:
  /// Collective, as are `merge` and `close`.
  Job();
  /// All ranks' profiles, on rank 0.
  Profile merge(Profile own);
  void close();

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] std::span<const int> members() const override { return ranks_; }
  [[nodiscard]] int own_index() const override { return own_rank_; }
  void all_gather(const void* own, void* all, std::size_t bytes,
                  const std::function<void()>& while_waiting) override;
  void drive() override;
  Handles& handles() override { return handles_; }
  [[nodiscard]] std::string_view collectives_in_network() const override;
  std::string broadcast(std::string text) override;
  std::vector<std::string> gather(const std::string& text) override;
  void barrier(const std::function<void()>& while_waiting) override;
  std::unique_ptr<Transport> open_transport(std::uint64_t job_key) override;
  [[noreturn]] void abort(std::string_view message) override { abort_job(message); }
  std::string name_of_team(std::uint64_t team) override {
    return team_namer ? team_namer(team) : "";
  }

  std::function<std::string(std::uint64_t)> team_namer;
  /// The engine gives up the processor itself after each `drive`, so the native MPI should not.
  bool does_engine_yield = false;

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  std::vector<int> ranks_;
  int own_rank_ = 0;
  std::mutex driving_;
  MPI_Request standing_receive_ = MPI_REQUEST_NULL;
  NativeHandles handles_;
};

}  // namespace tutti::mpi
