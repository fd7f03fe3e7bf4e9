// Ranks that disagree on a call match none of each other's messages, so they stand still. A rank
// that has stood still for a while compares its log with those of the ranks that it waits for. Only
// records that contradict each other end the job, so a rank that is merely late never does.
#pragma once

#include <map>
#include <set>

#include "execute/task.hpp"
#include "runtime/diagnose/inquiry.hpp"
#include "runtime/native_mpi.hpp"
#include "runtime/system.hpp"

namespace tutti {

/// Whether two ranks' records of the same call of a team cannot both stand.
bool contradict(const CallRecord& one, const CallRecord& other);

/// A call that stands still on this rank.
struct StalledCall {
  const CallRecord& record;
  const Reach& reach;
  std::int64_t nanoseconds;  ///< For how long.
  bool can_adopt;            ///< It may yet take the root's size for its own.
};

/// It only reads: each function either returns or ends the job with a message. The engine calls it,
/// under its lock.
class Diagnosis {
 public:
  Diagnosis(NativeMpi& native, System& system, Inquiry& inquiry, const CallLog& log)
      : native_(native), system_(system), inquiry_(inquiry), log_(log) {}

  /// Compares this rank's calls with another's, up to the one that stands still.
  void compare(const StalledCall& call, int rank, const Records& theirs);
  /// Ends the job if that rank will never do what the call awaits of it.
  void check_awaited(const StalledCall& call, Awaited awaited, const Records& theirs);
  [[noreturn]] void time_out(const StalledCall& call, const std::vector<Awaited>& awaited,
                             double limit_seconds);

  /// Ends the job if a message has come for a call that this rank has finished. With `is_routine`,
  /// it spares itself the look at messages that were not yet there the last time.
  void check_strays(bool is_routine = false);
  /// For a rank that has made all its calls: a local rank may be stuck in one in the native MPI.
  void check_local_ranks();
  /// From within the native MPI. If this rank is stuck in a call that it handed over, a peer that
  /// only sent to it in Tutti will never ask, so it asks those whose messages are waiting.
  void check_native_call();
  /// Ends the job if any message is left, once all ranks have made all their calls. Those of
  /// `unfinished` calls do not count.
  void check_leftovers(const std::set<std::uint64_t>& unfinished);

 private:
  /// Gives those ranks so long to answer. One that has not has no records.
  std::vector<Records> await_excerpts(const std::vector<int>& job_ranks, const CallRecord& call,
                                      std::int64_t patience_nanoseconds);
  void compare(const Records& own, int job_rank, const Records& theirs);
  /// A rank of the job, and a call of its.
  using Party = std::pair<int, CallRecord>;
  /// Adds the communicator and each party's place in the program, as far as they are known.
  [[noreturn]] void end_job(std::string message, const std::vector<Party>& parties = {});
  [[noreturn]] void fail(const CallRecord& own, int job_rank, const CallRecord& theirs,
                         std::string_view more = {});

  NativeMpi& native_;
  System& system_;
  Inquiry& inquiry_;
  const CallLog& log_;
  std::map<int, std::uint64_t> native_call_checked_;  ///< By job rank.
  std::map<std::uint64_t, int> oldest_messages_;      ///< Their senders, by call.
};

}  // namespace tutti
