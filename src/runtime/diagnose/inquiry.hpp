#pragma once

#include <functional>
#include <list>
#include <optional>
#include <set>

#include "runtime/diagnose/call_log.hpp"
#include "transport/shm/shared_memory.hpp"

namespace tutti {

/// Finds out how far other ranks have come. A local rank's log is read from shared memory. Any
/// other is asked, and answers when it next waits. The engine calls it, under its lock.
class Inquiry {
 public:
  /// Either of `memory` and `wire` may be null.
  Inquiry(SharedMemory* memory, Transport* wire, const CallLog& log)
      : memory_(memory), wire_(wire), log_(log) {}

  /// Answers other ranks' questions, and takes in their answers.
  void serve();
  /// The `excerpt` of a rank's log for that call. None until its answer has come.
  std::optional<Records> excerpt_from(int job_rank, const CallRecord& call, bool may_ask);
  /// So that only answers from now on count.
  void forget_answers() { answers_.clear(); }
  /// All of a local rank's log; empty for any other.
  [[nodiscard]] Records log_of_local(int job_rank) const;

  /// Shows calls' messages that have come but match no receive, with their senders' job ranks. Of a
  /// local rank's, it shows the oldest `most_each`.
  void visit_unexpected(std::size_t most_each,
                        const std::function<void(int, const Header&)>& visit) const;

 private:
  /// A question or an answer, on its way in or out.
  struct Letter {
    Transfer transfer;
    Records records;
    bool is_incoming = false;
  };
  struct Answer {
    int job_rank;
    std::uint64_t call;
    Records records;
  };

  Letter& add_letter(int job_rank, const Header& header, Records records);
  void open(Letter& letter);

  SharedMemory* memory_;
  Transport* wire_;
  const CallLog& log_;
  std::list<Letter> letters_;
  std::list<Answer> answers_;
  std::set<int> asked_;
};

}  // namespace tutti
