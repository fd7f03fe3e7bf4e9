// A rank's latest calls. Nobody reads them until some rank has waited long.
#pragma once

#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "common/collective.hpp"
#include "common/operation.hpp"
#include "runtime/watch/code_places.hpp"
#include "transport/shm/pool.hpp"

namespace tutti {

/// What all ranks of a call must agree on, beside its size.
struct CallKind {
  enum class Reduction : std::uint8_t { none, predefined, commutative, non_commutative, invalid };

  Collective collective = Collective::barrier;
  Reduction reduction = Reduction::none;
  Operation operation{};  ///< If it is predefined.
  std::int32_t root = 0;
};

/// What moves a call's data on a rank.
enum class Path : std::uint8_t {
  native,
  announced,  ///< The native MPI, once the root has told the call's size.
  alone,
  empty,
  short_task,
  exchange,
  schedule,
};

struct CallRecord {
  struct alignas(8) State {
    Path path = Path::empty;
    bool is_blocking = true;
    /// A receiver in a Bcast or Scatter, whose size and path follow the root's if they differ.
    bool may_adopt = false;
    bool is_finished = false;
    std::uint32_t rounds_begun = 0;  ///< Its task's, when it last stood still.

    /// From its members: loading it whole just after storing one would wait for all earlier stores.
    [[nodiscard]] std::uint64_t word() const {
      static_assert(std::endian::native == std::endian::little);
      return static_cast<std::uint64_t>(path) | std::uint64_t{is_blocking} << 8 |
             std::uint64_t{may_adopt} << 16 | std::uint64_t{is_finished} << 24 |
             std::uint64_t{rounds_begun} << 32;
    }
  };

  std::uint64_t call = 0;  ///< As in `Channel`.
  CallNumber number;       ///< With no team, it stands for MPI_Finalize.
  CallKind kind;
  std::uint64_t site = 0;  ///< Where the program made it, as `PlaceNumbers` has it.
  std::uint64_t bytes = 0;
  State state;
};

/// The last in every log.
inline constexpr CallRecord finalize_record{.call = 1};

using Records = std::vector<CallRecord>;

inline constexpr std::size_t most_records_in_excerpt = 48;
/// Of a log's records, in order: the team's latest up to that call, its very latest, and
/// MPI_Finalize's. If `call` has no number, it is looked up by its hash.
Records excerpt(Records records, CallRecord call);
/// Null if there is none.
const CallRecord* record_of(const Records& records, CallNumber number);
/// By another rank's excerpt: whether that rank has gone on from the blocking call to a later one.
bool has_made_later_call(const CallRecord& call, const Records& theirs);
/// The same, or it has finished the call, or it has reached MPI_Finalize.
bool has_passed(const CallRecord& call, const Records& theirs);

/// "MPI_Allreduce".
std::string function_name(Collective collective, CallForm form = CallForm::blocking);
/// "MPI_SUM of int32"; empty if nothing is reduced.
std::string describe_reduction(const CallKind& kind);
/// "MPI_Reduce (40 bytes, MPI_SUM of int32, root 2)".
std::string describe(const CallRecord& record);
/// "rank 3" or "ranks 1-4, 7".
std::string list_ranks(std::vector<int> ranks);

/// A ring of records with one writer, which other processes may read at any time.
class CallLog {
 public:
  explicit CallLog(LogWords& words) : words_(words) {}

  /// Returns its place.
  std::size_t append(const CallRecord& record) {
    const std::size_t place = next_;
    next_ = next_ + record_words == words_.size() ? 0 : next_ + record_words;
    // A reader that sees the same first word before and after the others has a whole record.
    std::atomic<std::uint64_t>* word = &words_[place];
    word[0].store(0, std::memory_order_relaxed);
    word[1].store(record.number.team, std::memory_order_release);
    word[2].store(record.number.sequence, std::memory_order_release);
    word[3].store(std::bit_cast<std::uint64_t>(record.kind), std::memory_order_release);
    word[4].store(record.site, std::memory_order_release);
    word[5].store(record.bytes, std::memory_order_release);
    word[6].store(record.state.word(), std::memory_order_release);
    word[0].store(record.call, std::memory_order_release);
    return place;
  }
  /// Gives it the record's size and state, unless it has been overwritten.
  void update(std::size_t place, const CallRecord& record) {
    if (words_[place].load(std::memory_order_relaxed) == record.call) {
      words_[place + record_words - 2].store(record.bytes, std::memory_order_release);
      words_[place + record_words - 1].store(record.state.word(), std::memory_order_release);
    }
  }
  void erase(std::size_t place, const CallRecord& record) {
    if (words_[place].load(std::memory_order_relaxed) == record.call) {
      words_[place].store(0, std::memory_order_relaxed);
    }
  }

  /// For the writer.
  std::uint64_t site_of(const void* caller) { return places_.number_of(caller); }
  [[nodiscard]] std::uint64_t latest_call() const {
    return words_[(next_ + words_.size() - record_words) % words_.size()].load(
        std::memory_order_relaxed);
  }

  /// In no order.
  [[nodiscard]] Records records() const;

 private:
  static constexpr std::size_t record_words = sizeof(CallRecord) / sizeof(std::uint64_t);
  static_assert(record_words == 7 && std::tuple_size_v<LogWords> % record_words == 0);
  using Words = std::array<std::uint64_t, record_words>;

  LogWords& words_;
  std::size_t next_ = 0;
  PlaceNumbers places_;
};

}  // namespace tutti
