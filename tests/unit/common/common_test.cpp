// Names, sizes and parameters as people type them.
#include "algorithms/parameters.hpp"
#include "common/collective.hpp"
#include "common/numbers.hpp"
#include "common/text.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

constexpr std::array<std::string_view, 2> forms = {"shift", "doubling"};
constexpr std::array<Parameter, 2> own = {{{Key::form, 0, 1, forms}, {Key::radix, 2, 64}}};

void sizes_are_read_in_any_spelling(void**) {
  for (const char* text : {"65536", "64k", "64 KiB", " 64KB\r\n", "0.0625 m", "65536 bytes"}) {
    assert_int_equal(parse_size(text), 65536);
  }
  for (const char* text : {"", "k", "-1", "1.5", "64 kg", "nan", "inf", "1e30", "4 4"}) {
    assert_contains(error_of([&] { parse_size(text); }), "is not a size");
  }
}

void a_formatted_size_reads_back(void**) {
  assert_string_equal(format_size(3 << 20).c_str(), "3 MiB");
  for (const std::uint64_t bytes : {0UL, 1000UL, 1024UL, 1025UL, 1UL << 40, 1UL << 52}) {
    assert_int_equal(parse_size(format_size(bytes)), bytes);
  }
}

void collectives_are_found_by_name(void**) {
  for (const Collective collective : all_collectives) {
    assert_true(parse_collective(name_of(collective)) == collective);
  }
  assert_true(parse_collective(" MPI_Reduce-Scatter ") == Collective::reduce_scatter);
  assert_contains(error_of([] { parse_collective("mpi"); }), "\"mpi\"; use one of: allreduce, ");
}

void splitting_drops_space_and_empty_pieces(void**) {
  assert_true((split(" a,, b ;c,", ",;") == std::vector<std::string_view>{"a", "b", "c"}));
}

void rank_arithmetic_holds_at_the_edges(void**) {
  assert_int_equal(log_rounding_up(1), 0);
  assert_int_equal(log_rounding_up(27, 3), 3);
  assert_int_equal(log_rounding_up(28, 3), 4);
  assert_int_equal(wrapped(-7, 3), 2);
  assert_int_equal(round_up(65, 64), 128);
}

void parameters_read_back_in_one_spelling(void**) {
  const Parameters values = parse_parameters("Segment=64k : FORM = Doubling:radix=4", own);
  const std::string text = format_parameters(values, own);
  assert_string_equal(text.c_str(), "form=doubling:radix=4:segment=65536");
  assert_true(parse_parameters(text, own) == values);
  assert_int_equal(values.with({{Key::radix, 8}}).get(Key::radix), 8);
  assert_int_equal(values.get(Key::window, 5), 5);
}

void a_bad_parameter_gets_the_valid_choices(void**) {
  const auto error = [](const char* text) {
    return error_of([&] { parse_parameters(text, own); });
  };
  assert_contains(error("radix=1"), "from 2 to 64");
  assert_contains(error("radix=four"), "from 2 to 64");
  assert_contains(error("form=1"), "shift, doubling");
  assert_contains(error("levels=1"), "form, radix, copies, segment, window");
  assert_contains(error("radix"), "PARAMETER=VALUE");
  assert_contains(error("segment=2g"), "segment cannot be");
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(sizes_are_read_in_any_spelling),
      cmocka_unit_test(a_formatted_size_reads_back),
      cmocka_unit_test(collectives_are_found_by_name),
      cmocka_unit_test(splitting_drops_space_and_empty_pieces),
      cmocka_unit_test(rank_arithmetic_holds_at_the_edges),
      cmocka_unit_test(parameters_read_back_in_one_spelling),
      cmocka_unit_test(a_bad_parameter_gets_the_valid_choices),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
