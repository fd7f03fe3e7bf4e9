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
#include "mpi/completion.hpp"
#include "mpi/flights.hpp"
#include "mpi/repeat.hpp"
#include "mpi/roll_call.hpp"
#include "mpi/serve.hpp"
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

template <auto signature>
struct Served;

template <typename... Parameters, Arguments (*signature)(Parameters...)>
struct Served<signature> {
  using Function = int (*)(Parameters...);
  static inline std::atomic<Function> next;

  [[gnu::flatten]] static int from_c(Parameters... values) noexcept {
    return serve_repeated(signature(values...)) ? MPI_SUCCESS : serve_in_full(values...);
  }

  [[gnu::noinline, gnu::flatten]] static int serve_in_full(Parameters... values) noexcept {
    auto pass_on = [=] { return next.load(std::memory_order_relaxed)(values...); };
    return serve(signature(values...), PassOn::to(pass_on));
  }

  /// mpi_f08's `ierror` is optional.
  static int from_fortran(Reference<Parameters>... references, int* ierror) noexcept {
    const int error = from_c(fortran::to_c<Parameters>(references)...);
    if (ierror != nullptr) {
      *ierror = error;
    }
    return error;
  }

  template <tutti_binding binding>
  static tutti_function bind(const tutti_entry& entry) {
    next = reinterpret_cast<Function>(entry.next_in_c);
    if constexpr (fortran::is_fortran(binding)) {
      return reinterpret_cast<tutti_function>(from_fortran);
    } else {
      return reinterpret_cast<tutti_function>(from_c);
    }
  }
};

constexpr const char* wide_integers = "Fortran's integers are wider than C's";

/// The entry points of all other calls. They pass a call on in the binding that it came in. `Last`
/// are the arguments that the form adds: none, a request, or an info and a request.
template <auto signature, tutti_binding binding, typename... Last>
struct General;

template <typename Described, typename... Parameters, Described (*signature)(Parameters...),
          tutti_binding binding, typename... Last>
struct General<signature, binding, Last...> {
  static constexpr auto form = static_cast<CallForm>(sizeof...(Last));
  static inline std::atomic<tutti_function> next;

  template <typename... Values>
  static int call_next(Values... values) {
    return reinterpret_cast<int (*)(Values...)>(next.load(std::memory_order_relaxed))(values...);
  }

  [[gnu::flatten]] static int from_c(Parameters... values, Last... last) noexcept {
    if constexpr (form == CallForm::nonblocking && std::is_same_v<Described, Arguments>) {
      if (start_repeated(signature(values...), last...)) {
        return MPI_SUCCESS;
      }
    }
    return serve_in_full(values..., last...);
  }

  [[gnu::noinline]] static int serve_in_full(Parameters... values, Last... last) noexcept {
    const auto pass_on = [=] { return call_next(values..., last...); };
    if constexpr (form == CallForm::blocking) {
      return serve(signature(values...), PassOn::to(pass_on));
    } else {
      return serve(signature(values...), form, last_of(last...), PassOn::to(pass_on));
    }
  }

  static int from_fortran(Reference<Parameters>... references, Reference<Last>... last,
                          int* ierror) noexcept {
    // It has room for a wide integer, and mpi_f08's own `ierror` is optional.
    alignas(8) std::array<int, 2> ignored{};
    int* error = ierror != nullptr ? ierror : ignored.data();
    const auto pass_on = [=] { return call_next(references..., last..., error), *error; };
    Described arguments = signature(fortran::to_c<Parameters>(references)...);
    if constexpr (std::is_same_v<Described, EdgeArguments>) {
      arguments.has_fortran_types = true;
    }
    if constexpr (form == CallForm::blocking) {
      *error = serve(arguments, PassOn::to(pass_on));
    } else {
      MPI_Request request = MPI_REQUEST_NULL;
      int& handle = *static_cast<int*>(last_of(last...));
      const auto get_request = [&] {
        request = pass_on() == MPI_SUCCESS ? abi::fortran::request(handle) : request;
        return *error;
      };
      *error = serve(arguments, form, &request, PassOn::to(get_request));
      if (request != MPI_REQUEST_NULL) {
        handle = abi::fortran::handle_of(request);
      }
    }
    return *error;
  }

  static int from_wide_fortran(Reference<Parameters>... references, Reference<Last>... last,
                               int* ierror) noexcept {
    const auto pass_on = [=] { return call_next(references..., last..., ierror); };
    return pass_unserved(name_of(signature(Parameters{}...).collective, form), PassOn::to(pass_on),
                         wide_integers);
  }

  static tutti_function bind(const tutti_entry& entry) {
    next = entry.next;
    if constexpr (!fortran::is_fortran(binding)) {
      return reinterpret_cast<tutti_function>(from_c);
    } else if constexpr (form == CallForm::blocking && std::is_same_v<Described, Arguments>) {
      return reinterpret_cast<tutti_function>(from_wide_fortran);
    } else {
      return reinterpret_cast<tutti_function>(fortran::can_convert() ? from_fortran
                                                                     : from_wide_fortran);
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

template <tutti_call call, tutti_binding binding,
          typename Signature = std::remove_const_t<decltype(Declaration<call, binding>::signature)>>
struct Forms;

template <tutti_call call, tutti_binding binding, typename Result, typename... Parameters>
struct Forms<call, binding, Result (*)(Parameters...)> {
  static constexpr auto signature = Declaration<call, binding>::signature;

  static tutti_function bind(const tutti_entry& entry) {
    if (entry.form == tutti_form_nonblocking) {
      return General<signature, binding, MPI_Request*>::bind(entry);
    }
    if (entry.form == tutti_form_persistent) {
      return General<signature, binding, MPI_Info, MPI_Request*>::bind(entry);
    }
    if constexpr (std::is_same_v<Result, EdgeArguments>) {
      return General<signature, binding>::bind(entry);
    } else if constexpr (fortran::is_fortran(binding)) {
      return fortran::can_convert() ? Served<signature>::template bind<binding>(entry)
                                    : General<signature, binding>::bind(entry);
    } else {
      return Served<signature>::template bind<binding>(entry);
    }
  }
};

template <tutti_call call>
tutti_function bind_call(const tutti_entry& entry) {
  switch (entry.binding) {
    case tutti_binding_c:
      return Forms<call, tutti_binding_c>::bind(entry);
    case tutti_binding_c_large:
      return Forms<call, tutti_binding_c_large>::bind(entry);
    case tutti_binding_fortran:
      return Forms<call, tutti_binding_fortran>::bind(entry);
    case tutti_binding_f08:
      return Forms<call, tutti_binding_f08>::bind(entry);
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
    return Flights::are_in_use() ? wrapper(native, values...) : native(values...);
  }

  static tutti_function bind(tutti_function native) {
    next = reinterpret_cast<Function>(native);
    return reinterpret_cast<tutti_function>(enter);
  }
};

tutti_function bind_completion(tutti_completion call, bool is_pmpi, tutti_function next) {
#define BIND(Name, arity)                                           \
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

void leave_init(tutti_rival rival) {
  const std::uint64_t begun = ticks();
  if (--init_depth == 0 && is_first_init && is_initialized() &&
      call_the_roll(is_disabled() ? tutti_rival{} : rival)) {
    start(begun);
  }
}

int force_through_pointer(const void* communicator, const char* choices) {
  return force_algorithm(*static_cast<const MPI_Comm*>(communicator), choices);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const struct tutti_back_end tutti_back_end = {
    .version = TUTTI_VERSION_TEXT,
    .bind = bind,
    .bind_completion = bind_completion,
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
