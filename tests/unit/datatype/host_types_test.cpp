// The back end's view of datatypes and ops, beside the host MPI's own. Errors stay fatal
// throughout, which shows that asking about a bad handle raises none.
#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "abi/abi.hpp"
#include "mpi/datatypes.hpp"
#include "mpi/ops.hpp"
#include "random_types.hpp"
#include "reduce/kernels.hpp"

#include "unit_test.hpp"

namespace tutti::mpi {
namespace {

using Bytes = std::vector<std::byte>;

Bytes noise(std::int64_t bytes) {
  Bytes made(static_cast<std::size_t>(bytes));
  std::ranges::generate(made,
                        [random = std::minstd_rand{}]() mutable { return std::byte(random()); });
  return made;
}

bool packs_as_the_host_does(MPI_Datatype type, int count) {
  const TypeMap& map = find_datatype(type)->map;
  int size = 0;
  MPI_Type_size(type, &size);
  if (size != map.size()) {
    return false;
  }
  const std::int64_t reach =
      std::max(-map.lowest(), map.highest()) + (count + 1) * std::abs(map.extent());
  const Bytes memory = noise(2 * reach + 1);
  Bytes ours(static_cast<std::size_t>(size * count + 1));
  Bytes hosts = ours;
  int position = 0;
  MPI_Pack(memory.data() + reach, count, type, hosts.data(), size * count, &position,
           MPI_COMM_SELF);
  map.pack(memory.data() + reach, 0, size * count, ours.data());
  return ours == hosts;
}

void random_types_pack_as_the_host_does(void**) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    test::RandomTypes types{seed};
    MPI_Datatype type = types.make(1 + static_cast<int>(seed % 3));
    MPI_Type_commit(&type);
    if (!packs_as_the_host_does(type, 1) || !packs_as_the_host_does(type, 3)) {
      fail_msg("the type of seed %u", seed);
    }
  }
}

void padded_pairs_are_not_dense(void**) {
  for (MPI_Datatype type : {MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_LONG_DOUBLE_INT}) {
    const Datatype& pair = *find_datatype(type);
    assert_true(pair.is_predefined);
    assert_false(pair.map.is_dense(2));
    assert_true(packs_as_the_host_does(type, 5));
  }
  assert_true(find_datatype(MPI_FLOAT_INT)->map.is_dense(2));
}

void a_type_is_found_only_once_committed(void**) {
  assert_null(find_datatype(MPI_DATATYPE_NULL));
  assert_null(find_datatype(MPI_Datatype{}));
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(3, MPI_INT, &type);
  assert_null(find_datatype(type));
  MPI_Type_commit(&type);
  assert_true(find_datatype(type)->map.is_dense(2));
  assert_false(find_datatype(type)->is_predefined);
  assert_false(find_operation(MPI_SUM, type).has_value());
  MPI_Type_free(&type);
}

/// Makes, looks at and frees types, whose handles the host will use again.
int count_stale_answers(int first_length) {
  int stale = 0;
  for (int length = first_length; length < first_length + 200; ++length) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Datatype copy = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(length, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    stale += find_datatype(type)->map.size() != length;
    MPI_Type_dup(type, &copy);
    MPI_Type_free(&type);
    stale += find_datatype(copy)->map.size() != length;
    const std::uint64_t before = datatype_generation();
    MPI_Type_free(&copy);
    stale += datatype_generation() == before;
  }
  return stale;
}

void freed_handles_are_forgotten_in_every_thread(void**) {
  std::atomic<int> stale = 0;
  {
    const std::jthread other{[&] { stale += count_stale_answers(1000); }};
    stale += count_stale_answers(1);
  }
  assert_int_equal(stale, 0);
}

std::vector<MPI_Op> all_ops() {
  return {MPI_SUM,  MPI_PROD, MPI_MAX, MPI_MIN,  MPI_LAND,   MPI_LOR,
          MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
}

/// `marks` has an x for each of `all_ops` that applies.
void verify_ops(std::string_view marks, Element element,
                std::initializer_list<MPI_Datatype> types) {
  for (MPI_Datatype type : types) {
    if ((type == MPI_COMPLEX32 || type == MPI_REAL16) && find_datatype(type) == nullptr) {
      assert_false(find_operation(MPI_SUM, type).has_value());  // The host was built without it.
      continue;
    }
    std::string found;
    for (MPI_Op op : all_ops()) {
      const std::optional<Operation> operation = find_operation(op, type);
      found += operation ? 'x' : '.';
      assert_true(!operation || operation->element == element);
    }
    assert_string_equal(found.c_str(), marks.data());
    assert_int_equal(find_datatype(type)->map.size(), size_of(element));
  }
}

void each_type_has_the_ops_that_mpi_defines(void**) {
  using enum Element;
  constexpr std::string_view c_integer = "xxxxxxxxxx..";
  verify_ops(c_integer, int8, {MPI_SIGNED_CHAR, MPI_INT8_T});
  verify_ops(c_integer, int16, {MPI_SHORT, MPI_INT16_T});
  verify_ops(c_integer, int32, {MPI_INT, MPI_INT32_T});
  verify_ops(c_integer, int64, {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T});
  verify_ops(c_integer, uint8, {MPI_UNSIGNED_CHAR, MPI_UINT8_T});
  verify_ops(c_integer, uint16, {MPI_UNSIGNED_SHORT, MPI_UINT16_T});
  verify_ops(c_integer, uint32, {MPI_UNSIGNED, MPI_UINT32_T});
  verify_ops(c_integer, uint64, {MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
  verify_ops("xx..xxxxxx..", uint8, {MPI_CHAR});
  verify_ops(".......xxx..", uint8, {MPI_BYTE});
  verify_ops("....xxx.....", uint8, {MPI_C_BOOL, MPI_CXX_BOOL});
  verify_ops("....xxx.....", uint32, {MPI_LOGICAL});
  verify_ops("............", uint8, {MPI_CHARACTER, MPI_PACKED});

  MPI_Datatype integer_kind = MPI_DATATYPE_NULL;
  MPI_Datatype real_kind = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_integer(12, &integer_kind);
  MPI_Type_create_f90_real(12, MPI_UNDEFINED, &real_kind);
  verify_ops("xxxx...xxx..", int32, {MPI_INTEGER, MPI_INTEGER4});
  verify_ops("xxxx...xxx..", int64, {MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT, integer_kind});
  constexpr std::string_view real = "xxxx........";
  verify_ops(real, float32, {MPI_FLOAT, MPI_REAL, MPI_REAL4});
  verify_ops(real, float64, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8, real_kind});
  verify_ops(real, long_double, {MPI_LONG_DOUBLE});
  verify_ops(real, float128, {MPI_REAL16});
#ifdef MPIX_C_FLOAT16
  verify_ops(real, float16, {MPIX_C_FLOAT16});
#endif
#ifdef MPIX_BFLOAT16
  verify_ops(real, bfloat16, {MPIX_BFLOAT16});
#endif
  constexpr std::string_view complex = "xx..........";
  verify_ops(complex, complex_float32, {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX});
  verify_ops(complex, complex_float64, {MPI_C_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});
  verify_ops(complex, complex_long_double,
             {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
  verify_ops(complex, complex_float128, {MPI_COMPLEX32});
  constexpr std::string_view pair = "..........xx";
  verify_ops(pair, pair_int16_int32, {MPI_SHORT_INT});
  verify_ops(pair, pair_int32_int32, {MPI_2INT, MPI_2INTEGER});
  verify_ops(pair, pair_int64_int32, {MPI_LONG_INT});
  verify_ops(pair, pair_float32_int32, {MPI_FLOAT_INT});
  verify_ops(pair, pair_float64_int32, {MPI_DOUBLE_INT});
  verify_ops(pair, pair_long_double_int32, {MPI_LONG_DOUBLE_INT});
  verify_ops(pair, pair_float32_float32, {MPI_2REAL});
  verify_ops(pair, pair_float64_float64, {MPI_2DOUBLE_PRECISION});
}

void ops_compute_what_the_host_does(void**) {
  const std::array<int, 6> left = {6, 1, 0, 12, -3, 5};
  for (MPI_Op op : all_ops()) {
    MPI_Datatype type = op == MPI_MAXLOC || op == MPI_MINLOC ? MPI_2INT : MPI_INT;
    const int count = type == MPI_INT ? 6 : 3;
    std::array<int, 6> hosts = {3, 0, 0, 10, 7, -2};
    std::array<int, 6> ours{};
    find_kernel(find_operation(op, type).value())(ours.data(), left.data(), hosts.data(),
                                                  static_cast<std::size_t>(count));
    MPI_Reduce_local(left.data(), hosts.data(), count, type, op);
    assert_true(ours == hosts);
    assert_true(is_predefined(op));
  }
  assert_true(find_operation(MPI_LXOR, MPI_LOGICAL).value().op == Op::bit_xor);
  assert_true(is_predefined(MPI_REPLACE) && !find_operation(MPI_REPLACE, MPI_INT));
  assert_true(is_predefined(MPI_OP_NULL) && !find_operation(MPI_SUM, MPI_DATATYPE_NULL));
}

void hosts_are_not_trusted_with_their_known_faults(void**) {
  const auto is_trusted = [](MPI_Op op, MPI_Datatype type) {
    return abi::known_fault({Collective::allreduce, type, find_operation(op, type).value()})
        .empty();
  };
  assert_false(is_trusted(MPI_MAX, MPI_UNSIGNED_LONG));
  assert_false(is_trusted(MPI_MIN, MPI_FLOAT));
  assert_false(is_trusted(MPI_SUM, MPI_INT8_T));
  assert_false(is_trusted(MPI_SUM, MPI_UNSIGNED_SHORT));
  assert_false(is_trusted(MPI_SUM, MPI_REAL16));
  assert_false(is_trusted(MPI_MIN, MPI_OFFSET));
  assert_true(is_trusted(MPI_MAX, MPI_INT));
  assert_true(is_trusted(MPI_SUM, MPI_DOUBLE));
}

}  // namespace
}  // namespace tutti::mpi

int main() {
  using namespace tutti::mpi;
  const CMUnitTest tests[] = {
      cmocka_unit_test(random_types_pack_as_the_host_does),
      cmocka_unit_test(padded_pairs_are_not_dense),
      cmocka_unit_test(a_type_is_found_only_once_committed),
      cmocka_unit_test(freed_handles_are_forgotten_in_every_thread),
      cmocka_unit_test(each_type_has_the_ops_that_mpi_defines),
      cmocka_unit_test(ops_compute_what_the_host_does),
      cmocka_unit_test(hosts_are_not_trusted_with_their_known_faults),
  };
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  start_datatypes();
  const int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
  stop_datatypes();
  MPI_Finalize();
  return failures;
}
