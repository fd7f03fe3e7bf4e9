#include "type_description.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/numbers.hpp"
#include "datatype/arrays.hpp"

namespace tutti::mpi {
namespace {

using Integers = std::span<const std::int64_t>;

/// A constructor's arguments. The numbers are in the order of its parameters, whatever their type.
struct Constructor {
  int combiner = MPI_COMBINER_NAMED;
  std::vector<std::int64_t> numbers;
  std::vector<MPI_Datatype> types;
};

/// How many of a large-count constructor's `int` parameters come before its counts.
int integers_before_counts(int combiner) {
  if (combiner == MPI_COMBINER_DARRAY) {
    return 3;
  }
  return combiner == MPI_COMBINER_SUBARRAY ? 1 : 0;
}

template <typename Count, typename Envelope, typename Contents>
Constructor read_constructor(MPI_Datatype type, Envelope envelope, Contents contents) {
  Constructor made;
  Count integer_count = 0;
  Count address_count = 0;
  Count large_count = 0;
  Count type_count = 0;
  envelope(type, &integer_count, &address_count, &large_count, &type_count, &made.combiner);
  if (made.combiner == MPI_COMBINER_NAMED) {
    return made;
  }
  std::vector<int> integers(static_cast<std::size_t>(integer_count));
  std::vector<MPI_Aint> addresses(static_cast<std::size_t>(address_count));
  std::vector<MPI_Count> counts(static_cast<std::size_t>(large_count));
  made.types.resize(static_cast<std::size_t>(type_count));
  contents(type, integer_count, address_count, large_count, type_count, integers.data(),
           addresses.data(), counts.data(), made.types.data());
  made.numbers.assign(integers.begin(), integers.end());
  made.numbers.insert(made.numbers.begin() + integers_before_counts(made.combiner), counts.begin(),
                      counts.end());
  made.numbers.insert(made.numbers.end(), addresses.begin(), addresses.end());
  return made;
}

/// Calls `read` with a count of the right width, and the functions for an envelope and its
/// contents.
template <typename Read>
auto with_readers(Read read) {
  // The running MPI may be older or newer than the header that we were built with. One that has
  // large counts refuses to describe a type that was made with them through the old calls.
  using Envelope = int (*)(MPI_Datatype, MPI_Count*, MPI_Count*, MPI_Count*, MPI_Count*, int*);
  using Contents = int (*)(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int*,
                           MPI_Aint*, MPI_Count*, MPI_Datatype*);
  static const auto envelope =
      reinterpret_cast<Envelope>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_envelope_c"));
  static const auto contents =
      reinterpret_cast<Contents>(dlsym(RTLD_DEFAULT, "PMPI_Type_get_contents_c"));
  if (envelope != nullptr && contents != nullptr) {
    return read(MPI_Count{}, envelope, contents);
  }
  return read(
      int{},
      [](MPI_Datatype of, int* integers, int* addresses, int*, int* types, int* combiner) {
        PMPI_Type_get_envelope(of, integers, addresses, types, combiner);
      },
      [](MPI_Datatype of, int integer_count, int address_count, int, int type_count, int* integers,
         MPI_Aint* addresses, MPI_Count*, MPI_Datatype* types) {
        PMPI_Type_get_contents(of, integer_count, address_count, type_count, integers, addresses,
                               types);
      });
}

Constructor constructor_of(MPI_Datatype type) {
  return with_readers([type]<typename Count>(Count /*width*/, auto envelope, auto contents) {
    return read_constructor<Count>(type, envelope, contents);
  });
}

/// Reads a constructor's numbers in turn.
class NumberReader {
 public:
  explicit NumberReader(Integers numbers) : rest_(numbers) {}

  Integers array(std::int64_t length) {
    const Integers taken = rest_.first(static_cast<std::size_t>(length));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  std::int64_t number() { return array(1).front(); }

 private:
  Integers rest_;
};

using Parts = std::vector<TypeMap::Part>;

Parts vector_parts(NumberReader arguments, const TypeMap& element, std::int64_t stride_unit) {
  const std::int64_t count = arguments.number();
  const TypeMap block{{{element, 0, arguments.number(), element.extent()}}, 0};
  return {{block, 0, count, arguments.number() * stride_unit}};
}

/// The indexed constructors and struct. One length, or one element, stands for that of all blocks.
Parts listed_parts(NumberReader arguments, const std::vector<TypeMap>& elements,
                   bool has_one_length, std::int64_t displacement_unit) {
  const std::int64_t count = arguments.number();
  const Integers lengths = arguments.array(has_one_length ? 1 : count);
  const Integers displacements = arguments.array(count);
  Parts parts;
  parts.reserve(displacements.size());
  for (std::size_t block = 0; block < displacements.size(); ++block) {
    const TypeMap& element = elements[elements.size() == 1 ? 0 : block];
    parts.push_back({element, displacements[block] * displacement_unit,
                     lengths[has_one_length ? 0 : block], element.extent()});
  }
  return parts;
}

Parts array_parts(const TypeMap& element, std::vector<Dimension> dimensions, std::int64_t order) {
  if (order == MPI_ORDER_C) {
    std::ranges::reverse(dimensions);
  }
  return {{array_part(element, dimensions)}};
}

Parts subarray_parts(NumberReader arguments, const TypeMap& element) {
  const std::int64_t count = arguments.number();
  const Integers lengths = arguments.array(count);
  const Integers blocks = arguments.array(count);
  const Integers starts = arguments.array(count);
  std::vector<Dimension> dimensions(lengths.size());
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    dimensions[axis] = {lengths[axis], starts[axis], blocks[axis], lengths[axis]};
  }
  return array_parts(element, std::move(dimensions), arguments.number());
}

Dimension distributed(std::int64_t length, std::int64_t distribution, std::int64_t block,
                      std::int64_t processes, std::int64_t coordinate) {
  if (distribution == MPI_DISTRIBUTE_NONE) {
    return {length, 0, length, length};
  }
  if (block == MPI_DISTRIBUTE_DFLT_DARG) {
    block = distribution == MPI_DISTRIBUTE_BLOCK ? divide_rounding_up(length, processes) : 1;
  }
  return {length, coordinate * block, block, processes * block};
}

Parts darray_parts(NumberReader arguments, const TypeMap& element) {
  std::int64_t rank = arguments.array(2).back();
  const std::int64_t count = arguments.number();
  const Integers lengths = arguments.array(count);
  const Integers distributions = arguments.array(count);
  const Integers blocks = arguments.array(count);
  const Integers processes = arguments.array(count);
  std::vector<Dimension> dimensions(lengths.size());
  // The grid of processes is row-major, whatever the array's order.
  for (std::size_t axis = lengths.size(); axis-- > 0; rank /= processes[axis]) {
    dimensions[axis] = distributed(lengths[axis], distributions[axis], blocks[axis],
                                   processes[axis], rank % processes[axis]);
  }
  return array_parts(element, std::move(dimensions), arguments.number());
}

Parts derived_parts(const Constructor& made, const std::vector<TypeMap>& elements) {
  if (elements.empty()) {
    return {};
  }
  NumberReader arguments{made.numbers};
  const TypeMap& element = elements.front();
  switch (made.combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      return {{element}};
    case MPI_COMBINER_CONTIGUOUS:
      return {{element, 0, arguments.number(), element.extent()}};
    case MPI_COMBINER_VECTOR:
      return vector_parts(arguments, element, element.extent());
    case MPI_COMBINER_HVECTOR:
      return vector_parts(arguments, element, 1);
    case MPI_COMBINER_INDEXED:
      return listed_parts(arguments, elements, false, element.extent());
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT:
      return listed_parts(arguments, elements, false, 1);
    case MPI_COMBINER_INDEXED_BLOCK:
      return listed_parts(arguments, elements, true, element.extent());
    case MPI_COMBINER_HINDEXED_BLOCK:
      return listed_parts(arguments, elements, true, 1);
    case MPI_COMBINER_SUBARRAY:
      return subarray_parts(arguments, element);
    case MPI_COMBINER_DARRAY:
      return darray_parts(arguments, element);
    default:
      throw std::runtime_error{"a datatype has the unknown combiner " +
                               std::to_string(made.combiner) + "; run with TUTTI_DISABLE=1"};
  }
}

/// A value and an index, laid out as a C struct of the two.
Parts pair_parts(const TypeMap& value, const TypeMap& index) {
  return {{value}, {index, round_up(value.size(), index.size())}};
}

/// MPI 4.1's MPI_Type_get_value_index, whose combiner the headers of older MPIs do not name.
bool is_value_index(const Constructor& made) {
  return made.numbers.empty() && made.types.size() == 2;
}

bool is_basic(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
         combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

Parts basic_parts(MPI_Datatype type) {
  if (type == MPI_SHORT_INT) {
    return pair_parts(TypeMap{sizeof(short)}, TypeMap{sizeof(int)});
  }
  int size = 0;
  PMPI_Type_size(type, &size);
  return {{TypeMap{size}}};
}

/// Also frees the handles, which the native MPI made for us.
std::vector<TypeMap> take_elements(std::vector<MPI_Datatype>& types) {
  std::vector<TypeMap> elements;
  elements.reserve(types.size());
  for (MPI_Datatype& type : types) {
    KnownType element = describe(type);
    elements.push_back(std::move(element.map));
    if (!element.is_predefined) {
      PMPI_Type_free(&type);
    }
  }
  return elements;
}

}  // namespace

std::int64_t length_of_description(MPI_Datatype type) {
  // An MPI may copy each type that it names in a description.
  constexpr std::int64_t numbers_per_type = 8;
  const std::int64_t length = with_readers(
      [type]<typename Count>(Count /*width*/, auto envelope, auto /*contents*/) -> std::int64_t {
        std::array<Count, 4> counts{};  // Of integers, addresses, large counts and types.
        int combiner = MPI_COMBINER_NAMED;
        envelope(type, counts.data(), &counts[1], &counts[2], &counts[3], &combiner);
        const bool is_predefined_pair = counts[0] + counts[1] + counts[2] == 0 && counts[3] == 2;
        return is_basic(combiner) || is_predefined_pair
                   ? 0
                   : std::int64_t{counts[0] + counts[1] + counts[2]} + numbers_per_type * counts[3];
      });
  // A short description may wrap a long one.
  if (length == 0 || length > 4 * numbers_per_type) {
    return length;
  }
  std::int64_t inner_length = 0;
  for (MPI_Datatype& element : constructor_of(type).types) {
    if (const std::int64_t more = length_of_description(element); more != 0) {
      inner_length += more;
      PMPI_Type_free(&element);
    }
  }
  return length + inner_length;
}

KnownType describe(MPI_Datatype type) {
  // The extent is the native MPI's: only it knows how it pads structs and treats MPI_LB and MPI_UB.
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  PMPI_Type_get_extent(type, &lower_bound, &extent);
  Constructor made = constructor_of(type);
  if (is_basic(made.combiner)) {
    return {{{basic_parts(type), extent}, true}, made.combiner};
  }
  const std::vector<TypeMap> elements = take_elements(made.types);
  if (is_value_index(made)) {
    return {{{pair_parts(elements[0], elements[1]), extent}, true}, made.combiner};
  }
  return {{{derived_parts(made, elements), extent}, false}, made.combiner};
}

}  // namespace tutti::mpi
