#include "entry/construct.hpp"

#include <mpi.h>

#include <array>
#include <tuple>
#include <type_traits>

#include "mpi/serve.hpp"

namespace tutti::mpi {
namespace {

/// A handle is an int or a pointer, as the ABI has it.
template <typename Handle>
Handle handle_in(std::uintptr_t word) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<Handle>(word);
  } else {
    return static_cast<Handle>(word);
  }
}

/// One constructor may call another, and a tool's MPI_ name calls the PMPI_ one. A program's error
/// handler may throw through all of them.
class Nesting {
 public:
  Nesting() { ++depth; }
  ~Nesting() { --depth; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

  [[nodiscard]] bool is_outermost() const { return depth == 1; }

 private:
  static inline thread_local int depth = 0;
};

}  // namespace

int construct(const tutti_construction* call) {
  const Nesting nesting;
  // A function that takes fewer words ignores the rest.
  const int error = std::apply(
      [call](auto... words) {
        return reinterpret_cast<int (*)(decltype(words)...)>(call->next)(words...);
      },
      std::to_array(call->arguments));
  if (error == MPI_SUCCESS && nesting.is_outermost()) {
    communicator_made(call->has_parent ? handle_in<MPI_Comm>(call->arguments[0]) : MPI_COMM_NULL,
                      *reinterpret_cast<const MPI_Comm*>(call->arguments[call->arity - 1]));
  }
  return error;
}

}  // namespace tutti::mpi
