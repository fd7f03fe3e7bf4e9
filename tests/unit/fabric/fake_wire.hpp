#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <stdexcept>
#include <vector>

#include "transport/fabric/wire.hpp"

/// Wires in one process that do the worst that real ones may. A send moves only while its sender
/// polls, and only into a socket with room. A stream stops at a message with no receive. Calls are
/// refused at random, and completions come late and in any order.
class FakeNetwork {
 public:
  using Wire = tutti::fabric::Wire;
  using Context = tutti::fabric::Context;

  explicit FakeNetwork(unsigned seed) : random_(seed) {}

  std::unique_ptr<Wire> wire_of(int rank) { return std::make_unique<End>(*this, rank); }

  std::size_t messages_sent = 0;
  std::size_t bytes_sent = 0;
  bool do_sends_fail = false;

 private:
  static constexpr std::size_t socket_messages = 3;

  struct Packet {
    std::span<const std::byte> source;
    std::uint64_t tag;
    std::uint32_t header;
    Context* context;
    std::vector<std::byte> bytes;
  };
  struct Stream {
    std::deque<Packet> queued;
    std::deque<Packet> socket;
  };
  struct Receive {
    std::span<std::byte> buffer;
    std::uint64_t tag;
    std::uint64_t ignored_bits;
    Context* context;
  };

  class End final : public Wire {
   public:
    End(FakeNetwork& network, int rank) : network_(network), own_(static_cast<Address>(rank)) {}

    [[nodiscard]] std::size_t most_receives() const override { return least_receives; }

    bool send(Address to, std::span<const std::byte> data, std::uint64_t tag, std::uint32_t header,
              Context& context) override {
      const std::lock_guard lock(network_.mutex_);
      if (tag >> tag_bits != 0) {
        throw std::logic_error("the tag is too wide");
      }
      if (network_.one_in(4)) {
        return false;
      }
      ++network_.messages_sent;
      network_.bytes_sent += data.size();
      if (network_.do_sends_fail) {
        finished_.push_back({.context = &context, .error = "Connection reset"});
      } else {
        network_.streams_[{own_, to}].queued.push_back({data, tag, header, &context});
      }
      return true;
    }

    bool receive(std::span<std::byte> buffer, std::uint64_t tag, std::uint64_t ignored_bits,
                 Context& context) override {
      const std::lock_guard lock(network_.mutex_);
      if (receives_.size() == most_receives()) {
        throw std::logic_error("too many receives are open");
      }
      if (network_.one_in(16)) {
        return false;
      }
      receives_.push_back({buffer, tag, ignored_bits, &context});
      return true;
    }

    std::span<const Completion> poll() override {
      const std::lock_guard lock(network_.mutex_);
      for (auto& [ends, stream] : network_.streams_) {
        if (ends.first == own_) {
          fill_socket(stream);
        }
        while (ends.second == own_ && !stream.socket.empty() && match(stream.socket.front())) {
          stream.socket.pop_front();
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
        packet.bytes.assign(packet.source.begin(), packet.source.end());
        finished_.push_back({.context = packet.context});
      }
    }

    bool match(const Packet& packet) {
      const auto found = std::ranges::find_if(receives_, [&packet](const Receive& receive) {
        return ((receive.tag ^ packet.tag) & ~receive.ignored_bits) == 0;
      });
      if (found == receives_.end()) {
        return false;
      }
      if (packet.bytes.size() > found->buffer.size()) {
        throw std::logic_error("a receive is shorter than its message");
      }
      std::ranges::copy(packet.bytes, found->buffer.begin());
      finished_.push_back({found->context, packet.tag, packet.header, packet.bytes.size()});
      receives_.erase(found);
      return true;
    }

    FakeNetwork& network_;
    Address own_;
    std::list<Receive> receives_;
    std::vector<Completion> finished_;
    std::vector<Completion> reported_;
  };

  bool one_in(unsigned chances) { return random_() % chances == 0; }

  std::mutex mutex_;
  std::minstd_rand random_;
  std::map<std::pair<Wire::Address, Wire::Address>, Stream> streams_;
};
