// A task is one rank's part in one call. It never waits: the engine calls it until it is done.
#pragma once

#include <vector>

#include "execute/call.hpp"
#include "schedule/tournament.hpp"
#include "transport/shm/shared_memory.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// How one rank of a team reaches the others.
struct Reach {
  static constexpr int remote = -1;

  int own_rank = 0;
  std::vector<int> job_ranks;
  /// By rank: its index in shared memory, or `remote`.
  std::vector<int> local_indices;

  [[nodiscard]] int size() const { return static_cast<int>(job_ranks.size()); }
  [[nodiscard]] int job_rank(int rank) const { return job_ranks[static_cast<std::size_t>(rank)]; }
  [[nodiscard]] int local_index(int rank) const {
    return local_indices[static_cast<std::size_t>(rank)];
  }
  /// In which round of an exchange this rank meets that one.
  [[nodiscard]] std::uint32_t round_with(int rank) const {
    return static_cast<std::uint32_t>(Tournament{size()}.round_of(own_rank, rank));
  }
};

/// Everything through which one call's messages go.
struct Channel {
  const Reach* reach = nullptr;
  SharedMemory* memory = nullptr;
  Transport* wire = nullptr;           ///< To remote ranks.
  std::size_t cache_bytes = SIZE_MAX;  ///< This rank's share of the last-level cache.
  CallNumber number;
  /// A hash of the team and of all its calls up to this one. It is in every tag, so messages only
  /// match between ranks that agree on all of those.
  std::uint64_t call = 0;

  /// A reader may have to wait long for a processor, so a sender should leave it all that it can.
  bool is_oversubscribed = false;

  /// Goes on to the next call, of which `digest` is all that the ranks must agree on.
  void advance(std::uint64_t digest) {
    const std::uint64_t mixed = (call ^ digest) * 0xbf58476d1ce4e5b9 + ++number.sequence;
    call = mixed ^ mixed >> 32;
  }
  [[nodiscard]] Channel next(std::uint64_t digest) const {
    Channel later = *this;
    later.advance(digest);
    return later;
  }
  /// Assignment, for a channel that has just advanced: see `copy_by_words`.
  void become(const Channel& other);
  /// A series of calls that are counted apart from these, and begin after the current one. Ranks
  /// that disagree on that call still give the series one name, so the diagnosis can compare them.
  [[nodiscard]] Channel branch(std::uint64_t purpose) const {
    Channel apart = *this;
    apart.number = {mix(number.team + purpose, number.sequence) | 1, 0};
    apart.call = mix(call, purpose);
    return apart;
  }
  /// For messages that only a rank with the same size of call may take.
  [[nodiscard]] Header header_for(std::size_t call_bytes) const {
    return {call, call + (call_bytes + 1) * 0x9e3779b97f4a7c15, call_bytes};
  }
};

/// For a number whose sequence has just been stored: one wide load would wait for all earlier
/// stores.
inline void copy_by_words(CallNumber& to, const CallNumber& from) {
  to.team = from.team;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  to.sequence = from.sequence;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

inline void Channel::become(const Channel& other) {
  reach = other.reach;
  memory = other.memory;
  wire = other.wire;
  cache_bytes = other.cache_bytes;
  copy_by_words(number, other.number);
  call = other.call;
  is_oversubscribed = other.is_oversubscribed;
}

/// How a call is cut up and moved.
struct Pace {
  std::size_t cell_bytes = 0;
  std::size_t window = 1;
  std::size_t ports = SIZE_MAX;  ///< Of an exchange: the most remote peers at once.
  /// The vector is cut into so many parts, whose segments take turns. All ranks give the same.
  std::size_t parts = 1;
  bool lends = false;     ///< Local ranks read straight from this rank's buffers.
  bool may_lend = false;  ///< The same, where an exchange's blocks turn out to call for it.
};

struct Awaited {
  enum class For : std::uint8_t {
    message,  ///< That the rank has yet to send.
    reader,   ///< To take a message that has not wholly left.
    other,    ///< The rank may have done its part.
  };
  int rank;
  For what;
};

/// For a task that waits for room in shared memory, which any local rank may be holding.
inline void list_local_ranks(const Reach& reach, std::vector<Awaited>& awaited) {
  for (int rank = 0; rank < reach.size(); ++rank) {
    if (rank != reach.own_rank && reach.local_index(rank) != Reach::remote) {
      awaited.push_back({rank, Awaited::For::other});
    }
  }
}

/// A block that did not fit its room.
struct Truncation {
  int sender = -1;  ///< None.
  std::size_t sent_bytes = 0;
  std::size_t room_bytes = 0;
};

class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// Does what it can; false if that is nothing.
  virtual bool progress() = 0;
  virtual void list_awaited(std::vector<Awaited>& awaited) const = 0;
  /// Takes back the receives of a task that has not begun.
  virtual void cancel() {}
  /// Takes it that a rank's block is empty; false if the collective does not allow that.
  virtual bool forgo(int /*rank*/) { return false; }
  /// Of an exchange: in the rounds before this one, each block's first piece has left.
  [[nodiscard]] virtual std::uint32_t rounds_begun() const { return 0; }

  /// Whether it has sent or matched any message.
  [[nodiscard]] virtual bool has_begun() const = 0;
  /// The program's buffers are its own again.
  [[nodiscard]] bool is_done() const { return is_done_; }

 protected:
  bool is_done_ = false;
};

}  // namespace tutti
