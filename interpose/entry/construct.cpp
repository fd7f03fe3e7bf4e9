#include "entry/construct.hpp"

#include <mpi.h>

#include "abi/abi.hpp"
#include "entry/words.hpp"
#include "mpi/duplication.hpp"
#include "mpi/handles.hpp"
#include "mpi/session.hpp"

namespace tutti::mpi {
namespace {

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

int call_next(const tutti_construction& call) { return call_with_words(call.next, call.arguments); }

/// Runs the constructor on a new communicator with the parent's ranks and error handler.
int call_on_fresh_parent(tutti_construction call) {
  MPI_Comm fresh = MPI_COMM_NULL;
  if (const int error = PMPI_Comm_split(from_handle<MPI_Comm>(call.arguments[0]), 0, 0, &fresh);
      error != MPI_SUCCESS) {
    return error;
  }
  call.arguments[0] = to_handle(fresh);
  const int error = call_next(call);
  PMPI_Comm_free(&fresh);
  return error;
}

}  // namespace

int construct(const tutti_construction* call) {
  const auto parent = from_handle<MPI_Comm>(call->arguments[0]);
  const bool is_copy = call->making == tutti_making_copy;
  const Duplication duplication{is_copy ? parent : MPI_COMM_NULL};
  if (is_copy) {
    return call_next(*call);
  }
  const Nesting nesting;
  const bool needs_fresh_parent = call->making == tutti_making_graph && nesting.is_outermost() &&
                                  abi::mixes_up_tags_of_graphs();
  const int error = needs_fresh_parent ? call_on_fresh_parent(*call) : call_next(*call);
  if (error == MPI_SUCCESS && nesting.is_outermost()) {
    communicator_made(call->making != tutti_making_by_some ? parent : MPI_COMM_NULL,
                      *reinterpret_cast<const MPI_Comm*>(call->arguments[call->arity - 1]));
  }
  return error;
}

}  // namespace tutti::mpi
