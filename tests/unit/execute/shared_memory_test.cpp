// The parts that move bytes within a host, each by itself.
#include <memory>
#include <random>
#include <set>
#include <vector>

#include "cluster.hpp"

#include "unit_test.hpp"

namespace tutti::test {
namespace {

struct alignas(cache_line_bytes) Area {
  std::array<std::byte, 1024> bytes;
};
using Areas = std::array<Area, 5>;

void braids_copy_as_three_copies_in_a_row_do(void**) {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto sets = static_cast<unsigned>(best_instruction_set()) + 1;
  for (unsigned trial = 0; trial < 3000; ++trial) {
    Areas actual;
    for (Area& area : actual) {
      std::ranges::generate(area.bytes, [&] { return static_cast<std::byte>(random()); });
    }
    Areas expected = actual;
    const auto move = [&](std::size_t to, std::size_t to_shift, std::size_t from,
                          std::size_t from_shift) {
      const std::size_t bytes = random() % 4 == 0 ? 0 : random() % 900;
      std::memcpy(&expected[to].bytes[to_shift], &expected[from].bytes[from_shift], bytes);
      return Move{&actual[to].bytes[to_shift], &actual[from].bytes[from_shift], bytes};
    };
    const auto shift = [&] { return random() % 2 * (random() % 100); };
    copy_braided({.arrival = move(1, shift(), 0, 0),
                  .local = move(2, shift(), 3, shift()),
                  .refill = move(0, 0, 4, shift()),
                  .streams = trial / sets % 2 == 0},
                 static_cast<InstructionSet>(trial % sets));
    assert_memory_equal(actual.data(), expected.data(), sizeof actual);
  }
}

void short_and_long_copies_move_just_their_bytes(void**) {
  std::vector<std::byte> from(long_copy_bytes + 200);
  std::ranges::generate(from, [next = 0]() mutable { return static_cast<std::byte>(++next | 1); });
  for (std::size_t bytes = 0; bytes < from.size(); ++bytes) {
    std::vector<std::byte> to(from.size() + 1);
    std::vector<std::byte> expected = to;
    std::memcpy(&expected[1], from.data(), bytes);
    copy_bytes(&to[1], from.data(), bytes);
    assert_true(to == expected);
  }
}

void a_surplus_of_crates_goes_back_to_its_maker(void**) {
  const auto arenas = std::make_unique<std::array<Arena, 3>>();
  const std::vector<Arena*> all = {&arenas->at(0), &arenas->at(1), &arenas->at(2)};
  CrateStock hoarder{all, 0};
  CrateStock first{all, 1};
  CrateStock second{all, 2};
  for (CrateStock* giver : {&first, &second}) {
    for (std::size_t count = 0; count < Arena::crate_count; ++count) {
      hoarder.keep(giver->take().value());
    }
  }
  assert_false(first.take().has_value());
  std::set<std::byte*> places;
  for (const auto& [stock, count] :
       {std::pair{&hoarder, 2 * Arena::crate_count}, std::pair{&second, Arena::crate_count}}) {
    for (std::size_t taken = 0; taken < count; ++taken) {
      places.insert(stock->address(stock->take().value()));
    }
    assert_false(stock->take().has_value());
  }
  assert_int_equal(places.size(), 3 * Arena::crate_count);
}

struct MailboxPair {
  static constexpr std::size_t capacity = 32;

  std::array<std::shared_ptr<Arena>, 2> arenas = {make_arena(), make_arena()};
  Mailbox writer{*arenas[0], 0, *arenas[1], 1, capacity};
  Mailbox reader{*arenas[1], 1, *arenas[0], 0, capacity};

  bool post(std::uint64_t tag) {
    return writer.try_post(Carrier::descriptor, 5, {.tag = tag}, [](std::byte*) {});
  }
};

void a_descriptor_of_an_earlier_lap_has_not_come(void**) {
  MailboxPair pair;
  for (std::uint64_t position = 0; position < 5 * MailboxPair::capacity; ++position) {
    assert_false(pair.reader.has_come(position));
    assert_true(pair.post(position));
    assert_true(pair.reader.has_come(position));
    assert_int_equal(pair.reader.at(position).header.tag, position);
    assert_int_equal(Mailbox::inline_bytes(pair.reader.at(position)), 5);
    pair.reader.take(position);
  }
}

void a_ring_is_full_until_its_oldest_descriptor_is_taken(void**) {
  MailboxPair pair;
  for (std::uint64_t first = 0; first < 3 * MailboxPair::capacity; first += MailboxPair::capacity) {
    const std::uint64_t end = first + MailboxPair::capacity;
    for (std::uint64_t position = first; position < end; ++position) {
      assert_true(pair.post(position));
    }
    for (std::uint64_t position = end; position-- > first;) {
      assert_false(pair.post(0));
      assert_true(pair.reader.is_past_room(end));
      assert_false(pair.reader.is_taken(position));
      pair.reader.take(position);
    }
    assert_int_equal(pair.reader.head(), end);
  }
}

void each_baton_can_be_taken_once_and_in_any_order(void**) {
  MailboxPair pair;
  const std::array ends = {&pair.writer, &pair.reader};
  std::array<std::set<std::uint64_t>, 2> on_the_way;
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (std::uint64_t tag = 0; tag < 1000;) {
    const std::size_t side = random() % 2;
    std::set<std::uint64_t> seen;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> tags_and_positions;
    ends[side]->any_baton([&](const Descriptor& baton, std::uint64_t position) {
      seen.insert(tags_and_positions.emplace_back(baton.header.tag, position).first);
      return false;
    });
    assert_true(seen == on_the_way[side]);
    if (!seen.empty() && random() % 2 == 0) {
      const auto [taken, position] = tags_and_positions[random() % seen.size()];
      on_the_way[side].erase(taken);
      ends[side]->take(position);
    } else if (ends[side]->has_baton()) {
      on_the_way[1 - side].insert(++tag);
      ends[side]->pass_baton(Carrier::descriptor, 0, {.tag = tag}, [](std::byte*) {});
    }
  }
}

void the_pool_never_hands_out_what_is_unread(void**) {
  const std::shared_ptr<Arena> arena = make_arena();
  Pool pool{*arena};
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::map<std::byte*, std::size_t> unread;
  const auto read_once = [&](auto buffer) {
    return --Pool::readers_of(buffer->first) == 0 ? void(unread.erase(buffer)) : void();
  };
  int refusals = 0;
  for (int step = 0; step < 20'000; ++step) {
    const std::size_t bytes = random() % (2U << random() % 18);
    if (std::byte* buffer = pool.allocate({}, bytes, 1 + random() % 2)) {
      const auto next = unread.lower_bound(buffer);
      assert_true(buffer + bytes <=
                  (next == unread.end() ? arena->pool.end() : next->first - cache_line_bytes));
      assert_true(next == unread.begin() ||
                  std::prev(next)->first + std::prev(next)->second <= buffer - cache_line_bytes);
      unread[buffer] = bytes;
    } else {
      ++refusals;
      for (std::size_t reads = unread.size(); reads > 0 && !unread.empty(); --reads) {
        read_once(std::next(unread.begin(), static_cast<long>(random() % unread.size())));
      }
    }
  }
  assert_in_range(refusals, 10, 2000);
  while (!unread.empty()) {
    read_once(unread.begin());
  }
  assert_non_null(pool.allocate({}, sizeof arena->pool - cache_line_bytes, 1));
}

void only_its_own_teams_earlier_messages_hold_a_call_back(void**) {
  const std::shared_ptr<Arena> arena = make_arena();
  Pool pool{*arena};
  const std::byte* buffer = pool.allocate({1, 5}, 8000, 1);
  assert_true(pool.admits({1, 6}, 1000, 10'000));
  assert_false(pool.admits({1, 6}, 4000, 10'000));
  assert_true(pool.admits({1, 4}, 4000, 10'000));
  assert_true(pool.admits({2, 6}, 4000, 10'000));
  Pool::readers_of(buffer) = 0;
  assert_true(pool.admits({1, 6}, 20'000, 10'000));
}

void the_gauge_follows_a_reader_that_moves(void**) {
  StoreGauge gauge;
  const auto streamed_of_2000 = [&](std::uint64_t cached_ticks) {
    int streamed = 0;
    for (int message = 0; message < 2000; ++message) {
      streamed += gauge.streams() ? 1 : 0;
      const std::uint64_t interruption = message % 5 == 0 ? 1'000'000 : 0;
      gauge.record(interruption + (gauge.streams() ? 1000 : cached_ticks), 32 << 10);
    }
    return streamed;
  };
  assert_in_range(streamed_of_2000(900), 1, 40);
  assert_in_range(streamed_of_2000(3000), 1950, 1999);
  streamed_of_2000(900);
  assert_in_range(streamed_of_2000(900), 1, 40);
}

}  // namespace
}  // namespace tutti::test

int main() {
  using namespace tutti::test;
  const CMUnitTest tests[] = {
      cmocka_unit_test(braids_copy_as_three_copies_in_a_row_do),
      cmocka_unit_test(short_and_long_copies_move_just_their_bytes),
      cmocka_unit_test(a_surplus_of_crates_goes_back_to_its_maker),
      cmocka_unit_test(a_descriptor_of_an_earlier_lap_has_not_come),
      cmocka_unit_test(a_ring_is_full_until_its_oldest_descriptor_is_taken),
      cmocka_unit_test(each_baton_can_be_taken_once_and_in_any_order),
      cmocka_unit_test(the_pool_never_hands_out_what_is_unread),
      cmocka_unit_test(only_its_own_teams_earlier_messages_hold_a_call_back),
      cmocka_unit_test(the_gauge_follows_a_reader_that_moves),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
