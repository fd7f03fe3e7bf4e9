#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "transport/network/operation.hpp"

namespace tutti::network {

/// A channel to each peer over one wire. It delivers each peer's frames in order, drops those of
/// other jobs, keeps receives standing so that no stream stalls, and queues whatever the wire
/// cannot take yet.
class Channels {
 public:
  class Recipient {
   public:
    /// `data` is valid during the call only.
    virtual void deliver(const Frame& frame, std::span<const std::byte> data) = 0;

   protected:
    ~Recipient() = default;
  };

  Channels(std::unique_ptr<Wire> wire, OperationStore& store, int own_rank, std::uint64_t job_key);

  [[nodiscard]] const Wire::Limits& limits() const { return limits_; }

  /// Sends the operation's frame and data to the peer's standing receives.
  void send(Operation& operation);
  /// Sends its data alone, to the receive with its tag.
  void send_direct(Operation& operation);
  /// Posts a receive for its data, and then sends its grant, if it has one. With storage, it takes
  /// all of its frame's message there, and keeps what its data has room for.
  void receive_direct(Operation& operation);

  bool poll(Recipient& recipient);

  /// Whether a greeting to the peer has left; whether one from the peer has come.
  [[nodiscard]] bool has_greeted(int peer) { return channels_[peer].has_greeted; }
  [[nodiscard]] bool is_greeted_by(int peer) { return channels_[peer].is_greeted; }
  /// Stops trying to send greetings that the wire has not taken.
  void withdraw_greetings(int peer);

 private:
  struct Channel {
    std::uint32_t next_sent = 0;
    std::uint32_t next_delivered = 0;
    std::uint32_t open_sends = 0;
    std::uint32_t open_receives = 0;
    OperationQueue unsent;
    OperationQueue unposted;
    OperationQueue overtakers;  ///< Arrived ahead of their turn.
    bool is_blocked = false;
    bool has_greeted = false;
    bool is_greeted = false;
  };

  void add_standing_receives(Lane lane, std::size_t count, std::size_t data_bytes);
  void post_standing_receives();
  void enqueue_frame(Channel& channel, Operation& operation);
  void start(Channel& channel);
  bool flush(Channel& channel);
  bool try_send(Channel& channel, Operation& operation);
  bool try_receive(Channel& channel, Operation& operation);
  void complete(const Wire::Completion& completion, Recipient& recipient);
  void take_in(std::span<const std::byte> message, Recipient& recipient);

  std::unique_ptr<Wire> wire_;
  Wire::Limits limits_;
  OperationStore& store_;
  int own_rank_;
  std::uint64_t job_key_;
  std::unordered_map<int, Channel> channels_;
  std::vector<Channel*> blocked_;
  OperationQueue unposted_standing_;
  std::size_t send_room_;
  std::size_t receive_room_;
};

}  // namespace tutti::network
