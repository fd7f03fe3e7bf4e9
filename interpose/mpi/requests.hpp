#pragma once

#include <mpi.h>

#include <deque>
#include <mutex>

#include "mpi/request_handle.hpp"
#include "runtime/engine/progress_thread.hpp"

namespace tutti::mpi {

/// The process's non-blocking and persistent calls: their handles, and what keeps them moving while
/// the program is elsewhere.
///
/// A handle is a generalized request that is never completed. So it is unlike any other request,
/// Fortran can convert it, and it serves call after call with no word to the native MPI, which
/// never has to complete it: completion.hpp has every function that takes a request.
class Requests {
 public:
  explicit Requests(Context& context);
  /// Within Finalize, before and after the context's own end.
  void stop();
  void end();
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// Whether the program holds any of Tutti's handles.
  [[nodiscard]] static bool are_in_use() { return are_in_use_.load(std::memory_order_acquire); }

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const MPI_Status& empty_status() const { return empty_status_; }

  /// Null for a handle of the native MPI's own. It takes no lock.
  [[nodiscard]] RequestHandle* find(MPI_Request handle) const {
    const Index& index = *index_.load(std::memory_order_acquire);
    for (std::size_t place = place_of(handle);; ++place) {
      const Bucket& bucket = index[place & (index.size() - 1)];
      RequestHandle* request = bucket.request.load(std::memory_order_acquire);
      if (request == nullptr || bucket.handle == handle) {
        return request;
      }
    }
  }

  RequestHandle& take();
  void start(RequestHandle& request);
  /// It may still be active, as after MPI_Request_free.
  void give_back(RequestHandle& request);

 private:
  struct Bucket {
    std::atomic<RequestHandle*> request = nullptr;
    MPI_Request handle = MPI_REQUEST_NULL;
  };
  using Index = std::vector<Bucket>;

  static std::size_t place_of(MPI_Request handle) {
    return std::hash<MPI_Request>{}(handle)*0x9e3779b97f4a7c15 >> 32;
  }
  static void enter(Index& index, RequestHandle& request);
  RequestHandle& take_another();
  /// Under the lock.
  void count_taken(int change) {
    are_in_use_.store((taken_ += change) != 0, std::memory_order_release);
  }
  void hook_in();
  void free_handles_if_unused();

  static inline std::atomic<bool> are_in_use_ = false;

  Context& context_;
  bool is_threaded_;
  bool has_spare_processor_;
  bool has_ended_ = false;
  std::once_flag hooking_;
  MPI_Status empty_status_{};
  ProgressThread thread_;

  std::mutex mutex_;
  int taken_ = 0;
  std::deque<RequestHandle> all_;
  std::vector<RequestHandle*> spare_;
  std::deque<RequestHandle*> abandoned_;  ///< Freed while active.
  /// Each is at most a quarter full. Another thread may still be reading an older one.
  std::deque<Index> indexes_;
  std::atomic<Index*> index_;
};

}  // namespace tutti::mpi
