// What a back end offers the front: an entry point for each collective in each binding, and Init.
#include <mpi.h>

#include <atomic>

#include "back_end.h"
#include "entry/fortran.hpp"
#include "entry/signatures.hpp"
#include "mpi/repeat.hpp"
#include "mpi/serve.hpp"

namespace tutti::mpi {
namespace {

template <typename>
using Reference = void*;

template <auto signature>
struct Entry;

template <typename... Parameters, Arguments (*signature)(Parameters...)>
struct Entry<signature> {
  using Function = int (*)(Parameters...);
  static inline std::atomic<Function> next;

  [[gnu::flatten]] static int from_c(Parameters... values) noexcept {
    return serve_repeated(signature(values...)) ? MPI_SUCCESS : serve_in_full(values...);
  }

  [[gnu::noinline, gnu::flatten]] static int serve_in_full(Parameters... values) noexcept {
    auto pass_on = [=] { return next.load(std::memory_order_relaxed)(values...); };
    return serve(signature(values...),
                 {[](void* call) { return (*static_cast<decltype(pass_on)*>(call))(); }, &pass_on});
  }

  /// mpi_f08's `ierror` is optional.
  static int from_fortran(Reference<Parameters>... references, MPI_Fint* ierror) noexcept {
    const int error = from_c(fortran::to_c<Parameters>(references)...);
    if (ierror != nullptr) {
      *ierror = error;
    }
    return error;
  }

  static tutti_function bind_c(tutti_function next_in_line) {
    next = reinterpret_cast<Function>(next_in_line);
    return reinterpret_cast<tutti_function>(from_c);
  }
};

template <auto signature, auto large_signature>
tutti_function bind_entry(tutti_binding binding, tutti_function next) {
  if (binding == tutti_binding_c_large) {
    return Entry<large_signature>::bind_c(next);
  }
  const tutti_function from_c = Entry<signature>::bind_c(next);
  return binding == tutti_binding_c
             ? from_c
             : reinterpret_cast<tutti_function>(Entry<signature>::from_fortran);
}

tutti_function bind(tutti_call call, tutti_binding binding, tutti_function next,
                    tutti_finder find) {
  const bool is_fortran = binding == tutti_binding_fortran || binding == tutti_binding_f08;
  if (is_fortran && !fortran::needs_entry_point(call, binding, find)) {
    return nullptr;
  }
#define BIND(lower, UPPER, Name, arity)                                                     \
  case tutti_call_##lower:                                                                  \
    return bind_entry<Signatures<int, int>::lower, Signatures<MPI_Count, MPI_Aint>::lower>( \
        binding, next);
  switch (call) { TUTTI_COLLECTIVES(BIND) }
#undef BIND
  return nullptr;
}

bool is_initialized() {
  int flag = 0;
  PMPI_Initialized(&flag);
  return flag != 0;
}

// MPICH's Fortran Init, and many a profiler's, calls the C one; only the outermost counts.
int init_depth = 0;
bool is_first_init = false;

void enter_init() {
  if (init_depth++ == 0) {
    is_first_init = !is_initialized();
    if (is_first_init) {
      before_init();
    }
  }
}

void leave_init() {
  if (--init_depth == 0 && is_first_init && is_initialized()) {
    start();
  }
}

int force_through_pointer(const void* communicator, const char* choices) {
  return force_algorithm(*static_cast<const MPI_Comm*>(communicator), choices);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const struct tutti_back_end tutti_back_end = {
    .version = TUTTI_VERSION_TEXT,
    .bind = bind,
    .enter_init = enter_init,
    .leave_init = leave_init,
    .calls_served = calls_served,
    .calls_passed = calls_passed,
    .last_algorithm = last_algorithm,
    .last_parameters = last_parameters,
    .last_transport = last_transport,
    .force_algorithm = force_through_pointer,
};

}  // namespace tutti::mpi
