#include "ops.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include "abi/abi.hpp"
#include "datatypes.hpp"
#include "reduce/kernels.hpp"

namespace tutti::mpi {
namespace {

using enum Element;
using abi::is_among;

/// MPI's groups of types, which decide the ops that apply.
enum class Group : std::uint8_t {
  c_signed,
  c_unsigned,
  c_char,         ///< Not in the standard, but all MPIs take it. Its sign is anyone's guess.
  other_integer,  ///< Fortran's, and those that all languages share.
  byte,
  c_logical,
  fortran_logical,
  real,
  brain_float,
  complex,
  c_long_double,
  c_long_double_complex,
  integer_and_int,
  real_and_int,
  two_reals,
};

std::optional<Op> op_of(MPI_Op op) {
  const std::array<std::pair<MPI_Op, Op>, 12> ops = {{
      {MPI_SUM, Op::sum},
      {MPI_MAX, Op::max},
      {MPI_MIN, Op::min},
      {MPI_PROD, Op::product},
      {MPI_LAND, Op::logical_and},
      {MPI_LOR, Op::logical_or},
      {MPI_LXOR, Op::logical_xor},
      {MPI_BAND, Op::bit_and},
      {MPI_BOR, Op::bit_or},
      {MPI_BXOR, Op::bit_xor},
      {MPI_MAXLOC, Op::max_location},
      {MPI_MINLOC, Op::min_location},
  }};
  const auto found = std::ranges::find(ops, op, &std::pair<MPI_Op, Op>::first);
  return found == ops.end() ? std::nullopt : std::optional{found->second};
}

std::optional<Group> c_group_of(MPI_Datatype type) {
  if (is_among(type, {MPI_DOUBLE, MPI_FLOAT})) {
    return Group::real;
  }
  if (is_among(type, {MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T,
                      MPI_INT16_T, MPI_INT32_T, MPI_INT64_T})) {
    return Group::c_signed;
  }
  if (is_among(type, {MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT,
                      MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T})) {
    return Group::c_unsigned;
  }
  if (is_among(type, {MPI_AINT, MPI_OFFSET, MPI_COUNT})) {
    return Group::other_integer;
  }
  if (is_among(type, {MPI_C_BOOL, MPI_CXX_BOOL})) {
    return Group::c_logical;
  }
  if (is_among(type, {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
                      MPI_CXX_DOUBLE_COMPLEX})) {
    return Group::complex;
  }
  if (is_among(type, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX})) {
    return Group::c_long_double_complex;
  }
  if (is_among(type, {MPI_2INT, MPI_LONG_INT, MPI_SHORT_INT})) {
    return Group::integer_and_int;
  }
  if (is_among(type, {MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_LONG_DOUBLE_INT})) {
    return Group::real_and_int;
  }
  if (type == MPI_LONG_DOUBLE) {
    return Group::c_long_double;
  }
  if (type == MPI_CHAR) {
    return Group::c_char;
  }
  return type == MPI_BYTE ? std::optional{Group::byte} : std::nullopt;
}

std::optional<Group> optional_group_of(MPI_Datatype type) {
  // In the order of abi::Kind.
  constexpr std::array groups = {Group::other_integer, Group::fortran_logical, Group::real,
                                 Group::complex, Group::brain_float};
  const std::optional<abi::Kind> kind = abi::kind_of_optional(type);
  return kind ? std::optional{groups[static_cast<std::size_t>(*kind)]} : std::nullopt;
}

std::optional<Group> fortran_group_of(MPI_Datatype type, const KnownType& described) {
  // A kind of 16 bytes is x87's format with some compilers and IEEE's with others, and
  // there are two formats of 2 bytes.
  const std::int64_t size = described.map.size();
  if (is_among(type, {MPI_DOUBLE_PRECISION, MPI_REAL}) ||
      (described.combiner == MPI_COMBINER_F90_REAL && size > 2 && size < 16)) {
    return Group::real;
  }
  if (is_among(type, {MPI_DOUBLE_COMPLEX, MPI_COMPLEX}) ||
      (described.combiner == MPI_COMBINER_F90_COMPLEX && size < 32)) {
    return Group::complex;
  }
  if (type == MPI_INTEGER || described.combiner == MPI_COMBINER_F90_INTEGER) {
    return Group::other_integer;
  }
  if (type == MPI_LOGICAL) {
    return Group::fortran_logical;
  }
  if (type == MPI_2INTEGER && size == 8) {
    return Group::integer_and_int;
  }
  return is_among(type, {MPI_2REAL, MPI_2DOUBLE_PRECISION}) ? std::optional{Group::two_reals}
                                                            : optional_group_of(type);
}

/// The size is the native MPI's, as Fortran's default kinds depend on how it was built.
std::optional<Element> element_of(Group group, std::int64_t size) {
  const auto among = [size](std::initializer_list<Element> elements) {
    const auto* found = std::ranges::find(elements, static_cast<std::size_t>(size), size_of);
    return found == elements.end() ? std::nullopt : std::optional{*found};
  };
  switch (group) {
    case Group::c_signed:
    case Group::other_integer:
      return among({int32, int64, int16, int8});
    case Group::real:
      return among({float64, float32, float128, float16});
    case Group::brain_float:
      return among({bfloat16});
    case Group::complex:
      return among({complex_float64, complex_float32, complex_float128});
    case Group::c_long_double:
      return among({long_double});
    case Group::c_long_double_complex:
      return among({complex_long_double});
    case Group::integer_and_int:
      return among({pair_int32_int32, pair_int64_int32, pair_int16_int32});
    case Group::real_and_int:
      return among({pair_float64_int32, pair_float32_int32, pair_long_double_int32});
    case Group::two_reals:
      return among({pair_float64_float64, pair_float32_float32});
    default:
      return among({uint32, uint64, uint16, uint8});
  }
}

bool is_logical(Op op) {
  return op == Op::logical_and || op == Op::logical_or || op == Op::logical_xor;
}

/// Where MPI allows less than the element has kernels for.
bool allows(Group group, Op op) {
  switch (group) {
    case Group::c_char:
      return op != Op::max && op != Op::min;
    case Group::other_integer:
      return !is_logical(op);
    case Group::byte:
      return op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor;
    case Group::c_logical:
    case Group::fortran_logical:
      return is_logical(op);
    default:
      return true;
  }
}

/// Compilers write .TRUE. as 1 or as -1. Bitwise ops keep either.
Op bitwise(Op logical) {
  if (logical == Op::logical_and) {
    return Op::bit_and;
  }
  return logical == Op::logical_or ? Op::bit_or : Op::bit_xor;
}

}  // namespace

bool is_predefined(MPI_Op op) {
  return op_of(op) || op == MPI_OP_NULL || op == MPI_REPLACE || op == MPI_NO_OP;
}

std::optional<Operation> find_operation(MPI_Op op, MPI_Datatype type) {
  const std::optional<Op> known = op_of(op);
  const KnownType* described = known ? find_datatype(type) : nullptr;
  if (described == nullptr || !described->is_predefined) {
    return std::nullopt;
  }
  std::optional<Group> group = c_group_of(type);
  if (!group) {
    group = fortran_group_of(type, *described);
  }
  if (!group || !allows(*group, *known)) {
    return std::nullopt;
  }
  const std::optional<Element> element = element_of(*group, described->map.size());
  if (!element) {
    return std::nullopt;
  }
  const Operation operation{group == Group::fortran_logical ? bitwise(*known) : *known, *element};
  return find_kernel(operation) != nullptr ? std::optional{operation} : std::nullopt;
}

}  // namespace tutti::mpi
