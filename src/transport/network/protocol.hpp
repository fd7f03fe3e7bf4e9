#pragma once

#include <exception>
#include <memory>
#include <unordered_map>

#include "transport/network/channels.hpp"

namespace tutti::network {

/// Matching and flow control over any wire. The sender alone says how a message travels:
///
/// - Eagerly, if it is short. That costs credits, which bound what a receiver has to keep of
///   unexpected messages. Credits return with other traffic or, rarely, on their own.
/// - As an offer, if it is long and the wire has a rendezvous of its own: the header and the bytes
///   start together. That costs credits too, for the part that such a wire sends ahead.
/// - Else by request. The matching receive answers with grants, which say how much it has room for,
///   and the bytes go straight into its buffer.
///
/// A message without its zeros takes whichever way suits what is left of it, in one piece.
///
/// Whoever owes a request, a grant or bytes has a transfer open, and so is still making progress.
/// Only credits can be stuck in a rank that has left, and nobody waits for those.
class Protocol final : public Transport, private Channels::Recipient {
 public:
  /// A window is what a rank lets one peer send it ahead of the receives. The first windows share
  /// `shared_window_bytes` evenly, within these bounds.
  static constexpr std::uint32_t narrowest_window_bytes = 64 << 10;
  static constexpr std::uint32_t widest_window_bytes = 2 << 20;
  static constexpr std::uint32_t shared_window_bytes = 64 << 20;

  struct Job {
    int own_rank = 0;
    int size = 1;
    std::uint64_t key = 0;
  };

  Protocol(std::unique_ptr<Wire> wire, const Job& job);

  /// Greetings prove that a peer is in reach, and their failure harms no other traffic.
  void greet(int rank);
  [[nodiscard]] bool have_greetings_passed(int to, int from);
  void stop_greeting(int rank);

  void send(Transfer& transfer) override;
  void receive(Transfer& transfer) override;
  void cancel(Transfer& receive) override;
  bool progress() override;
  void leave_out_zeros(std::atomic<std::uint64_t>& spared_bytes) override {
    encoder_.start(spared_bytes);
  }
  [[nodiscard]] bool has_open_transfers() const override { return store_.has_open_transfers(); }
  void visit_unexpected(const std::function<void(int peer, const Header&)>& visit) override;

 private:
  /// Credits are counted in bytes.
  struct Peer {
    std::uint32_t credits = 0;  ///< Ours, to spend on the peer.
    std::uint32_t window = 0;   ///< The peer's, spent or not.
    std::uint32_t credits_owed = 0;
    OperationQueue receives;
    OperationQueue unexpected;
  };

  /// A failure ends all use of the wire, whose open operations may then point at memory that is
  /// gone.
  template <typename Action>
  auto unless_failed(Action&& action) {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    try {
      return action();
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  Peer& peer_at(int rank);
  [[nodiscard]] std::uint32_t price_of(std::size_t bytes) const;
  bool try_to_pay(Peer& peer, std::size_t bytes);
  static Frame with_credits(Peer& peer, Frame frame);

  void start_send(Transfer& transfer);
  void take_grant(const Frame& grant);

  void match(Peer& peer, Operation& receive, const Frame& frame, std::span<const std::byte> data);
  void grant(Peer& peer, Transfer& transfer, const Frame& request);
  void widen_window(Peer& peer);

  void deliver(const Frame& frame, std::span<const std::byte> data) override;

  Encoder encoder_;
  OperationStore store_;  // Outlives the wire, which holds its buffers.
  Channels channels_;
  std::unordered_map<int, Peer> peers_;
  std::size_t unexpected_count_ = 0;
  std::uint32_t first_window_;
  std::uint32_t spare_credits_;
  std::uint64_t next_label_;
  std::exception_ptr failure_;
};

}  // namespace tutti::network
