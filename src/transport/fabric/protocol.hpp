#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "transport/fabric/courier.hpp"

namespace tutti::fabric {

/// Matching and flow control. A message's capacity, which both ends know, says how it travels:
///
/// - A short one goes at once and costs credits, which bound what a receiver has to keep of
///   messages that came early. Credits return with other traffic or, rarely, on their own. A sender
///   without credits sends a request instead, and the matching receive answers with a grant.
/// - A long one goes straight into its buffer, after a grant that the receiver sends unasked.
///
/// Whoever owes a request, a grant or bytes has a transfer open, and so is still making progress.
/// Only credits can be stuck in a rank that has left, and nobody waits for those.
class Protocol final : public Transport, private Courier::Recipient {
 public:
  /// The most that a rank keeps of early messages: from one peer, and from all of them together.
  /// Past 8192 ranks, each further one adds 4 KiB.
  static constexpr std::size_t most_early_bytes_per_peer = 2 << 20;
  static constexpr std::size_t most_early_bytes = 64 << 20;

  Protocol(std::unique_ptr<Wire> wire, int own_rank, int job_size, bool is_threaded);

  /// `most_bytes` is the longest message that the wires of both ends can carry.
  void add_peer(int rank, Wire::Address address, std::size_t most_bytes);

  /// Greetings prove that a peer is in reach, and their failure harms no other traffic.
  void greet(int rank);
  [[nodiscard]] bool have_greetings_passed(int to, int from);
  void stop_greeting(int rank);

  /// Runs `action` while no other thread uses the wire. A failure ends all use of the wire, whose
  /// open operations may then point at memory that is gone.
  template <typename Action>
  auto exclusively(Action&& action) {
    std::unique_lock lock(mutex_, std::defer_lock);
    if (is_threaded_ && !lock.try_lock()) {
      ++waiting_threads_;
      lock.lock();
      --waiting_threads_;
    }
    return unless_failed(action);
  }

  [[nodiscard]] std::string_view name() const override { return "fabric"; }
  void send(Transfer& transfer) override;
  void receive(Transfer& transfer) override;
  void progress() override;

 private:
  struct Peer {
    std::size_t piece_bytes = 0;

    std::uint32_t credits = 0;
    std::uint32_t grants_received = 0;
    ParcelQueue requested_sends;
    ParcelQueue long_sends;
    ParcelQueue early_grants;

    std::uint32_t window = 0;  ///< The peer's credits, spent or not.
    std::uint32_t credits_owed = 0;
    std::uint32_t grants_sent = 0;
    ParcelQueue short_receives;
    ParcelQueue early_arrivals;
    ParcelQueue deferred_receives;
  };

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
  template <typename Start>
  void start_pieces(Transfer& transfer, std::size_t bytes, Start start);
  void post(Parcel& parcel);
  void post(int rank, const Envelope& envelope) { post(store_.make(rank, envelope)); }

  void send_short(Parcel& parcel);
  void send_long(Parcel& parcel);
  void send_granted(Parcel& parcel, std::uint32_t number, bool is_deferred);
  void take_grant(int rank, const Envelope& grant);

  void receive_short(Parcel& parcel);
  void match(Parcel& parcel, Kind kind, std::span<const std::byte> data);
  void grant(Parcel& parcel, Kind kind);
  void widen_window(Peer& peer);

  void deliver(int rank, const Envelope& envelope, std::span<const std::byte> data) override;

  ParcelStore store_;  // Outlives the wire, which holds its buffers.
  Courier courier_;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::uint32_t first_window_;
  std::uint32_t spare_credits_;
  bool is_threaded_;
  std::mutex mutex_;
  std::atomic<int> waiting_threads_{0};
  std::exception_ptr failure_;
};

}  // namespace tutti::fabric
