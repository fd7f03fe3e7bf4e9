// Tagged messages between the ranks of a host, which go by their index on it. Sends are buffered,
// and a reader works straight on the sender's memory. One thread uses it at a time.
#pragma once

#include <sys/types.h>

#include <cstring>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "transport/shm/crates.hpp"
#include "transport/shm/mailbox.hpp"
#include "transport/shm/pool.hpp"
#include "transport/shm/slots.hpp"
#include "transport/shm/store_gauge.hpp"

namespace tutti {

/// In the pool: bytes that readers copy straight from the lender's private memory. The system may
/// come to refuse that at any time. A reader then says so here, and gets the bytes as a stream.
struct Loan {
  const std::byte* data;
  std::size_t bytes;
  Header header;
  std::array<std::atomic<std::uint64_t>, Arena::most_local_ranks / 64>
      refused_readers;  ///< One bit each.
};

/// What a task has sent that still needs it: it may not end, or move, before `is_clear`.
struct Outbox {
  CallNumber call;
  std::size_t unposted = 0;
  std::vector<std::unique_ptr<std::byte[]>>
      copies;  ///< Of messages for which the pool had no room.
  std::vector<Loan*> loans;
};

/// Where the bytes lie of a message that does not fit its descriptor.
struct Payload {
  Carrier carrier = Carrier::pool;
  std::uint64_t location = 0;
  std::uint64_t bytes = 0;

  void write_to(std::byte* data) const {
    std::memcpy(data, &location, sizeof location);
    std::memcpy(data + sizeof location, &bytes, sizeof bytes);
  }
  static Payload in(const std::byte* data, Carrier carrier) {
    Payload payload{carrier};
    std::memcpy(&payload.location, data, sizeof location);
    std::memcpy(&payload.bytes, data + sizeof location, sizeof bytes);
    return payload;
  }
};

/// A message that has come. It is valid until it is released or its sender's mailbox is searched
/// in vain.
struct Message {
  const Header* header = nullptr;   ///< Null for none.
  const std::byte* data = nullptr;  ///< Of a loan, for `read_loan` alone.
  std::size_t bytes = 0;
  Carrier carrier = Carrier::descriptor;
  int sender = 0;
  CrateNumber crate = 0;
  std::uint64_t position = 0;

  explicit operator bool() const { return header != nullptr; }
};

class SharedMemory {
 public:
  struct Peer {
    std::shared_ptr<Arena> arena;
    pid_t process = 0;
    int job_rank = 0;
  };

  /// `peers` is in the order of job ranks, and includes this one. A simulation shrinks the rings,
  /// to a power of two.
  SharedMemory(std::vector<Peer> peers, int own_index, bool can_read_peers,
               std::size_t most_descriptors = Mailbox::most_descriptors);

  /// Collective over the job; `on_host` lists this host's ranks. If any rank fails, all get null,
  /// and `failure` says why. The memory has no name, so it ends with its processes.
  static std::unique_ptr<SharedMemory> connect(Bootstrap& job, const std::vector<int>& on_host,
                                               std::uint64_t job_key, std::string& failure);

  /// -1 for a rank of another host.
  [[nodiscard]] int index_of(int job_rank) const;
  [[nodiscard]] Arena& arena_of(int index) const { return *local_rank(index).peer.arena; }
  [[nodiscard]] Arena& own() const { return arena_of(own_index_); }
  /// Whether all ranks of the job may read loans.
  [[nodiscard]] bool can_read_peers() const { return can_read_peers_; }

  [[nodiscard]] Pool& pool() { return pool_; }
  [[nodiscard]] CrateStock& crates() { return crates_; }
  [[nodiscard]] SlotTable& slots() { return slots_; }
  [[nodiscard]] StoreGauge& one_way_stores() { return one_way_stores_; }

  /// Whether that local rank has answered this rank's last baton, as where roots take turns.
  [[nodiscard]] bool has_baton(int index) const { return local_rank(index).mailbox.has_baton(); }

  /// Sends one message to `count` readers, of whom `reader_at` gives each. `fill` writes its bytes
  /// where it is told. A rank should only use a crate or a baton if it gets some in return.
  template <typename ReaderAt, typename Fill>
  [[gnu::always_inline]] void send(Outbox& outbox, std::size_t count, ReaderAt reader_at,
                                   const Header& header, std::size_t bytes, bool may_use_crate,
                                   Fill fill) {
    const bool may_use_baton = may_use_crate && bytes <= short_message_bytes;
    if (bytes > Descriptor::inline_bytes) {
      if (!may_use_baton) {
        local_rank(reader_at(0)).mailbox.prepare_to_post();
      }
      Payload payload;
      fill(make_room(outbox, header, bytes, count, may_use_crate, payload));
      for (std::size_t nth = 0; nth < count; ++nth) {
        Mailbox& mailbox = local_rank(reader_at(nth)).mailbox;
        if (may_use_baton && mailbox.has_baton() && payload.carrier != Carrier::stream) {
          mailbox.pass_baton(payload.carrier, 0, header,
                             [&](std::byte* data) { payload.write_to(data); });
        } else {
          post(outbox, reader_at(nth), header, payload);
        }
      }
      return;
    }
    for (std::size_t nth = 0; nth < count; ++nth) {
      LocalRank& to = local_rank(reader_at(nth));
      if (may_use_baton && to.mailbox.has_baton()) {
        to.mailbox.pass_baton(Carrier::descriptor, bytes, header, fill);
      } else if (!to.backlog.empty() ||
                 !to.mailbox.try_post(Carrier::descriptor, bytes, header, fill)) [[unlikely]] {
        fill(post_later(outbox, to, header, {Carrier::descriptor, 0, bytes}));
      }
    }
  }
  /// False once a reader has been refused one of this rank's loans.
  [[nodiscard]] bool can_lend() const { return can_lend_; }
  /// Has readers copy straight from `data`; none if they may not, or the pool is full.
  std::optional<Payload> lend(Outbox& outbox, const Header& header, const std::byte* data,
                              std::size_t bytes, std::size_t readers);

  void post(Outbox& outbox, int reader, const Header& header, const Payload& payload) {
    LocalRank& to = local_rank(reader);
    if (!to.backlog.empty() || payload.carrier == Carrier::stream ||
        !to.mailbox.try_post(payload.carrier, 0, header,
                             [&](std::byte* data) { payload.write_to(data); })) {
      post_later(outbox, to, header, payload);
    }
  }
  /// Posts what has had to wait. True once the outbox needs its task no more.
  bool is_clear(Outbox& outbox) {
    return (outbox.unposted == 0 && outbox.loans.empty() && outbox.copies.empty()) ||
           try_to_clear(outbox);
  }
  /// Grows whenever a descriptor that had to wait, or a fragment, moves.
  [[nodiscard]] std::uint64_t slow_moves() const { return slow_moves_; }

  Message find(int sender, std::uint64_t tag) {
    LocalRank& from = local_rank(sender);
    Message found;
    if (from.mailbox.any_baton([&](const Descriptor& baton, std::uint64_t position) {
          return baton.header.tag == tag && (found = message_in(baton, sender, position));
        })) {
      return found;
    }
    const std::uint64_t head = from.mailbox.head();
    if (!from.mailbox.has_come(head)) {
      return from.spilled.empty() ? Message{} : search(sender, tag);
    }
    if (from.mailbox.at(head).header.tag == tag && from.mailbox.carrier(head) < Carrier::stream) {
      return message_at(sender, head);
    }
    return search(sender, tag);
  }
  /// False if the system refuses. The message is then released, and comes again in another way.
  [[nodiscard]] bool read_loan(const Message& message, std::size_t offset, std::size_t bytes,
                               std::byte* into);
  /// Ends the reading. The caller may keep a message's crate for itself.
  void release(const Message& message, bool keeps_crate = false) {
    LocalRank& from = local_rank(message.sender);
    if (message.carrier != Carrier::descriptor && !release_bytes(message, keeps_crate)) {
      return;
    }
    from.mailbox.take(message.position);
    from.vain_searches = 0;
  }
  /// For a sender that waits for nobody, and so may be calls ahead.
  void look_ahead(const Message& message) const {
    const Mailbox& mailbox = local_rank(message.sender).mailbox;
    const std::uint64_t next = message.position + 1;
    __builtin_prefetch(&mailbox.at(next));
    __builtin_prefetch(&mailbox.at(next + 1));
    if (message.carrier == Carrier::pool && next < Mailbox::first_baton && mailbox.has_come(next) &&
        mailbox.carrier(next) == Carrier::pool) {
      const Message later = message_at(message.sender, next);
      for (std::size_t at = 0; at < std::min(later.bytes, Pool::unit_bytes);
           at += cache_line_bytes) {
        __builtin_prefetch(later.data + at);
      }
    }
  }

  /// Shows the oldest `most_each` messages that wait in each mailbox, with their senders' job
  /// ranks.
  void visit_unexpected(std::size_t most_each,
                        const std::function<void(int, const Header&)>& visit) const;

 private:
  struct Unposted {
    Header header;
    Payload payload;
    Outbox* outbox;
    std::size_t streamed_bytes = 0;
    Descriptor::Data data{};
  };
  struct Spilled {
    Header header;
    std::vector<std::byte> bytes;
  };
  struct LocalRank {
    Mailbox mailbox;
    Peer peer;
    std::list<Unposted> backlog;
    std::unordered_map<std::uint64_t, Spilled> spilled;
    Spilled streaming;
    std::size_t streaming_bytes = 0;
    int vain_searches = 0;
  };

  [[nodiscard]] LocalRank& local_rank(int index) {
    return local_ranks_[static_cast<std::size_t>(index)];
  }
  [[nodiscard]] const LocalRank& local_rank(int index) const {
    return local_ranks_[static_cast<std::size_t>(index)];
  }

  std::byte* make_room(Outbox& outbox, const Header& header, std::size_t bytes, std::size_t readers,
                       bool may_use_crate, Payload& payload);
  /// Returns where a short message's bytes go.
  std::byte* post_later(Outbox& outbox, LocalRank& to, const Header& header,
                        const Payload& payload);
  bool try_post(Mailbox& mailbox, Unposted& message);
  bool try_to_clear(Outbox& outbox);
  /// True once no reader needs it.
  bool settle(Outbox& outbox, Loan& loan);
  void refuse_loan(const Message& message);

  [[nodiscard]] Message message_at(int sender, std::uint64_t position) const {
    return message_in(local_rank(sender).mailbox.at(position), sender, position);
  }
  [[nodiscard]] Message message_in(const Descriptor& descriptor, int sender,
                                   std::uint64_t position) const {
    const LocalRank& from = local_rank(sender);
    Message message{&descriptor.header,
                    descriptor.data.data(),
                    Mailbox::inline_bytes(descriptor),
                    Mailbox::carrier(descriptor),
                    sender,
                    0,
                    position};
    if (message.carrier != Carrier::descriptor) {
      const Payload reference = Payload::in(message.data, message.carrier);
      message.bytes = reference.bytes;
      message.crate = static_cast<CrateNumber>(reference.location);
      message.data = message.carrier == Carrier::crate
                         ? crates_.address(message.crate)
                         : from.peer.arena->pool.data() + reference.location;
    }
    return message;
  }
  Message search(int sender, std::uint64_t tag);
  void take_fragment(LocalRank& from, std::uint64_t position);
  void spill(int sender);
  /// False if the message has no descriptor any more.
  bool release_bytes(const Message& message, bool keeps_crate);

  int own_index_;
  bool can_read_peers_;
  bool can_lend_;
  CrateStock crates_;
  Pool pool_;
  SlotTable slots_;
  StoreGauge one_way_stores_;
  std::vector<LocalRank> local_ranks_;
  std::vector<LocalRank*> with_backlog_;
  std::uint64_t slow_moves_ = 0;
};

}  // namespace tutti
