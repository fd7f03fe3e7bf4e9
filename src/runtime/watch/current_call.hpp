#pragma once

#include <cstdint>

#include "runtime/statistics.hpp"

namespace tutti {

/// Of a call in which all ranks meet. Calls that agree in these take alike long, but for waiting.
struct Meeting {
  std::uint64_t size = 0;
  int rank_count = 0;  ///< 0 for any other call.
};

/// What the layers below have found out about the MPI call that a report is timing.
struct CurrentCall {
  const void* caller = nullptr;  ///< Its return address; null between such calls.
  RowCounter* row = nullptr;     ///< Of the collective that it makes or awaits, if any.
  Meeting meeting;

  /// Counts a collective call.
  void note(RowCounter& its_row, std::uint64_t bytes, Meeting its_meeting = {}) {
    its_row.count_call(bytes);
    row = &its_row;
    meeting = its_meeting;
  }
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local CurrentCall current_call;

/// Where the program has made its call. An entry point's own return address says so unless a report
/// has come between them.
inline const void* caller_or(const void* return_address) {
  return current_call.caller != nullptr ? current_call.caller : return_address;
}

}  // namespace tutti
