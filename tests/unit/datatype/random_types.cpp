#include "random_types.hpp"

#include <algorithm>
#include <array>

// Half of the time, the large-count form of a constructor where there is one. Its arguments may use
// `wide(numbers)` for an array whose type differs between the two.
#if MPI_VERSION >= 4
#define CONSTRUCT(name, ...)                                         \
  if (between(0, 1) == 0) {                                          \
    [[maybe_unused]] const auto wide = [](const auto& numbers) {     \
      return std::vector<MPI_Count>(numbers.begin(), numbers.end()); \
    };                                                               \
    name##_c(__VA_ARGS__, &type);                                    \
  } else {                                                           \
    name(__VA_ARGS__, &type);                                        \
  }
#else
#define CONSTRUCT(name, ...) name(__VA_ARGS__, &type);
#endif

namespace tutti::test {
namespace {

template <typename Numbers>
const Numbers& wide(const Numbers& numbers) {
  return numbers;
}

bool is_empty(MPI_Datatype type) {
  int size = 0;
  MPI_Type_size(type, &size);
  return size == 0;
}

}  // namespace

RandomTypes::~RandomTypes() {
  for (MPI_Datatype& type : made_) {
    MPI_Type_free(&type);
  }
}

template <typename Number>
std::vector<Number> RandomTypes::draw(int count, int least, int most) {
  std::vector<Number> numbers(static_cast<std::size_t>(count));
  std::ranges::generate(numbers, [&] { return between(least, most); });
  return numbers;
}

MPI_Datatype RandomTypes::make(int depth) {
  if (depth == 0) {
    return basic();
  }
  const int kind = between(0, 8);
  if (kind < 2) {
    return made_.emplace_back(structure(depth));
  }
  constexpr std::array makers = {&RandomTypes::regular, &RandomTypes::listed,
                                 &RandomTypes::subarray, &RandomTypes::darray};
  MPI_Datatype element = make(depth - 1);
  return made_.emplace_back((this->*makers[static_cast<std::size_t>(kind - 2) % 4])(element));
}

MPI_Datatype RandomTypes::basic() {
  MPI_Datatype fortran_real = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_real(10, MPI_UNDEFINED, &fortran_real);
  const std::array types = {MPI_BYTE,       MPI_SHORT,    MPI_INT,   MPI_DOUBLE,  MPI_SHORT_INT,
                            MPI_DOUBLE_INT, MPI_LONG_INT, MPI_FLOAT, fortran_real};
  return types[random_() % types.size()];
}

MPI_Datatype RandomTypes::regular(MPI_Datatype element) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int count = between(0, 9) == 0 ? 0 : between(1, 4);
  const int length = between(1, 3);
  // Open MPI takes a stride of -1 byte to mean the element's extent.
  const int stride = between(0, 1) == 0 ? between(-5, -2) : between(0, 5);
  switch (between(0, 4)) {
    case 0:
      CONSTRUCT(MPI_Type_contiguous, count, element)
      break;
    case 1:
      CONSTRUCT(MPI_Type_vector, count, length, stride, element)
      break;
    case 2:
      CONSTRUCT(MPI_Type_create_hvector, count, length, 24 * stride, element)
      break;
    case 3:
      CONSTRUCT(MPI_Type_create_resized, element, 8 * stride, 16 * length)
      break;
    default:
      MPI_Type_dup(element, &type);
  }
  return type;
}

MPI_Datatype RandomTypes::listed(MPI_Datatype element) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int count = between(1, 4);
  const int length = between(1, 2);
  const std::vector<int> lengths = draw(count, 0, 3);
  const std::vector<int> places = draw(count, -6, 6);
  const std::vector<MPI_Aint> bytes = draw<MPI_Aint>(count, -200, 200);
  switch (between(0, 3)) {
    case 0:
      CONSTRUCT(MPI_Type_indexed, count, wide(lengths).data(), wide(places).data(), element)
      break;
    case 1:
      CONSTRUCT(MPI_Type_create_hindexed, count, wide(lengths).data(), wide(bytes).data(), element)
      break;
    case 2:
      CONSTRUCT(MPI_Type_create_indexed_block, count, length, wide(places).data(), element)
      break;
    default:
      CONSTRUCT(MPI_Type_create_hindexed_block, count, length, wide(bytes).data(), element)
  }
  return type;
}

MPI_Datatype RandomTypes::structure(int depth) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int count = between(1, 3);
  const std::vector<int> lengths = draw(count, 0, 3);
  const std::vector<MPI_Aint> bytes = draw<MPI_Aint>(count, -200, 200);
  std::vector<MPI_Datatype> members(lengths.size());
  for (MPI_Datatype& member : members) {
    // An empty member widens Open MPI's extent, but not the steps by which it packs an array.
    do {
      member = make(between(0, depth - 1));
    } while (is_empty(member));
  }
  CONSTRUCT(MPI_Type_create_struct, count, wide(lengths).data(), wide(bytes).data(), members.data())
  return type;
}

MPI_Datatype RandomTypes::subarray(MPI_Datatype element) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int count = between(1, 3);
  const int order = between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  const std::vector<int> blocks = draw(count, 1, 3);
  const std::vector<int> starts = draw(count, 0, 1);
  std::vector<int> lengths = draw(count, 0, 1);
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    lengths[axis] += starts[axis] + blocks[axis];
  }
  CONSTRUCT(MPI_Type_create_subarray, count, wide(lengths).data(), wide(blocks).data(),
            wide(starts).data(), order, element)
  return type;
}

MPI_Datatype RandomTypes::darray(MPI_Datatype element) {
  if (is_empty(element)) {
    return regular(element);  // Open MPI refuses a darray of empty elements.
  }
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int count = between(1, 3);
  const int order = between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  const std::vector<int> lengths = draw(count, 1, 12 / count);
  const std::vector<int> processes = draw(count, 1, 3);
  std::vector<int> distributions(lengths.size(), MPI_DISTRIBUTE_CYCLIC);
  std::vector<int> blocks = draw(count, 1, 3);
  int size = 1;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    size *= processes[axis];
    if (between(0, 1) == 0) {
      distributions[axis] = processes[axis] == 1 ? MPI_DISTRIBUTE_NONE : MPI_DISTRIBUTE_BLOCK;
      blocks[axis] += lengths[axis] / processes[axis];
    }
    if (between(0, 1) == 0) {
      blocks[axis] = MPI_DISTRIBUTE_DFLT_DARG;
    }
  }
  const int rank = between(0, size - 1);
  CONSTRUCT(MPI_Type_create_darray, size, rank, count, wide(lengths).data(), distributions.data(),
            blocks.data(), processes.data(), order, element)
  return type;
}

}  // namespace tutti::test
