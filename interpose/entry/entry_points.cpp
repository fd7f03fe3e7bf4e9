// What a back end offers the front: an entry point for each collective in each form and binding,
// the functions that take requests, the constructors of communicators, and Init.
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <tuple>
#include <type_traits>

#include "back_end.h"
#include "entry/construct.hpp"
#include "entry/fortran.hpp"
#include "entry/signatures.hpp"
#include "entry/watch.hpp"
#include "mpi/completion.hpp"
#include "mpi/requests.hpp"
#include "mpi/roll_call.hpp"
#include "mpi/serve.hpp"
#include "mpi/session.hpp"
#include "runtime/floating_point.hpp"
#include "select/settings.hpp"

namespace tutti::mpi {
namespace {

template <typename>
using Reference = void*;

template <typename... Values>
auto last_of(Values... values) {
  return std::get<sizeof...(Values) - 1>(std::tuple{values...});
}

/// One copy for all of Fortran's entry points, which convert their handles in any case.
[[gnu::noinline, gnu::flatten]] int serve_blocking(const Arguments& arguments, MPI_Comm comm,
                                                   NativeCall call_native) {
  return serve(arguments, comm, call_native);
}

/// The entry points of a collective. They pass a call on in the binding that it came in. `Last` are
/// the arguments that the form adds: none, a request, or an info and a request.
template <auto signature, tutti_binding binding, typename... Last>
struct EntryPoint;

template <typename... Parameters, Arguments (*signature)(Parameters...), tutti_binding binding,
          typename... Last>
struct EntryPoint<signature, binding, Last...> {
  static constexpr auto form = static_cast<CallForm>(sizeof...(Last));
  static inline std::atomic<tutti_function> next;

  template <typename... Values>
  static int call_next(Values... values) {
    return reinterpret_cast<int (*)(Values...)>(next.load(std::memory_order_relaxed))(values...);
  }

  [[gnu::flatten]] static int from_c(Parameters... values, Last... last) noexcept {
    const auto call_native = [=] { return call_next(values..., last...); };
    Arguments arguments = signature(values...);
    arguments.form = form;
    arguments.caller = caller_or(__builtin_return_address(0));
    if constexpr (form == CallForm::blocking) {
      return serve(arguments, last_of(values...), NativeCall::to(call_native));
    } else {
      return serve(arguments, last_of(values...), last_of(last...), NativeCall::to(call_native));
    }
  }

  static int from_fortran(Reference<Parameters>... references, Reference<Last>... last,
                          int* ierror) noexcept {
    // mpi_f08's `ierror` is optional.
    int ignored = MPI_SUCCESS;
    int* error = ierror != nullptr ? ierror : &ignored;
    const auto call_native = [=] {
      call_next(references..., last..., error);
      return *error;
    };
    Arguments arguments = signature(fortran::to_c<Parameters>(references)...);
    arguments.form = form;
    arguments.caller = caller_or(__builtin_return_address(0));
    arguments.send.has_fortran_types = arguments.receive.has_fortran_types = true;
    const auto comm = fortran::to_c<MPI_Comm>(last_of(references...));
    if constexpr (form == CallForm::blocking) {
      *error = serve_blocking(arguments, comm, NativeCall::to(call_native));
    } else {
      MPI_Request request = MPI_REQUEST_NULL;
      int& handle = *static_cast<int*>(last_of(last...));
      const auto get_request = [&] {
        request = call_native() == MPI_SUCCESS ? abi::fortran::request(handle) : request;
        return *error;
      };
      *error = serve(arguments, comm, &request, NativeCall::to(get_request));
      if (request != MPI_REQUEST_NULL) {
        handle = abi::fortran::handle_of(request);
      }
    }
    return *error;
  }

  static int from_wide_fortran(Reference<Parameters>... references, Reference<Last>... last,
                               int* ierror) noexcept {
    const auto call_native = [=] { return call_next(references..., last..., ierror); };
    return pass_unseen({signature(Parameters{}...).collective, form}, NativeCall::to(call_native),
                       "Fortran's integers are wider than C's");
  }

  static tutti_function bind(const tutti_entry& entry) {
    next = entry.next;
    if constexpr (fortran::is_fortran(binding)) {
      return reinterpret_cast<tutti_function>(fortran::can_convert() ? from_fortran
                                                                     : from_wide_fortran);
    } else {
      return reinterpret_cast<tutti_function>(from_c);
    }
  }
};

template <tutti_call call, typename Count, typename Offset>
struct Declared;

#define DECLARE(lower, UPPER, Name, arity)                              \
  template <typename Count, typename Offset>                            \
  struct Declared<tutti_call_##lower, Count, Offset> {                  \
    static constexpr auto signature = Signatures<Count, Offset>::lower; \
  };
TUTTI_COLLECTIVES(DECLARE)
#undef DECLARE

template <tutti_call call, tutti_binding binding>
using Declaration =
    std::conditional_t<binding == tutti_binding_c_large, Declared<call, MPI_Count, MPI_Aint>,
                       Declared<call, int, int>>;

template <tutti_call call, tutti_binding binding>
tutti_function bind_form(const tutti_entry& entry) {
  constexpr auto signature = Declaration<call, binding>::signature;
  switch (entry.form) {
    case tutti_form_nonblocking:
      return EntryPoint<signature, binding, MPI_Request*>::bind(entry);
    case tutti_form_persistent:
      return EntryPoint<signature, binding, MPI_Info, MPI_Request*>::bind(entry);
    default:
      return EntryPoint<signature, binding>::bind(entry);
  }
}

template <tutti_call call>
tutti_function bind_call(const tutti_entry& entry) {
  switch (entry.binding) {
    case tutti_binding_c:
      return bind_form<call, tutti_binding_c>(entry);
    case tutti_binding_c_large:
      return bind_form<call, tutti_binding_c_large>(entry);
    case tutti_binding_fortran:
      return bind_form<call, tutti_binding_fortran>(entry);
    case tutti_binding_f08:
      return bind_form<call, tutti_binding_f08>(entry);
  }
  return nullptr;
}

tutti_function bind(const tutti_entry* entry, tutti_finder find) {
  if (fortran::is_fortran(entry->binding) &&
      !fortran::needs_entry_point(entry->call, entry->binding, find)) {
    return nullptr;
  }
#define BIND(lower, UPPER, Name, arity) \
  case tutti_call_##lower:              \
    return bind_call<tutti_call_##lower>(*entry);
  switch (entry->call) { TUTTI_COLLECTIVES(BIND) }
#undef BIND
  return nullptr;
}

template <auto wrapper, bool is_pmpi>
struct Completion;

template <typename... Parameters, int (*wrapper)(int (*)(Parameters...), Parameters...),
          bool is_pmpi>
struct Completion<wrapper, is_pmpi> {
  using Function = int (*)(Parameters...);
  static inline std::atomic<Function> next;

  static int enter(Parameters... values) {
    const Function native = next.load(std::memory_order_relaxed);
    return Requests::are_in_use() ? wrapper(native, values...) : native(values...);
  }

  static tutti_function bind(tutti_function native) {
    next = reinterpret_cast<Function>(native);
    return reinterpret_cast<tutti_function>(enter);
  }
};

tutti_function bind_completion(tutti_completion call, bool is_pmpi, tutti_function next) {
#define BIND(Name, arity, role)                                     \
  case tutti_completion_##Name:                                     \
    return is_pmpi ? Completion<completion::Name, true>::bind(next) \
                   : Completion<completion::Name, false>::bind(next);
  switch (call) { TUTTI_COMPLETIONS(BIND) }
#undef BIND
  return next;
}

bool is_initialized() {
  int flag = 0;
  PMPI_Initialized(&flag);
  return flag != 0;
}

bool is_disabled() noexcept {
  try {
    const DefaultFloatingPoint environment;
    std::vector<std::string> reported_later;
    return parse_settings(tutti_variables(environ), reported_later).disable;
  } catch (const std::exception&) {
    return false;
  }
}

// Fortran's Init, and a profiler's, calls a C one; only the outermost counts.
int init_depth = 0;
bool is_first_init = false;

void enter_init() {
  if (init_depth++ == 0) {
    is_first_init = !is_initialized();
    if (is_first_init && !is_disabled()) {
      before_init();
    }
  }
}

tutti_watcher leave_init(tutti_rival rival) {
  const std::int64_t begun = real_system().now_nanoseconds();
  if (--init_depth == 0 && is_first_init && is_initialized() &&
      call_the_roll(is_disabled() ? tutti_rival{} : rival)) {
    start(begun);
  }
  return process.is_timing ? watch : nullptr;
}

int force_through_pointer(const void* communicator, const char* choices) {
  return force_algorithm(*static_cast<const MPI_Comm*>(communicator), choices);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const struct tutti_back_end tutti_back_end = {
    .version = TUTTI_VERSION_TEXT,
    .bind = bind,
    .bind_completion = bind_completion,
    .does_fortran_call_pmpi = abi::fortran::calls_pmpi,
    .construct = construct,
    .note_loading = note_loading,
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
