#include <algorithm>
#include <complex>
#include <cstring>
#include <functional>
#include <type_traits>

#include "harness.hpp"
#include "typed_item.hpp"

namespace suite {
namespace {

/// Integers take their whole range, so sums wrap and unsigned values have their top bit set.
template <typename T>
T any_value(std::uint64_t random) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(random >> 8 | random << 56);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(static_cast<int>(random % 4001) - 2000) / 4;
  } else {
    using Part = typename T::value_type;
    return {any_value<Part>(random), any_value<Part>(random >> 20)};
  }
}

/// Products of these stay exact, and odd integers never multiply to zero.
template <typename T>
T factor(std::uint64_t random) {
  if constexpr (std::is_integral_v<T>) {
    return any_value<T>(random | 0x100);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(random % 2 == 0 ? 0.5 : 2) * (random % 3 == 0 ? -1 : 1);
  } else {
    using Part = typename T::value_type;
    return {factor<Part>(random), factor<Part>(random) * (random % 5 < 2 ? -1 : 1)};
  }
}

template <typename T>
T truth(std::uint64_t random) {
  return random % 3 == 0 ? T{} : static_cast<T>(1 + random / 3 % 5);
}

template <typename T, typename Operation>
T apply(T left, T right) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(
        Operation{}(static_cast<std::uint64_t>(left), static_cast<std::uint64_t>(right)));
  } else {
    return Operation{}(left, right);
  }
}

template <typename T>
T larger(T left, T right) {
  return std::max(left, right);
}

template <typename T>
T smaller(T left, T right) {
  return std::min(left, right);
}

template <typename T>
T either(T left, T right) {
  return !left != !right;
}

template <typename Value, typename Index>
struct Pair {
  Value value;
  Index index;

  friend bool operator==(const Pair&, const Pair&) = default;

  /// Values often tie, and the lowest index is not the lowest rank's.
  static Pair make(std::uint64_t random) {
    return {static_cast<Value>(static_cast<int>(random % 3) - 1),
            static_cast<Index>(random / 3 % 1000)};
  }

  template <typename Better>
  static Pair best(Pair left, Pair right) {
    return Better{}(right.value, left.value) ||
                   (right.value == left.value && right.index < left.index)
               ? right
               : left;
  }
};

struct Named {
  MPI_Datatype type;
  const char* name;
};

#define NAMED(type) (Named{type, #type})

class Collector {
 public:
  using Types = std::initializer_list<Named>;

  template <typename T>
  void arithmetic(Types types) {
    add(types, MPI_SUM, "MPI_SUM", typed_item<T, any_value<T>, apply<T, std::plus<>>>());
    add(types, MPI_PROD, "MPI_PROD", typed_item<T, factor<T>, apply<T, std::multiplies<>>>());
  }

  template <typename T>
  void ordered(Types types) {
    arithmetic<T>(types);
    add(types, MPI_MAX, "MPI_MAX", typed_item<T, any_value<T>, larger<T>>());
    add(types, MPI_MIN, "MPI_MIN", typed_item<T, any_value<T>, smaller<T>>());
  }

  template <typename T>
  void bitwise(Types types) {
    add(types, MPI_BAND, "MPI_BAND", typed_item<T, any_value<T>, apply<T, std::bit_and<>>>());
    add(types, MPI_BOR, "MPI_BOR", typed_item<T, any_value<T>, apply<T, std::bit_or<>>>());
    add(types, MPI_BXOR, "MPI_BXOR", typed_item<T, any_value<T>, apply<T, std::bit_xor<>>>());
  }

  template <typename T>
  void logical(Types types) {
    add(types, MPI_LAND, "MPI_LAND", typed_item<T, truth<T>, apply<T, std::logical_and<>>>());
    add(types, MPI_LOR, "MPI_LOR", typed_item<T, truth<T>, apply<T, std::logical_or<>>>());
    add(types, MPI_LXOR, "MPI_LXOR", typed_item<T, truth<T>, either<T>>());
  }

  /// Those that Fortran shares have no logical ops.
  template <typename T>
  void integer(Types of_c, Types shared = {}) {
    logical<T>(of_c);
    for (const Types types : {of_c, shared}) {
      ordered<T>(types);
      bitwise<T>(types);
    }
  }

  template <typename Value, typename Index = int>
  void pair(Types types) {
    using P = Pair<Value, Index>;
    add(types, MPI_MAXLOC, "MPI_MAXLOC",
        typed_item<P, P::make, P::template best<std::greater<>>>());
    add(types, MPI_MINLOC, "MPI_MINLOC", typed_item<P, P::make, P::template best<std::less<>>>());
  }

  std::vector<Item> items;

 private:
  void add(Types types, MPI_Op op, const char* op_name, Item item) {
    for (const Named& named : types) {
      item.name = fmt::format("{} of {}", op_name, named.name);
      item.type = named.type;
      item.op = op;
      // An MPI that was built without Fortran has null handles for its types.
      if (item.type != MPI_DATATYPE_NULL) {
        items.push_back(item);
      }
    }
  }
};

void add_integers(Collector& all) {
  all.integer<std::int8_t>({NAMED(MPI_SIGNED_CHAR), NAMED(MPI_INT8_T)}, {NAMED(MPI_INTEGER1)});
  all.integer<std::int16_t>({NAMED(MPI_SHORT), NAMED(MPI_INT16_T)}, {NAMED(MPI_INTEGER2)});
  all.integer<std::int32_t>({NAMED(MPI_INT), NAMED(MPI_INT32_T)},
                            {NAMED(MPI_INTEGER), NAMED(MPI_INTEGER4)});
  all.integer<std::int64_t>(
      {NAMED(MPI_LONG), NAMED(MPI_LONG_LONG), NAMED(MPI_INT64_T)},
      {NAMED(MPI_INTEGER8), NAMED(MPI_AINT), NAMED(MPI_OFFSET), NAMED(MPI_COUNT)});
  all.integer<std::uint8_t>({NAMED(MPI_UNSIGNED_CHAR), NAMED(MPI_UINT8_T)});
  all.integer<std::uint16_t>({NAMED(MPI_UNSIGNED_SHORT), NAMED(MPI_UINT16_T)});
  all.integer<std::uint32_t>({NAMED(MPI_UNSIGNED), NAMED(MPI_UINT32_T)});
  all.integer<std::uint64_t>(
      {NAMED(MPI_UNSIGNED_LONG), NAMED(MPI_UNSIGNED_LONG_LONG), NAMED(MPI_UINT64_T)});
  all.bitwise<std::uint8_t>({NAMED(MPI_BYTE)});
  all.logical<bool>({NAMED(MPI_C_BOOL), NAMED(MPI_CXX_BOOL)});
}

void add_floats(Collector& all) {
  all.ordered<float>({NAMED(MPI_FLOAT), NAMED(MPI_REAL), NAMED(MPI_REAL4)});
  all.ordered<double>({NAMED(MPI_DOUBLE), NAMED(MPI_DOUBLE_PRECISION), NAMED(MPI_REAL8)});
  all.ordered<long double>({NAMED(MPI_LONG_DOUBLE)});
  all.arithmetic<std::complex<float>>(
      {NAMED(MPI_C_FLOAT_COMPLEX), NAMED(MPI_CXX_FLOAT_COMPLEX), NAMED(MPI_COMPLEX)});
  all.arithmetic<std::complex<double>>(
      {NAMED(MPI_C_DOUBLE_COMPLEX), NAMED(MPI_CXX_DOUBLE_COMPLEX), NAMED(MPI_DOUBLE_COMPLEX)});
  all.arithmetic<std::complex<long double>>(
      {NAMED(MPI_C_LONG_DOUBLE_COMPLEX), NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX)});
}

void add_pairs(Collector& all) {
  all.pair<short>({NAMED(MPI_SHORT_INT)});
  all.pair<int>({NAMED(MPI_2INT), NAMED(MPI_2INTEGER)});
  all.pair<long>({NAMED(MPI_LONG_INT)});
  all.pair<float>({NAMED(MPI_FLOAT_INT)});
  all.pair<double>({NAMED(MPI_DOUBLE_INT)});
  all.pair<long double>({NAMED(MPI_LONG_DOUBLE_INT)});
  all.pair<float, float>({NAMED(MPI_2REAL)});
  all.pair<double, double>({NAMED(MPI_2DOUBLE_PRECISION)});
}

}  // namespace

const std::vector<Item>& predefined_items() {
  static const std::vector<Item> items = [] {
    Collector all;
    add_integers(all);
    add_floats(all);
    add_pairs(all);
    return all.items;
  }();
  return items;
}

const Item& predefined_item(const std::string& name) {
  const auto found = std::ranges::find(predefined_items(), name, &Item::name);
  require(found != predefined_items().end(), "an item is misspelt");
  return *found;
}

const Item& int_sum() {
  static const Item& item = predefined_item("MPI_SUM of MPI_INT");
  return item;
}

}  // namespace suite
