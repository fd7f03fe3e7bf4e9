#pragma once

#include <span>
#include <vector>

#include "algorithms/cost.hpp"
#include "schedule/builder.hpp"

namespace tutti {

/// Global combine in the least number of rounds of the multi-port postal model, after Bar-Noy,
/// Bruck, Ho, Kipnis and Schieber. In a round a member sends and receives up to `ports` messages,
/// and what is sent in round t can be passed on in round t + `latency`.
///
/// Each member gathers a window of the members that follow it. A message carries the sender's
/// window, with or without the sender's own input, and that choice lets the window end at exactly
/// p - 1 for any p. The plan is the same on all members.
class PostalPlan {
 public:
  struct Message {
    int distance;  ///< It goes to the member this many places behind.
    int window;    ///< How many other members' inputs it holds.
    bool has_own;

    [[nodiscard]] int inputs() const { return window + (has_own ? 1 : 0); }
  };

  PostalPlan(int members, int ports, int latency);

  /// Rounds run from 1 to this.
  [[nodiscard]] int round_count() const { return static_cast<int>(sent_.size()) + latency_ - 1; }
  [[nodiscard]] std::span<const Message> sent_in(int round) const;
  [[nodiscard]] std::span<const Message> arriving_in(int round) const {
    return sent_in(round - latency_ + 1);
  }

  /// The messages of `latency` rounds in a row are in flight together, so a schedule counts them
  /// as one of its rounds. Whether this round ends such a flight.
  [[nodiscard]] bool ends_flight(int round) const { return round % latency_ == 0; }
  /// One member's rounds and messages; the caller knows how long they are.
  [[nodiscard]] Traffic traffic() const;

 private:
  int latency_;
  std::vector<std::vector<Message>> sent_;
};

/// No member's later sends start before all members' earlier steps have finished.
void postal_barrier(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan);

}  // namespace tutti
