#pragma once

#include <memory>
#include <span>
#include <vector>

#include "transport/fabric/parcel.hpp"

namespace tutti::fabric {

/// Carries parcels over a wire. It delivers each peer's envelopes in order, keeps buffers posted
/// for them so that no stream stalls, and queues whatever the wire cannot take yet.
class Courier {
 public:
  /// The most bytes that can come with an envelope.
  static constexpr std::size_t eager_bytes = 128 << 10;

  class Recipient {
   public:
    /// `data` is valid during the call only.
    virtual void deliver(int peer, const Envelope& envelope, std::span<const std::byte> data) = 0;

   protected:
    ~Recipient() = default;
  };

  Courier(std::unique_ptr<Wire> wire, ParcelStore& store, int own_rank, int job_size);

  void set_address(int peer, Wire::Address address) { line_to(peer).address = address; }

  /// Sends the parcel's envelope and bytes to the peer's pools.
  void send(Parcel& parcel);
  /// Sends its bytes to the receive that the peer posts under the same label.
  void send_direct(Parcel& parcel);

  /// Posts a direct receive whose sender may be hours away, unless that would take the room that
  /// others need.
  [[nodiscard]] bool try_receive_invited(Parcel& parcel);
  /// Posts a direct receive whose bytes are on their way.
  void receive_announced(Parcel& parcel);

  void poll(Recipient& recipient);

  /// Whether a greeting to the peer has left; whether one from the peer has come.
  [[nodiscard]] bool has_greeted(int peer) { return line_to(peer).has_greeted; }
  [[nodiscard]] bool is_greeted_by(int peer) { return line_to(peer).is_greeted; }
  /// Stops trying to send greetings that the wire has not taken.
  void withdraw_greetings(int peer);

 private:
  struct Line {
    Wire::Address address = 0;
    std::uint16_t next_sent = 0;
    std::uint16_t next_delivered = 0;
    std::size_t open_sends = 0;
    ParcelQueue unsent;
    ParcelQueue overtakers;  ///< Arrived ahead of their turn.
    bool is_blocked = false;
    bool has_greeted = false;
    bool is_greeted = false;
  };

  Line& line_to(int peer);
  void fill_pool(Lane lane, std::size_t buffers, std::size_t bytes);
  void enqueue(Parcel& parcel);
  bool flush(Line& line);
  bool post_receive(Parcel& parcel);
  void post_receives();
  void complete(const Wire::Completion& completion, Recipient& recipient);
  void deliver_in_order(int peer, const Envelope& envelope, std::span<const std::byte> data,
                        Recipient& recipient);

  std::unique_ptr<Wire> wire_;
  ParcelStore& store_;
  int own_rank_;
  std::vector<std::unique_ptr<Line>> lines_;
  std::vector<Line*> blocked_;
  ParcelQueue unposted_buffers_;
  ParcelQueue unposted_announced_;
  std::size_t send_room_;
  std::size_t invited_room_;
  std::size_t announced_room_;
};

}  // namespace tutti::fabric
