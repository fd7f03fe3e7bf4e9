// Ranks that disagree on a call match none of each other's messages, so they stand still. A rank
// that has stood still for a while compares its log with those of the ranks that it waits for:
// through shared memory, or by a question that a peer answers when it next waits in Tutti. Only
// records that contradict each other end the job, so a rank that is merely late never does.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>

#include "runtime/native_mpi.hpp"
#include "runtime/request.hpp"

namespace tutti {

/// Whether two ranks' records of the same call of a team cannot both stand.
bool contradict(const CallRecord& one, const CallRecord& other);

/// The engine calls it, under its lock.
class Diagnosis {
 public:
  Diagnosis(NativeMpi& native, SharedMemory* memory, const std::vector<Transport*>& wires,
            const CallLog& log)
      : native_(native), memory_(memory), wires_(wires), log_(log) {}

  /// Answers peers' questions, and takes in their answers.
  void answer();
  /// For a request that has stood still for so long. It may move the request, or end the job.
  void examine(Request& request, double seconds);
  [[noreturn]] void time_out(Request& request, double seconds);

  /// Ends the job if a message has come for a call that this rank has finished.
  /// With `is_routine`, it looks only at messages that were there at its last look too.
  void check_strays(bool is_routine = false);
  /// For a rank that has made all its calls: a neighbour may be stuck in one in the native MPI.
  void check_neighbours();
  /// From within the native MPI. If this rank is stuck in a call that it handed over, a peer that
  /// only sent to it in Tutti will never ask, so it asks those whose messages are waiting.
  void check_native_call();
  /// Ends the job if any message is left, once all ranks have made all their calls.
  void check_leftovers();
  void ignore(std::uint64_t call) { ignored_.insert(call); }

 private:
  using Records = std::vector<CallRecord>;

  /// A question or an answer, on its way in or out.
  struct Letter {
    Transfer transfer;
    Records records;
    Transport* wire = nullptr;
    bool is_incoming = false;
  };
  struct Answer {
    int peer;
    std::uint64_t call;
    Records records;
  };

  void visit_unexpected(std::size_t most_each,
                        const std::function<void(int, const Header&)>& visit);
  void send(Transport& wire, int peer, std::uint64_t tag, std::uint64_t call, Records records);
  /// What a rank of the job has logged about the call's team. None until its answer has come.
  std::optional<Records> records_of(int peer, const CallRecord& call, Transport* wire);
  /// The same for several, giving them that long to answer.
  std::vector<std::optional<Records>> poll_records(const std::vector<int>& peers,
                                                   const CallRecord& call, Transport* wire,
                                                   std::chrono::seconds patience);

  /// True if it has moved the request.
  bool adopt_from_messages(Request& request);
  void compare(const Records& own, int peer, const Records& theirs);
  void judge_awaited(Request& request, Awaited awaited, const Records& theirs, double seconds);
  [[noreturn]] void end_job(const std::string& message);
  [[noreturn]] void fail(const CallRecord& own, int peer, const CallRecord& theirs,
                         std::string_view more = {});

  NativeMpi& native_;
  SharedMemory* memory_;
  const std::vector<Transport*>& wires_;
  const CallLog& log_;
  std::list<Letter> letters_;
  std::list<Answer> answers_;
  std::set<int> asked_;
  std::map<int, std::uint64_t> native_call_checked_;  ///< By peer.
  std::map<std::uint64_t, int> oldest_messages_;
  std::set<std::uint64_t> ignored_;
};

}  // namespace tutti
