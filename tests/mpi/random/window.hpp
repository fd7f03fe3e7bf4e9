// One-sided calls on the next rank, which may meanwhile be anywhere in Tutti.
#pragma once

#include "operation.hpp"

namespace suite {

class Window {
 public:
  /// Whether the native MPI can make one.
  static bool is_possible(MPI_Comm comm);

  explicit Window(MPI_Comm comm);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  std::unique_ptr<Operation> start_get(Dice dice);
  /// Blocks until the target has the new count.
  void count_up();

 private:
  int target_;
  int count_ = 0;
  std::vector<int> cells_;  ///< A counter, and then constants.
  MPI_Win window_ = MPI_WIN_NULL;
};

}  // namespace suite
