#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "datatype/type_map.hpp"

#include "unit_test.hpp"

namespace tutti {
namespace {

using Places = std::vector<std::int64_t>;

/// A map beside the displacement of each of its bytes.
struct Sample {
  TypeMap map;
  Places places;
};

Places repeated(const Places& places, std::int64_t first, std::int64_t count, std::int64_t stride) {
  Places all;
  for (std::int64_t nth = 0; nth < count; ++nth) {
    for (const std::int64_t place : places) {
      all.push_back(first + nth * stride + place);
    }
  }
  return all;
}

class Sampler {
 public:
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return std::uniform_int_distribution{least, most}(random_);
  }

  Sample tree(int depth) {
    if (depth == 0) {
      Places places(
          static_cast<std::size_t>(between(0, 2) == 0 ? between(0, 80) : 1 << between(0, 4)));
      std::iota(places.begin(), places.end(), 0);
      return {TypeMap{std::ssize(places)}, places};
    }
    std::vector<TypeMap::Part> parts;
    Places places;
    for (std::int64_t left = between(1, 3); left > 0; --left) {
      const Sample inner = tree(static_cast<int>(between(0, depth - 1)));
      // Half of the time, what would make the bytes adjacent or the loops fuse.
      const std::int64_t next = places.empty() ? 0 : places.back() + 1 - inner.map.lowest();
      parts.push_back(
          {inner.map, either(next, 200), between(0, 4), either(inner.map.extent(), 90)});
      const TypeMap::Part& part = parts.back();
      const Places added = repeated(inner.places, part.displacement, part.count, part.stride);
      places.insert(places.end(), added.begin(), added.end());
    }
    return {{parts, either(either(std::ssize(places), 300), 0, parts[0].count * parts[0].stride)},
            places};
  }

 private:
  std::int64_t either(std::int64_t special, std::int64_t reach, std::int64_t centre = 0) {
    return between(0, 1) == 0 ? special : centre + between(-reach, reach);
  }

  std::mt19937_64 random_{1};
};

bool is_one_run(const Places& places) {
  return std::ranges::adjacent_find(places, [](auto one, auto next) { return next != one + 1; }) ==
         places.end();
}

void verify_range(const TypeMap& map, const Places& places, std::int64_t offset,
                  std::int64_t bytes) {
  const auto [lowest, highest] = std::ranges::minmax(places);
  std::vector<std::byte> memory(static_cast<std::size_t>(highest - lowest + 1));
  std::ranges::generate(memory,
                        [random = std::minstd_rand{}]() mutable { return std::byte(random()); });
  void* base = reinterpret_cast<void*>(reinterpret_cast<std::intptr_t>(memory.data()) - lowest);

  std::vector<std::byte> expected_packed;
  std::vector<std::byte> expected_memory(memory.size());
  for (std::int64_t nth = offset; nth < offset + bytes; ++nth) {
    const auto index = static_cast<std::size_t>(places[static_cast<std::size_t>(nth)] - lowest);
    expected_packed.push_back(expected_memory[index] = memory[index]);
  }
  std::vector<std::byte> packed(expected_packed.size());
  map.pack(base, offset, bytes, packed.data());
  assert_true(packed == expected_packed);
  std::ranges::fill(memory, std::byte{});
  map.unpack(base, offset, bytes, packed.data());
  assert_true(memory == expected_memory);
}

void random_trees_agree_with_their_flattening(void**) {
  Sampler sampler;
  for (int trial = 0; trial < 2000; ++trial) {
    const auto [map, one] = sampler.tree(trial % 5);
    assert_int_equal(map.size(), one.size());
    if (one.empty()) {
      continue;
    }
    assert_int_equal(map.lowest(), std::ranges::min(one));
    assert_int_equal(map.highest(), std::ranges::max(one) + 1);
    const std::int64_t count = sampler.between(1, one.size() < 100 && trial % 3 == 0 ? 150 : 3);
    const Places places = repeated(one, 0, count, map.extent());
    assert_int_equal(map.is_dense(count), is_one_run(places));
    verify_range(map, places, 0, std::ssize(places));
    const std::int64_t offset = sampler.between(0, std::ssize(places));
    verify_range(map, places, offset, sampler.between(0, std::ssize(places) - offset));
  }
}

void alike_runs_are_copied_with_no_packing(void**) {
  const TypeMap pairs{{{TypeMap{2}, 1, 2, 3}}, 6};
  const TypeMap spread{{{TypeMap{2}, 0}}, 4};
  std::string to(16, '.');
  assert_true(pairs.copy_to(spread, "_ab_cd_ef_gh", to.data(), 8));
  assert_string_equal(to.c_str(), "ab..cd..ef..gh..");
  assert_false(pairs.copy_to(spread, "_ab_cd", to.data(), 2));
  assert_false(pairs.copy_to(TypeMap{{{TypeMap{1}, 0}}, 2}, "_AB_CD", to.data(), 4));
  assert_string_equal(to.c_str(), "ab..cd..ef..gh..");
}

void swapped_halves_are_not_dense(void**) {
  const TypeMap swapped{{{TypeMap{4}, 4}, {TypeMap{4}, 0}}, 8};
  assert_int_equal(swapped.size(), swapped.extent());
  assert_false(swapped.is_dense(1));
}

void a_null_base_takes_displacements_as_addresses(void**) {
  std::array<int, 3> numbers = {1, 2, 3};
  const TypeMap ends{{{TypeMap{4}, reinterpret_cast<std::intptr_t>(numbers.data()), 2, 8}}, 0};
  std::array<int, 2> packed{};
  ends.pack(nullptr, 0, 8, reinterpret_cast<std::byte*>(packed.data()));
  assert_true((packed == std::array{1, 3}));
}

void huge_counts_take_neither_memory_nor_time(void**) {
  constexpr std::int64_t many = std::int64_t{1} << 28;
  const TypeMap pair{{{TypeMap{1}, 2}, {TypeMap{1}, 0}}, 3};
  const TypeMap row{{{pair, 0, many, 0}, {TypeMap{1}, 1}}, 0};
  const TypeMap all{{{row, 0, many, 0}}, 0};
  assert_int_equal(all.size(), many * (2 * many + 1));
  std::array<char, 4> packed{};
  all.pack("abc", all.size() - 3, 3, reinterpret_cast<std::byte*>(packed.data()));
  assert_string_equal(packed.data(), "cab");
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(random_trees_agree_with_their_flattening),
      cmocka_unit_test(alike_runs_are_copied_with_no_packing),
      cmocka_unit_test(swapped_halves_are_not_dense),
      cmocka_unit_test(a_null_base_takes_displacements_as_addresses),
      cmocka_unit_test(huge_counts_take_neither_memory_nor_time),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
