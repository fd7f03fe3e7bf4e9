// What the runtime needs of the MPI underneath it, in words that need no mpi.h.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "execute/call.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// The bits of an MPI_Datatype or an MPI_Op.
using Handle = std::uintptr_t;

struct Datatype {
  TypeMap map;
  bool is_predefined = false;
};

/// What an op does to a datatype.
struct Reduction {
  std::optional<Operation> operation;  ///< None for a program's own op.
  std::unique_ptr<UserOp> user_op;     ///< Null for a predefined one.
};

/// The meaning of the program's handles. Any thread may call, and nothing raises an MPI error.
class Handles {
 public:
  virtual ~Handles() = default;

  /// Null if the native MPI would reject it. Another thread may free the type, so copy the map.
  virtual const Datatype* find_type(Handle type) = 0;
  /// Rises whenever a type that has been found is freed, as its handle may then be used again.
  virtual std::uint64_t type_generation() = 0;
  /// From a w-form's array of types, which holds C's handles or Fortran's.
  virtual Handle type_at(const void* types, int index, bool is_fortran) = 0;
  /// None where MPI does not define it. `map` is the type's, and outlives the result.
  virtual std::optional<Reduction> find_reduction(Handle op, Handle type, const TypeMap& map) = 0;
  /// Of a program's own op.
  virtual bool is_commutative(Handle op) = 0;

  /// Why the native MPI would get that reduction wrong, as a literal; empty if it would not.
  virtual std::string_view known_fault(const Call& call, Handle type) = 0;
  /// Whether it can fail where ranks describe the same data by different types.
  virtual bool fails_on_mixed_types(Collective collective) = 0;
};

/// Its members are the whole job.
class NativeMpi : public Bootstrap {
 public:
  virtual Handles& handles() = 0;
  /// Collective: rank 0's text, on all ranks.
  virtual std::string broadcast(std::string text) = 0;
  /// Collective: all ranks' texts, on rank 0.
  virtual std::vector<std::string> gather(const std::string& text) = 0;
  virtual void barrier(const std::function<void()>& while_waiting) = 0;
  /// Its point-to-point calls, as a transport.
  virtual std::unique_ptr<Transport> open_transport(std::uint64_t job_key) = 0;
  /// Ends the job with a message: after a failure in mid-collective, going on would hang the peers.
  [[noreturn]] virtual void abort(std::string_view message) = 0;
  /// For such a message: the communicator whose calls have this number. Empty if it is not known.
  virtual std::string name_of_team(std::uint64_t /*team*/) { return {}; }
  /// The name of what runs its collectives within the network's switches and NICs; empty if none.
  [[nodiscard]] virtual std::string_view collectives_in_network() const { return {}; }

  std::string version;
  bool is_threaded = false;  ///< Several threads may call at once.
  /// Every wait of its own runs a hook from which Tutti may call it.
  bool moves_calls_in_flight = false;
};

/// Makes the program's own call on the native MPI, and returns its error code.
struct NativeCall {
  int (*function)(const void* closure);
  const void* closure;

  /// `call` outlives the result.
  template <typename Closure>
  static NativeCall to(const Closure& call) {
    return {[](const void* kept) -> int { return (*static_cast<const Closure*>(kept))(); }, &call};
  }
  int operator()() const { return function(closure); }
};

}  // namespace tutti
