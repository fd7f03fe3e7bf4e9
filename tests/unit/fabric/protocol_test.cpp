#include "transport/network/protocol.hpp"

#include "fake_wire.hpp"
#include "message.hpp"
#include "unit_test.hpp"

namespace {

using tutti::network::Protocol;

constexpr std::size_t eager_bytes = FakeNetwork::eager_bytes;
constexpr std::size_t long_bytes = eager_bytes + 1;
constexpr std::size_t piece_bytes = FakeNetwork::piece_bytes;
constexpr std::uint64_t job_key = 0x0123456789abcdef;

bool takes_offers = false;  // Every test runs on both kinds of wire.

/// Ranks that, like real ones, make progress only while they have a transfer open.
class Ranks {
 public:
  struct Shape {
    int count = 2;
    int job_size = 4;
    unsigned seed = 1;
    bool leaves_out_zeros = false;
  };

  explicit Ranks(const Shape& shape) : network(shape.seed, takes_offers) {
    for (int rank = 0; rank < shape.count; ++rank) {
      protocols_.emplace_back(network.wire_of(rank), Protocol::Job{rank, shape.job_size, job_key});
      if (shape.leaves_out_zeros) {
        protocols_.back().leave_out_zeros(spared_bytes);
      }
    }
  }

  Protocol& operator[](int rank) { return protocols_[static_cast<std::size_t>(rank)]; }

  struct Route {
    int from = 0;
    int to = 1;
    std::uint64_t tag = 0;
    std::size_t bytes = 0;
    std::size_t room = bytes;
    std::size_t stamp = 0;
  };

  void send(const Route& route) {
    open(route.from, route.to, route.bytes, route).send_over((*this)[route.from]);
  }
  void receive(const Route& route) {
    open(route.to, route.from, route.room, route).receive_over((*this)[route.to]);
  }

  /// Checks and destroys each message as soon as it is done.
  void step() {
    for (auto& [rank, messages] : open_) {
      if (!messages.empty()) {
        (*this)[rank].progress();
        messages.remove_if([](Message& message) {
          const bool is_done = message.is_done();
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

  void pass(const Route& route) {
    send(route);
    receive(route);
  }

  FakeNetwork network;
  std::atomic<std::uint64_t> spared_bytes = 0;

 private:
  Message& open(int rank, int peer, std::size_t room, const Route& route) {
    return open_[rank].emplace_back(peer, route.tag, route.bytes, room, route.stamp);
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

void every_size_arrives_in_every_room(void**) {
  const std::array sizes{0UL,        1UL,         1024UL,          1025UL,         eager_bytes,
                         long_bytes, piece_bytes, piece_bytes + 1, 3 * piece_bytes};
  Ranks ranks({});
  for (const std::size_t room : sizes) {
    for (const std::size_t bytes : sizes) {
      ranks.pass({.tag = ~room, .bytes = bytes, .room = room, .stamp = bytes});
      assert_int_equal(ranks.settle(), 0);
    }
  }
}

/// What is left of them goes eagerly, by rendezvous, or, past the longest piece, with its zeros.
void messages_without_their_zeros_arrive_in_every_room(void**) {
  const std::array sizes{0UL, 1023UL, 1055UL, long_bytes, piece_bytes, piece_bytes + 1};
  Ranks ranks({.leaves_out_zeros = true});
  for (const std::size_t room : sizes) {
    for (const std::size_t bytes : sizes) {
      for (std::size_t zero_quarters = 0; zero_quarters < 4; ++zero_quarters) {
        const std::uint64_t before = ranks.spared_bytes;
        ranks.pass({.bytes = bytes, .room = room, .stamp = zero_quarters});
        assert_int_equal(ranks.settle(), 0);
        assert_int_equal(ranks.spared_bytes != before,
                         zero_quarters != 0 && bytes >= 1024 && bytes <= piece_bytes);
      }
    }
  }
}

void zeros_stay_off_the_wire(void**) {
  Ranks ranks({.leaves_out_zeros = true});
  ranks.pass({.bytes = 64 << 10, .stamp = 3});
  assert_int_equal(ranks.settle(), 0);
  assert_int_equal(ranks.spared_bytes, (48 << 10) - 256);
  assert_int_equal(ranks.network.bytes_sent, (16 << 10) + 256 + sizeof(tutti::network::Frame));
}

void encodings_take_bounded_memory(void**) {
  using tutti::network::Encoder;
  std::atomic<std::uint64_t> spared_bytes = 0;
  Encoder encoder;
  encoder.start(spared_bytes);
  std::vector<std::byte> zeros(Encoder::most_message_bytes);
  const auto encode = [&] {
    std::span data{zeros};
    return encoder.encode(data);
  };
  std::vector<Encoder::Staged> staged(Encoder::most_staged_bytes / zeros.size());
  std::ranges::generate(staged, encode);
  assert_true(staged.back() != nullptr && encode() == nullptr);
  staged.pop_back();
  assert_true(encode() != nullptr);
}

void a_damaged_message_is_refused(void**) {
  const std::array<std::byte, 40> carried{};
  std::array<std::byte, 64> room{};
  for (const std::size_t encoded_bytes : {0U, 39U, 40U}) {
    tutti::network::Frame frame{.source = 3};
    frame.set_bytes(1 << 20, encoded_bytes);
    assert_contains(error_of([&] { land(frame, carried, room); }), "from rank 3 is damaged");
  }
}

void an_exchange_of_short_messages_needs_no_others(void**) {
  Ranks ranks({});
  constexpr std::size_t rounds = 20000;  // They use up a window.
  for (std::size_t round = 0; round < rounds; ++round) {
    ranks.pass({.from = 0, .to = 1, .bytes = 8, .stamp = round});
    ranks.pass({.from = 1, .to = 0, .bytes = 8, .stamp = round});
    assert_int_equal(ranks.settle(), 0);
  }
  assert_int_equal(ranks.network.messages_sent, 2 * rounds);
}

void a_long_message_makes_one_rendezvous(void**) {
  Ranks ranks({});
  ranks.pass({.bytes = long_bytes});
  assert_int_equal(ranks.settle(), 0);
  assert_int_equal(ranks.network.messages_sent, takes_offers ? 2 : 3);
}

/// The fake socket is tiny, so the receiver polls; but nothing that it says is needed.
void a_sender_runs_ahead_whatever_it_sent_before(void**) {
  constexpr std::size_t count = 250;
  Ranks ranks({.job_size = 4096});
  ranks.receive({.tag = 2});
  for (int round = 0; round < 12; ++round) {
    for (std::size_t index = 0; index < count; ++index) {
      ranks.send({.bytes = 64, .stamp = index});
    }
    assert_int_equal(ranks.settle(), 1);
    for (std::size_t index = 0; index < count; ++index) {
      ranks.receive({.bytes = 64, .stamp = index});
    }
    ranks.receive({.from = 1, .to = 0, .tag = 2});  // So that the sender polls too.
    ranks.settle();
    ranks.send({.from = 1, .to = 0, .tag = 2});
    assert_int_equal(ranks.settle(), 1);
  }
}

std::vector<std::uint64_t> unexpected_tags(Protocol& protocol, int from) {
  std::vector<std::uint64_t> tags;
  protocol.visit_unexpected([&](int peer, const tutti::Header& header) {
    assert_int_equal(peer, from);
    tags.push_back(header.tag);
  });
  return tags;
}

void unexpected_headers_are_seen_in_order(void**) {
  Ranks ranks({});
  const std::vector<std::uint64_t> tags{1ULL << 63, 1ULL << 40, 1ULL << 24, 7};
  const std::array sizes{5000UL, long_bytes, 0UL, 3 * piece_bytes};
  ranks.receive({});
  for (std::size_t index = 0; index < tags.size(); ++index) {
    ranks.send({.tag = tags[index], .bytes = sizes[index]});
  }
  assert_int_equal(ranks.settle(), 3);
  assert_true(unexpected_tags(ranks[1], 0) == tags);
  for (std::size_t index = tags.size(); index-- > 0;) {
    ranks.receive({.tag = tags[index], .bytes = sizes[index]});
    assert_int_equal(unexpected_tags(ranks[1], 0).size(), index);
  }
  assert_int_equal(ranks.settle(), 1);
}

void only_an_unmatched_receive_is_cancelled(void**) {
  Ranks ranks({});
  std::vector<std::byte> room(long_bytes);
  tutti::Transfer receive{.data = room.data(), .bytes = room.size()};
  ranks[1].receive(receive);
  ranks[1].cancel(receive);
  ranks.pass({.bytes = 8});
  assert_int_equal(ranks.settle(), 0);
  assert_false(receive.is_matched || Protocol::test(receive));

  ranks.receive({.tag = 2});
  ranks.send({.bytes = long_bytes});
  ranks.settle();
  ranks[1].receive(receive);
  assert_true(receive.is_matched && !Protocol::test(receive));
  ranks[1].cancel(receive);
  assert_int_equal(ranks.settle(), 1);
  assert_true(Protocol::test(receive));
}

/// Another job's rank 0 has been given our address, and so has something that is no job at all.
void strangers_are_not_heard(void**) {
  Ranks ranks({});
  Protocol other_job(ranks.network.wire_of(2), {.size = 4, .key = job_key + 1});
  Message stray(1, 0, 8, 8, 99);
  stray.send_over(other_job);
  const auto noise = ranks.network.wire_of(3);
  FakeNetwork::Context context{};
  const std::vector junk(8, std::byte{0xff});
  const auto make_noise = [&](FakeNetwork::Lane lane) {
    while (!noise->send(1, {.lane = lane}, junk, {}, context)) {
    }
    noise->poll();
  };
  make_noise(FakeNetwork::Lane::small);
  make_noise(FakeNetwork::Lane::granted);
  while (!stray.is_done()) {
    other_job.progress();
  }
  ranks.receive({.bytes = 8});
  assert_int_equal(ranks.settle(), 1);
  assert_true(unexpected_tags(ranks[1], 0).empty());
  ranks.send({.bytes = 8});
  ranks.pass({.bytes = 3 * piece_bytes});
  assert_int_equal(ranks.settle(), 0);
}

void a_flood_is_bounded_and_holds_up_nothing(void**) {
  Ranks ranks({});
  constexpr std::size_t count = 400;
  ranks.receive({.tag = 2, .bytes = 8});
  for (std::size_t index = 0; index < count; ++index) {
    ranks.send({.tag = 1, .bytes = 10000, .stamp = index});
  }
  const std::size_t held_back = ranks.settle() - 1;
  assert_in_range(ranks.network.bytes_sent, Protocol::widest_window_bytes / 2,
                  Protocol::widest_window_bytes);
  ranks.send({.tag = 2, .bytes = 8});
  assert_int_equal(ranks.settle(), held_back);
  for (std::size_t index = 0; index < count; ++index) {
    ranks.receive({.tag = 1, .bytes = 10000, .stamp = index});
  }
  assert_int_equal(ranks.settle(), 0);
}

/// Rank 2 starts long messages and then stays away.
void an_absent_sender_holds_up_nobody(void**) {
  Ranks ranks({.count = 3});
  constexpr std::size_t count = 2 * FakeNetwork::Wire::least_receives;
  constexpr std::size_t bytes = piece_bytes + 1;
  std::list<Message> sends;
  for (std::size_t index = 0; index < count; ++index) {
    sends.emplace_back(1, 0, bytes, bytes, index).send_over(ranks[2]);
  }
  while (unexpected_tags(ranks[1], 2).size() < count) {
    ranks[2].progress();
    ranks[1].progress();
  }
  for (std::size_t index = 0; index < count; ++index) {
    ranks.receive({.from = 2, .bytes = bytes, .stamp = index});
  }
  ranks.pass({.bytes = bytes});
  assert_int_equal(ranks.settle(), count);
  ranks.receive({.from = 0, .to = 2});
  assert_int_equal(ranks.settle(), 1);
}

void a_busy_pair_in_a_huge_job_earns_credits(void**) {
  Ranks ranks({.job_size = 100000});
  const auto burst = [&ranks] {
    const std::size_t before = ranks.network.bytes_sent;
    for (std::size_t index = 0; index < 8; ++index) {
      ranks.send({.bytes = 20000, .stamp = index});
    }
    ranks.settle();
    const std::size_t sent_ahead = (ranks.network.bytes_sent - before) / 20000;
    for (std::size_t index = 0; index < 8; ++index) {
      ranks.receive({.bytes = 20000, .stamp = index});
    }
    assert_int_equal(ranks.settle(), 1);
    return sent_ahead;
  };
  ranks.receive({.tag = 2});
  assert_int_equal(burst(), 3);
  assert_int_equal(burst(), 8);
}

/// Ranks start their ends of the same messages at unrelated times, in order only within a tag.
void random_traffic_arrives(void**) {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    Ranks ranks({.count = 4,
                 .job_size = seed % 2 == 0 ? 4 : 100000,
                 .seed = seed,
                 .leaves_out_zeros = seed % 3 != 0});
    std::mt19937 random(seed);
    std::map<std::array<std::uint32_t, 4>, std::deque<Ranks::Route>> unstarted;
    for (std::size_t stamp = 0; stamp < 500; ++stamp) {
      const auto from = static_cast<std::uint32_t>(random() % 4);
      const auto to = static_cast<std::uint32_t>((from + 1 + random() % 3) % 4);
      const auto tag = static_cast<std::uint32_t>(random() % 3);
      const std::size_t room = random() % (1U << random() % 19);
      const Ranks::Route route{static_cast<int>(from),
                               static_cast<int>(to),
                               tag,
                               random() % (room + room / 4 + 1),
                               room,
                               stamp};
      unstarted[{from, to, tag, 0}].push_back(route);
      unstarted[{from, to, tag, 1}].push_back(route);
    }
    while (!unstarted.empty()) {
      const auto next =
          std::next(unstarted.begin(), static_cast<long>(random() % unstarted.size()));
      auto& [end, routes] = *next;
      end.back() == 0 ? ranks.send(routes.front()) : ranks.receive(routes.front());
      routes.pop_front();
      if (routes.empty()) {
        unstarted.erase(next);
      }
      if (random() % seed == 0) {
        ranks.step();
      }
    }
    assert_int_equal(ranks.settle(), 0);
  }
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

}  // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(every_size_arrives_in_every_room),
                              cmocka_unit_test(messages_without_their_zeros_arrive_in_every_room),
                              cmocka_unit_test(zeros_stay_off_the_wire),
                              cmocka_unit_test(encodings_take_bounded_memory),
                              cmocka_unit_test(a_damaged_message_is_refused),
                              cmocka_unit_test(an_exchange_of_short_messages_needs_no_others),
                              cmocka_unit_test(a_long_message_makes_one_rendezvous),
                              cmocka_unit_test(a_sender_runs_ahead_whatever_it_sent_before),
                              cmocka_unit_test(unexpected_headers_are_seen_in_order),
                              cmocka_unit_test(only_an_unmatched_receive_is_cancelled),
                              cmocka_unit_test(strangers_are_not_heard),
                              cmocka_unit_test(a_flood_is_bounded_and_holds_up_nothing),
                              cmocka_unit_test(an_absent_sender_holds_up_nobody),
                              cmocka_unit_test(a_busy_pair_in_a_huge_job_earns_credits),
                              cmocka_unit_test(random_traffic_arrives),
                              cmocka_unit_test(a_failure_names_the_peer_and_lasts),
                              cmocka_unit_test(a_failed_greeting_harms_nothing)};
  const int failures = cmocka_run_group_tests_name("like libfabric", tests, nullptr, nullptr);
  takes_offers = true;
  return failures + cmocka_run_group_tests_name("like the native MPI", tests, nullptr, nullptr);
}
