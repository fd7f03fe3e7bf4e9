#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <random>
#include <stdexcept>
#include <vector>

#include "transport/network/wire.hpp"

/// Wires in one process that do the worst that real ones may. A send moves only while its sender
/// polls, and only into a socket with room. A stream stops at a message with no receive. Calls are
/// refused at random, and completions come late and in any order.
class FakeNetwork {
 public:
  using Wire = tutti::network::Wire;
  using Context = tutti::network::Context;
  using Lane = tutti::network::Lane;
  using Tag = tutti::network::Tag;

  static constexpr std::size_t eager_bytes = 32 << 10;
  static constexpr std::size_t piece_bytes = 2 * eager_bytes + 100;

  /// Wires that take offers are like the native MPI's, and the others like libfabric's.
  FakeNetwork(unsigned seed, bool takes_offers) : takes_offers_(takes_offers), random_(seed) {}

  std::unique_ptr<Wire> wire_of(int rank) { return std::make_unique<End>(*this, rank); }

  std::size_t messages_sent = 0;
  std::size_t bytes_sent = 0;
  bool do_sends_fail = false;

 private:
  static constexpr std::size_t socket_messages = 3;

  struct Packet {
    std::span<const std::byte> head;
    std::span<const std::byte> body;
    Tag tag;
    Context* context;
    std::vector<std::byte> bytes;

    void read() {
      bytes.assign(head.begin(), head.end());
      bytes.insert(bytes.end(), body.begin(), body.end());
    }
  };
  struct Stream {
    std::deque<Packet> queued;
    std::deque<Packet> socket;
    std::list<Packet> offered;
    std::vector<Context*> taken_offers;
  };
  struct Receive {
    std::span<std::byte> buffer;
    int peer;
    Tag tag;
    Context* context;
  };

  class End final : public Wire {
   public:
    End(FakeNetwork& network, int rank) : network_(network), own_(rank) {}

    [[nodiscard]] Limits limits() const override {
      return {.eager_bytes = eager_bytes,
              .piece_bytes = piece_bytes,
              .small_buffers = 8,
              .large_buffers = 2,
              .offer_labels = network_.takes_offers_ ? 100U : 0U,
              .can_gather = !network_.takes_offers_};
    }

    bool send(int to, Tag tag, std::span<const std::byte> head, std::span<const std::byte> body,
              Context& context) override {
      const bool is_offered = tag.lane == Lane::offered;
      if (tag.label >= (is_offered ? limits().offer_labels : Tag::label_mask + 1) ||
          head.size() > piece_bytes || (!body.empty() && !limits().can_gather)) {
        throw std::logic_error("a send is past the wire's limits");
      }
      if (!is_offered && network_.one_in(4)) {
        return false;
      }
      ++network_.messages_sent;
      network_.bytes_sent += head.size() + body.size();
      if (network_.do_sends_fail) {
        finished_.push_back({.context = &context, .error = "Connection reset"});
      } else if (is_offered) {
        network_.streams_[{own_, to}].offered.push_back({head, body, tag, &context});
      } else {
        network_.streams_[{own_, to}].queued.push_back({head, body, tag, &context});
      }
      return true;
    }

    bool receive(int peer, Tag tag, std::span<std::byte> buffer, Context& context) override {
      if (receives_.size() == least_receives) {
        throw std::logic_error("too many receives are open");
      }
      if (network_.one_in(16)) {
        return false;
      }
      receives_.push_back({buffer, peer, tag, &context});
      return true;
    }

    std::span<const Completion> poll() override {
      for (auto& [ends, stream] : network_.streams_) {
        if (ends.first == own_) {
          fill_socket(stream);
        }
        if (ends.second == own_) {
          empty_socket(ends.first, stream);
        }
      }
      std::ranges::shuffle(finished_, network_.random_);
      const std::size_t withheld = network_.random_() % (finished_.size() + 1);
      reported_.assign(finished_.begin() + static_cast<long>(withheld), finished_.end());
      finished_.resize(withheld);
      return reported_;
    }

   private:
    void fill_socket(Stream& stream) {
      for (; !stream.queued.empty() && stream.socket.size() < socket_messages;
           stream.queued.pop_front()) {
        Packet& packet = stream.socket.emplace_back(stream.queued.front());
        packet.read();
        finished_.push_back({.context = packet.context});
      }
      for (; !stream.taken_offers.empty(); stream.taken_offers.pop_back()) {
        finished_.push_back({.context = stream.taken_offers.back()});
      }
    }

    void empty_socket(int from, Stream& stream) {
      while (!stream.socket.empty() && match(from, stream.socket.front())) {
        stream.socket.pop_front();
      }
      stream.offered.remove_if([&](Packet& packet) {
        packet.read();
        const bool is_taken = match(from, packet);
        if (is_taken) {
          stream.taken_offers.push_back(packet.context);
        }
        return is_taken;
      });
    }

    /// libfabric matches a direct message by its label alone, and the native MPI by its sender.
    [[nodiscard]] bool fits(const Receive& receive, int from, Tag tag) const {
      const bool needs_sender = network_.takes_offers_ && !tag.is_standing();
      const bool needs_label = !network_.takes_offers_ || tag.lane == Lane::offered;
      return receive.tag.lane == tag.lane && (!needs_sender || receive.peer == from) &&
             (!needs_label || receive.tag.label == tag.label);
    }

    bool match(int from, const Packet& packet) {
      const auto found = std::ranges::find_if(
          receives_, [&](const Receive& receive) { return fits(receive, from, packet.tag); });
      if (found == receives_.end()) {
        return false;
      }
      if (packet.bytes.size() > found->buffer.size()) {
        throw std::logic_error("a receive is shorter than its message");
      }
      std::ranges::copy(packet.bytes, found->buffer.begin());
      finished_.push_back({found->context, packet.bytes.size()});
      receives_.erase(found);
      return true;
    }

    FakeNetwork& network_;
    int own_;
    std::list<Receive> receives_;
    std::vector<Completion> finished_;
    std::vector<Completion> reported_;
  };

  bool one_in(unsigned chances) { return random_() % chances == 0; }

  bool takes_offers_;
  std::minstd_rand random_;
  std::map<std::pair<int, int>, Stream> streams_;
};
