// An agreement for calls in which ranks do not wait for each other.
//
// The members' numbers are summed up a flat tree, and the sums come down again, one level in each
// step. A step takes only what was sent in the step before, and needs nothing more of the sender.
// So if all members take their steps many calls apart, one waits only if it is that many calls
// ahead of another.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace tutti {

/// Short messages between ranks of the job, apart from any collective. Nothing here waits, and any
/// thread may call.
class Post {
 public:
  using Letter = std::vector<std::int64_t>;

  virtual ~Post() = default;
  virtual void send(int rank, std::uint64_t key, Letter letter) = 0;
  /// Takes in what has come, for `take`.
  virtual void collect() = 0;
  virtual std::optional<Letter> take(int rank, std::uint64_t key) = 0;
  /// Drops a letter that has come or will. It makes no call to the native MPI.
  virtual void forget(int rank, std::uint64_t key) = 0;
};

class Ballot {
 public:
  static constexpr int usual_fan_out = 32;

  /// `members` are ranks of the job, and `key` tells the ballot from their others. Of `claim`, they
  /// learn only whether all have the same.
  Ballot(Post& post, std::span<const int> members, int own_index, std::uint64_t key,
         std::int64_t claim, std::span<const std::int64_t> numbers, int fan_out = usual_fan_out);
  Ballot(const Ballot&) = delete;
  Ballot& operator=(const Ballot&) = delete;
  /// The members may all give up after the same step.
  ~Ballot();

  /// Returns once `has_come`, which is about a letter from the member with that index.
  using Wait = std::function<void(int index, const std::function<bool()>& has_come)>;
  /// True after the last, which is the same on all members: the third for up to 33 of them.
  bool step(const Wait& wait);

  [[nodiscard]] bool is_unanimous() const { return letter_[dissent] == 0; }
  [[nodiscard]] std::span<const std::int64_t> sums() const {
    return std::span{letter_}.subspan(first_number);
  }

 private:
  enum Place : std::size_t { claimed, dissent, first_number };
  struct Member {
    int index;
    int rank;
  };

  Post::Letter await(Member member, const Wait& wait);

  Post& post_;
  std::uint64_t key_;
  std::optional<Member> parent_;
  std::vector<Member> children_;
  int step_up_ = 0;
  int step_down_ = 0;
  int steps_ = 0;
  int steps_taken_ = 0;
  Post::Letter letter_;
};

}  // namespace tutti
