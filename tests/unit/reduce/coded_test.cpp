// max-digits and packed-sum on real values. The checker cannot see into their transforms.
#include <cmath>
#include <cstring>
#include <functional>
#include <random>

#include "check/sweep.hpp"
#include "interpreter.hpp"
#include "reduce/kernels.hpp"
#include "special_floats.hpp"

#include "unit_test.hpp"

namespace tutti::test {
namespace {

using enum Element;
using Word = std::uint64_t;
/// An element's bits, given its rank and index. Narrower elements take the low ones.
using Values = std::function<Word(Word, Word)>;

constexpr std::array<std::size_t, 7> rank_counts = {2, 3, 4, 5, 7, 8, 13};
const Parameters direct{{Key::form, 1}};

const Algorithm& max_digits() { return *find_algorithm(Collective::allreduce, "max-digits"); }
const Algorithm& packed_sum() { return *find_algorithm(Collective::allreduce, "packed-sum"); }

/// Holds every rank's output to the plain kernel's, and returns the busiest link's bytes an
/// element.
double run(const Algorithm& algorithm, Operation operation, std::size_t ranks, std::size_t count,
           const Values& values, const Parameters& parameters = {}) {
  const std::size_t size = size_of(operation.element);
  std::vector<Bytes> inputs(ranks, Bytes(count * size));
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    for (std::size_t index = 0; index < count; ++index) {
      const Word value = values(rank, index);
      std::memcpy(&inputs[rank][index * size], &value, size);
    }
  }
  Bytes expected = inputs[0];
  for (std::size_t rank = 1; rank < ranks; ++rank) {
    find_kernel(operation)(expected.data(), expected.data(), inputs[rank].data(), count);
  }
  const Outcome outcome = interpret(algorithm, parameters, operation, inputs);
  for (const Bytes& output : outcome.outputs) {
    if (output != expected) {
      fail_msg("wrong for op %d on element %d, %zu ranks and %zu elements",
               static_cast<int>(operation.op), static_cast<int>(operation.element), ranks, count);
    }
  }
  return static_cast<double>(outcome.most_bytes_sent) / static_cast<double>(count);
}

void digits_settle_keys_that_agree_for_long(void**) {
  std::mt19937_64 random{1};
  // Two values a digit, so that ranks drop out of the running in every lap.
  const Values close = [&](Word, Word) { return random() & 0x8180018001800181; };
  const Values wide = [&](Word, Word) { return random(); };
  const Values rising = [](Word rank, Word index) { return index << 8 | rank; };
  const Values equal = [](Word, Word index) { return index % 3 - 1; };
  for (const Element element : {int32, int64, uint32, uint64, float32, float64}) {
    for (const Op op : {Op::max, Op::min}) {
      for (const std::size_t ranks : rank_counts) {
        for (const Values& values : {close, wide, rising, equal}) {
          run(max_digits(), {op, element}, ranks, 1 + random() % (200 * ranks), values);
        }
        run(max_digits(), {op, element}, ranks, ranks - 1, close);
      }
    }
  }
}

template <typename Float>
void settle_all_triples(Element element) {
  const auto specials = special_floats<Float>();
  const Values triples = [&](Word rank, Word index) {
    Word bits = 0;
    std::memcpy(&bits, &specials[index >> 4 * rank & 15], sizeof(Float));
    return bits;
  };
  run(max_digits(), {Op::max, element}, 3, 16 * 16 * 16, triples);
  run(max_digits(), {Op::min, element}, 3, 16 * 16 * 16, triples);
}

void digits_order_special_floats_as_the_kernels_do(void**) {
  settle_all_triples<float>(float32);
  settle_all_triples<double>(float64);
}

void digits_send_the_same_bytes_whatever_the_data(void**) {
  struct Row {
    Element element;
    std::size_t ranks;
    double bytes;
  };
  std::mt19937_64 random{2};
  const Values wide = [&](Word, Word) { return random(); };
  const Values rising = [](Word rank, Word) { return rank; };
  for (const auto [element, ranks, bytes] :
       {Row{uint64, 2, 8}, Row{uint64, 4, 9}, Row{uint64, 8, 9.5}, Row{uint64, 16, 9.75},
        Row{uint64, 64, 9.9375}, Row{uint32, 4, 4.75}, Row{uint32, 16, 5.3125}}) {
    for (const Values& values : {wide, rising}) {
      assert_true(run(max_digits(), {Op::max, element}, ranks, 64 * ranks, values) == bytes);
    }
    const Layout layout = Layout::uniform(static_cast<int>(ranks), 1);
    const Cost cost = max_digits().cost({.layout = &layout, .operation = {{Op::max, element}}}, {});
    assert_true(cost.over(Link::network).volume / cost.chunks ==
                bytes / static_cast<double>(size_of(element)));
  }
}

void packed_sums_are_exact_at_every_width_and_offset(void**) {
  std::mt19937_64 random{3};
  for (const Element element : {int32, int64, uint32, uint64}) {
    const std::size_t bits = 8 * size_of(element);
    const Word top = Word{1} << (bits - 1);
    for (std::size_t width = 0; width <= bits; ++width) {
      const Word mask = width == 0 ? 0 : ~Word{0} >> (64 - width);
      // Ranges that straddle zero and the sign bit, and sums that overflow.
      for (const Word least : {Word{0}, 0 - mask / 2, top - mask / 2, Word{random()}}) {
        const std::size_t ranks = rank_counts[random() % rank_counts.size()];
        const std::size_t count = 1 + random() % (random() % 4 == 0 ? ranks : 150 * ranks);
        run(packed_sum(), {Op::sum, element}, ranks, count,
            [&](Word, Word) { return least + (random() & mask); }, {{Key::form, random() % 2}});
      }
    }
  }
}

void ranks_need_not_agree_on_a_width(void**) {
  std::mt19937_64 random{4};
  const Values values = [&](Word rank, Word index) {
    return index == 777 ? random() : random() >> (63 - 15 * rank);
  };
  run(packed_sum(), {Op::sum, uint64}, 5, 3000, values);
  run(packed_sum(), {Op::sum, uint64}, 5, 3000, values, direct);
}

void packed_sums_send_only_the_bits_in_use(void**) {
  constexpr std::array<int, 5> widths = {1, 8, 16, 32, 64};
  const std::array<std::pair<std::size_t, std::array<double, 5>>, 2> table = {
      {{4, {0.39, 1.70, 3.20, 6.20, 12.01}}, {16, {0.60, 2.24, 4.12, 7.87, 15.02}}}};
  std::mt19937_64 random{5};
  for (const auto& [ranks, bytes] : table) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const Values values = [&](Word, Word) { return random() >> (64 - widths[column]); };
      const auto sent = [&, p = ranks](const Parameters& form) {
        return run(packed_sum(), {Op::sum, uint64}, p, 1024 * p, values, form);
      };
      // The table holds sample means: the range of some chunks needs one bit more.
      assert_true(std::abs(sent(direct) - bytes[column]) < 0.06);
      assert_true(sent({}) < bytes[column] + std::log2(ranks) / 8);
    }
  }
  const Values around_zero = [&](Word, Word) { return random() % 16 - 8; };
  assert_true(run(packed_sum(), {Op::sum, int64}, 4, 4096, around_zero, direct) < 1);
}

void the_checker_proves_their_buffers_and_progress(void**) {
  for (const Algorithm* algorithm : {&max_digits(), &packed_sum()}) {
    const SweepResult result = sweep(*algorithm, 9);
    assert_true(result.cases > 0);
    for (const auto& [where, fault] : result.failures) {
      fail_msg("%s: %s", where.c_str(), fault.message.c_str());
    }
  }
}

void other_operations_are_refused(void**) {
  const Layout layout = Layout::uniform(4, 1);
  const auto serves = [&](const Algorithm& algorithm, std::optional<Operation> operation) {
    return refusal_of(algorithm, {.layout = &layout, .operation = operation}, {}).empty();
  };
  assert_true(serves(max_digits(), {{Op::min, float32}}));
  assert_false(serves(max_digits(), {{Op::max, int16}}));
  assert_false(serves(max_digits(), {{Op::max, long_double}}));
  assert_false(serves(max_digits(), {{Op::max_location, pair_int32_int32}}));
  assert_false(serves(max_digits(), {}));
  assert_true(serves(packed_sum(), {{Op::sum, int32}}));
  assert_false(serves(packed_sum(), {{Op::sum, float64}}));
  assert_false(serves(packed_sum(), {{Op::product, int64}}));
  assert_false(serves(packed_sum(), {}));
}

}  // namespace
}  // namespace tutti::test

int main() {
  using namespace tutti::test;
  const CMUnitTest tests[] = {
      cmocka_unit_test(digits_settle_keys_that_agree_for_long),
      cmocka_unit_test(digits_order_special_floats_as_the_kernels_do),
      cmocka_unit_test(digits_send_the_same_bytes_whatever_the_data),
      cmocka_unit_test(packed_sums_are_exact_at_every_width_and_offset),
      cmocka_unit_test(ranks_need_not_agree_on_a_width),
      cmocka_unit_test(packed_sums_send_only_the_bits_in_use),
      cmocka_unit_test(the_checker_proves_their_buffers_and_progress),
      cmocka_unit_test(other_operations_are_refused),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
