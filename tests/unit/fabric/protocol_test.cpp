#include "transport/fabric/protocol.hpp"

#include <thread>

#include "fake_wire.hpp"
#include "message.hpp"
#include "unit_test.hpp"

namespace {

using tutti::fabric::Courier;
using tutti::fabric::Protocol;

constexpr std::size_t long_bytes = Courier::eager_bytes + 1;
constexpr std::size_t piece_bytes = Courier::eager_bytes + 100;

/// Ranks that, like real ones, make progress only while they have a transfer open.
class Ranks {
 public:
  struct Shape {
    int count = 2;
    int job_size = 4;
    unsigned seed = 1;
    bool is_threaded = false;
  };

  explicit Ranks(const Shape& shape) : network(shape.seed) {
    for (int rank = 0; rank < shape.count; ++rank) {
      Protocol& protocol =
          protocols_.emplace_back(network.wire_of(rank), rank, shape.job_size, shape.is_threaded);
      for (int peer = 0; peer < shape.count; ++peer) {
        protocol.add_peer(peer, static_cast<std::uint64_t>(peer), piece_bytes);
      }
    }
  }

  Protocol& operator[](int rank) { return protocols_[static_cast<std::size_t>(rank)]; }

  struct Letter {
    int from = 0;
    int to = 1;
    std::uint32_t tag = 0;
    std::size_t bytes = 0;
    std::size_t capacity = bytes;
    std::size_t stamp = 0;
  };

  void send(const Letter& letter) {
    open(letter.from, letter.to, letter).send_over((*this)[letter.from]);
  }
  void receive(const Letter& letter) {
    open(letter.to, letter.from, letter).receive_over((*this)[letter.to]);
  }

  /// Checks and destroys each message as soon as it is done.
  void step() {
    for (auto& [rank, messages] : open_) {
      if (!messages.empty()) {
        Protocol& protocol = (*this)[rank];
        protocol.progress();
        messages.remove_if([&protocol](Message& message) {
          const bool is_done = message.is_done(protocol);
          assert_true(!is_done || message.is_intact());
          return is_done;
        });
      }
    }
  }

  /// Runs until nothing moves, and returns how many messages are still open.
  std::size_t settle() {
    for (int idle_steps = 0; idle_steps < 60 && open_count() > 0; ++idle_steps) {
      const std::pair before(open_count(), network.messages_sent);
      step();
      idle_steps = before == std::pair(open_count(), network.messages_sent) ? idle_steps : 0;
    }
    return open_count();
  }

  void pass(const Letter& letter) {
    send(letter);
    receive(letter);
  }

  FakeNetwork network;

 private:
  Message& open(int rank, int peer, const Letter& letter) {
    return open_[rank].emplace_back(peer, letter.tag, letter.bytes, letter.capacity, letter.stamp);
  }

  [[nodiscard]] std::size_t open_count() const {
    std::size_t count = 0;
    for (const auto& [rank, messages] : open_) {
      count += messages.size();
    }
    return count;
  }

  std::deque<Protocol> protocols_;
  std::map<int, std::list<Message>> open_;
};

void every_size_arrives(void**) {
  Ranks ranks({});
  for (const std::size_t capacity : {0UL, 1UL, 1024UL, 1025UL, Courier::eager_bytes, long_bytes,
                                     piece_bytes, piece_bytes + 1, 3 * piece_bytes}) {
    for (const std::size_t bytes : {0UL, capacity / 2, capacity}) {
      ranks.pass({.tag = (1 << 24) - 1, .bytes = bytes, .capacity = capacity, .stamp = bytes});
      assert_int_equal(ranks.settle(), 0);
    }
  }
}

void an_exchange_of_short_messages_needs_no_others(void**) {
  Ranks ranks({});
  constexpr std::size_t rounds = 70000;  // The sequence numbers wrap.
  for (std::size_t round = 0; round < rounds; ++round) {
    ranks.pass({.from = 0, .to = 1, .bytes = 8, .stamp = round});
    ranks.pass({.from = 1, .to = 0, .bytes = 8, .stamp = round});
    assert_int_equal(ranks.settle(), 0);
  }
  assert_int_equal(ranks.network.messages_sent, 2 * rounds);
}

void a_long_message_needs_one_other(void**) {
  Ranks ranks({});
  ranks.pass({.bytes = long_bytes});
  assert_int_equal(ranks.settle(), 0);
  assert_in_range(ranks.network.messages_sent, 2, 3);  // The wire may refuse the receive at first.
}

void a_flood_is_bounded_and_holds_up_nothing(void**) {
  Ranks ranks({});
  constexpr std::size_t count = 400;
  ranks.receive({.tag = 2, .bytes = 8});
  for (std::size_t index = 0; index < count; ++index) {
    ranks.send({.tag = 1, .bytes = 10000, .stamp = index});
  }
  const std::size_t held_back = ranks.settle() - 1;
  assert_in_range(ranks.network.bytes_sent, Protocol::most_early_bytes_per_peer / 2,
                  Protocol::most_early_bytes_per_peer);
  ranks.send({.tag = 2, .bytes = 8});
  assert_int_equal(ranks.settle(), held_back);
  for (std::size_t index = 0; index < count; ++index) {
    ranks.receive({.tag = 1, .bytes = 10000, .stamp = index});
  }
  assert_int_equal(ranks.settle(), 0);
}

void idle_receives_hold_up_nothing(void**) {
  Ranks ranks({.count = 3});
  constexpr std::size_t count = 2 * FakeNetwork::Wire::least_receives;
  for (std::size_t index = 0; index < count; ++index) {
    ranks.receive({.from = 2, .bytes = 100, .capacity = long_bytes, .stamp = index});
  }
  ranks.pass({.bytes = long_bytes});
  assert_int_equal(ranks.settle(), count);
  for (std::size_t index = 0; index < count; ++index) {
    ranks.send({.from = 2, .bytes = 100, .capacity = long_bytes, .stamp = index});
  }
  assert_int_equal(ranks.settle(), 0);
}

void a_busy_pair_in_a_huge_job_earns_credits(void**) {
  Ranks ranks({.job_size = 100000});
  const auto messages_for = [&ranks](int count) {
    const std::size_t before = ranks.network.messages_sent;
    for (int index = 0; index < count; ++index) {
      ranks.pass({.from = index % 2, .to = 1 - index % 2, .bytes = 20000});
      assert_int_equal(ranks.settle(), 0);
    }
    return ranks.network.messages_sent - before;
  };
  assert_true(messages_for(2) >= 6);
  assert_int_equal(messages_for(20), 20);
}

/// Ranks start their ends of the same messages at unrelated times, in order only within a tag.
void random_traffic_arrives(void**) {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    Ranks ranks({.count = 4, .job_size = seed % 2 == 0 ? 4 : 100000, .seed = seed});
    std::mt19937 random(seed);
    std::map<std::array<std::uint32_t, 4>, std::deque<Ranks::Letter>> unstarted;
    for (std::size_t stamp = 0; stamp < 500; ++stamp) {
      const auto from = static_cast<std::uint32_t>(random() % 4);
      const auto to = static_cast<std::uint32_t>((from + 1 + random() % 3) % 4);
      const auto tag = static_cast<std::uint32_t>(random() % 3);
      const std::size_t capacity = random() % (1U << random() % 20);
      const Ranks::Letter letter{static_cast<int>(from),
                                 static_cast<int>(to),
                                 tag,
                                 random() % (capacity + 1),
                                 capacity,
                                 stamp};
      unstarted[{from, to, tag, 0}].push_back(letter);
      unstarted[{from, to, tag, 1}].push_back(letter);
    }
    while (!unstarted.empty()) {
      const auto next =
          std::next(unstarted.begin(), static_cast<long>(random() % unstarted.size()));
      auto& [end, letters] = *next;
      end.back() == 0 ? ranks.send(letters.front()) : ranks.receive(letters.front());
      letters.pop_front();
      if (letters.empty()) {
        unstarted.erase(next);
      }
      if (random() % seed == 0) {
        ranks.step();
      }
    }
    assert_int_equal(ranks.settle(), 0);
  }
}

void threads_share_a_transport(void**) {
  Ranks ranks({.is_threaded = true});
  std::atomic<int> intact = 0;
  const auto exchange = [&](int rank, std::uint32_t tag) {
    Protocol& protocol = ranks[rank];
    for (std::size_t round = 0; round < 20; ++round) {
      const std::size_t bytes = round % 5 == 0 ? long_bytes : round;
      Message incoming(1 - rank, tag, bytes, bytes, round + tag);
      Message outgoing(1 - rank, tag, bytes, bytes, round + tag);
      incoming.receive_over(protocol);
      outgoing.send_over(protocol);
      while (!incoming.is_done(protocol) || !outgoing.is_done(protocol)) {
        protocol.progress();
        std::this_thread::yield();
      }
      intact += incoming.is_intact() ? 1 : 0;
    }
  };
  {
    const std::array threads{std::jthread(exchange, 0, 1), std::jthread(exchange, 0, 2),
                             std::jthread(exchange, 1, 1), std::jthread(exchange, 1, 2)};
  }
  assert_int_equal(intact, 80);
}

void a_failure_names_the_peer_and_lasts(void**) {
  Ranks ranks({});
  ranks.network.do_sends_fail = true;
  ranks.send({.bytes = 8});
  assert_contains(error_of([&] { ranks.settle(); }), "send to rank 1: Connection reset");
  assert_contains(error_of([&] { ranks[0].progress(); }), "send to rank 1");
}

void a_failed_greeting_harms_nothing(void**) {
  Ranks ranks({});
  ranks.network.do_sends_fail = true;
  ranks[0].greet(1);
  ranks.receive({.from = 1, .to = 0});
  assert_int_equal(ranks.settle(), 1);
  assert_false(ranks[0].have_greetings_passed(1, 1));
  ranks.network.do_sends_fail = false;
  ranks.send({.from = 1, .to = 0});
  assert_int_equal(ranks.settle(), 0);
}

void an_overlong_message_is_refused(void**) {
  Ranks ranks({});
  ranks.send({.bytes = 16});
  ranks.receive({.bytes = 8});
  assert_contains(error_of([&] { ranks.settle(); }), "rank 0 sent 16 bytes where at most 8");
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(every_size_arrives),
                              cmocka_unit_test(an_exchange_of_short_messages_needs_no_others),
                              cmocka_unit_test(a_long_message_needs_one_other),
                              cmocka_unit_test(a_flood_is_bounded_and_holds_up_nothing),
                              cmocka_unit_test(idle_receives_hold_up_nothing),
                              cmocka_unit_test(a_busy_pair_in_a_huge_job_earns_credits),
                              cmocka_unit_test(random_traffic_arrives),
                              cmocka_unit_test(threads_share_a_transport),
                              cmocka_unit_test(a_failure_names_the_peer_and_lasts),
                              cmocka_unit_test(a_failed_greeting_harms_nothing),
                              cmocka_unit_test(an_overlong_message_is_refused)};
#ifdef __SANITIZE_THREAD__
  cmocka_set_test_filter("threads_*");
#endif
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
