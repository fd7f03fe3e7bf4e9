// The parts that move bytes within a host, each by itself.
#include <memory>
#include <random>
#include <set>
#include <vector>

#include "reduce/copy.hpp"
#include "transport/shm/crates.hpp"
#include "transport/shm/store_gauge.hpp"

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
  CrateStock hoarder{all, 0, false};
  CrateStock first{all, 1, false};
  CrateStock second{all, 2, false};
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
      cmocka_unit_test(the_gauge_follows_a_reader_that_moves),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
