#include "reduce/zero_runs.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <random>
#include <vector>

#include "unit_test.hpp"

namespace tutti {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::byte untouched{0xa5};

/// Runs of zeros, of noise, and of zeros with a single bit among them.
Bytes random_runs(std::mt19937& random) {
  Bytes bytes(random() % (1U << random() % 14));
  for (std::span rest{bytes}; !rest.empty();) {
    const std::span run = rest.first(std::min<std::size_t>(rest.size(), 1 + random() % 300));
    if (const auto kind = random() % 3; kind == 0) {
      std::ranges::generate(run, [&] { return static_cast<std::byte>(random()); });
    } else if (kind == 1) {
      run[random() % run.size()] = std::byte{1} << random() % 8;
    }
    rest = rest.subspan(run.size());
  }
  return bytes;
}

Bytes encoded(std::span<const std::byte> plain, InstructionSet set = best_instruction_set()) {
  Bytes room(room_for_encoding(plain.size()));
  const std::span used = std::span{room}.first(encode_zero_runs(plain, room.data(), set));
  // With no slack, so that a sanitizer sees any read past its end.
  return {used.begin(), used.end()};
}

void any_bytes_come_back_in_any_room(void**) {
  std::mt19937 random{1};
  for (int trial = 0; trial < 3000; ++trial) {
    const Bytes plain = random_runs(random);
    const auto set = random() % (static_cast<unsigned>(best_instruction_set()) + 1);
    Bytes room(trial % 2 == 0 ? plain.size() : random() % (2 * plain.size() + 1), untouched);
    assert_true(
        decode_zero_runs(encoded(plain, static_cast<InstructionSet>(set)), plain.size(), room));
    Bytes expected = plain;
    expected.resize(room.size(), untouched);
    assert_true(room == expected);
  }
}

void negative_zeros_and_nans_are_data(void**) {
  std::array<double, 64> numbers{};
  numbers[5] = -0.0;
  numbers[22] = std::numeric_limits<double>::signaling_NaN();
  numbers[63] = std::numeric_limits<double>::denorm_min();
  const std::span plain = std::as_bytes(std::span{numbers});
  const Bytes encoding = encoded(plain);
  assert_int_equal(encoding.size(), 2 + 3 * 32);
  Bytes room(plain.size(), untouched);
  assert_true(decode_zero_runs(encoding, plain.size(), room));
  assert_true(std::ranges::equal(room, plain));
}

void a_damaged_encoding_stays_within_the_room(void**) {
  constexpr std::size_t guard_bytes = 64;
  std::mt19937 random{2};
  int refusals = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const Bytes plain = random_runs(random);
    Bytes encoding = encoded(plain);
    std::size_t claimed_bytes = plain.size();
    if (const auto damage = random() % 4; damage == 0) {
      encoding.resize(random() % (2 * encoding.size() + 2), untouched);
    } else if (damage == 1) {
      claimed_bytes = std::size_t{random()} << 8 >> random() % 40;
    } else if (!encoding.empty()) {
      // Two flips may keep the count of set bits.
      for (unsigned flip = 1; flip < damage; ++flip) {
        encoding[random() % (1 + plain.size() / 256) % encoding.size()] ^= std::byte{1}
                                                                           << random() % 8;
      }
    }
    Bytes memory(random() % (plain.size() + 1) + 2 * guard_bytes, untouched);
    const std::span room = std::span{memory}.subspan(guard_bytes, memory.size() - 2 * guard_bytes);
    if (decode_zero_runs(encoding, claimed_bytes, room)) {
      std::ranges::fill(room, untouched);
    } else {
      ++refusals;
    }
    assert_int_equal(std::ranges::count(memory, untouched), memory.size());
  }
  assert_in_range(refusals, 8000, 19000);
}

void a_few_samples_tell_dense_data_from_sparse(void**) {
  Bytes bytes(64 << 10, untouched);
  assert_false(seems_to_have_zeros(bytes));
  for (const std::size_t period : {64U, 2048U, 4096U, 64U << 10}) {
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      bytes[at] = at % period < period / 2 ? untouched : std::byte{};
    }
    assert_true(seems_to_have_zeros(bytes));
  }
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(any_bytes_come_back_in_any_room),
      cmocka_unit_test(negative_zeros_and_nans_are_data),
      cmocka_unit_test(a_damaged_encoding_stays_within_the_room),
      cmocka_unit_test(a_few_samples_tell_dense_data_from_sparse),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
