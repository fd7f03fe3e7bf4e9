#pragma once

#include <vector>

#include "harness/workload.hpp"

namespace tutti::bench {

/// Messages between the first rank and the last, with a `Workload`'s functions. The first sends
/// `window` messages at once, and the last replies with one: as long if there was one, else empty.
class PointToPoint {
 public:
  PointToPoint(const Case& shape, int window, MPI_Comm comm);

  void rotate_root() {}
  void refresh();
  void call(Side side);
  void spoil() const { incoming_.spoil(); }
  [[nodiscard]] bool is_right() const;

  /// Of full length, in one call.
  [[nodiscard]] int message_count() const { return is_ping_pong() ? 2 : window_; }

 private:
  [[nodiscard]] bool is_ping_pong() const { return window_ == 1; }

  MPI_Comm comm_;
  MPI_Datatype type_;
  int rank_;
  int last_;
  int window_;
  Values values_;
  int count_;
  Buffer outgoing_;
  Buffer incoming_;
  std::vector<MPI_Request> requests_;
};

}  // namespace tutti::bench
