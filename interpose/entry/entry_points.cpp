// What a back end offers the front: an entry point for each collective in each form and binding,
// the constructors of communicators, and Init.
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <type_traits>

#include "back_end.h"
#include "entry/construct.hpp"
#include "entry/fortran.hpp"
#include "entry/signatures.hpp"
#include "mpi/repeat.hpp"
#include "mpi/roll_call.hpp"
#include "mpi/serve.hpp"
#include "runtime/floating_point.hpp"
#include "select/settings.hpp"

namespace tutti::mpi {
namespace {

template <typename>
using Reference = void*;

template <typename Call>
PassOn passing_to(Call& call) {
  return {[](void* context) { return (*static_cast<Call*>(context))(); }, &call};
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
    return serve(signature(values...), passing_to(pass_on));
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

/// Counts a call, and hands it on in the binding that it came in.
template <tutti_call call, tutti_form form, tutti_binding binding, typename... Parameters>
struct Counted {
  using Function = int (*)(Parameters...);
  static inline std::atomic<Function> next;
  static inline std::atomic<const char*> name;

  static int enter(Parameters... values) noexcept {
    auto pass_on = [=] { return next.load(std::memory_order_relaxed)(values...); };
    return pass_unserved(name.load(std::memory_order_relaxed), passing_to(pass_on));
  }

  static tutti_function bind(const tutti_entry& entry, const char* mpi_name) {
    next = reinterpret_cast<Function>(entry.next);
    name = mpi_name;
    return reinterpret_cast<tutti_function>(enter);
  }
};

/// `Parameters` are those of the call in C.
template <tutti_call call, tutti_form form, tutti_binding binding, typename... Parameters>
tutti_function bind_counted(const tutti_entry& entry, const char* name) {
  if constexpr (fortran::is_fortran(binding)) {
    return Counted<call, form, binding, Reference<Parameters>..., int*>::bind(entry, name);
  } else {
    return Counted<call, form, binding, Parameters...>::bind(entry, name);
  }
}

template <tutti_call call, typename Count, typename Offset>
struct Declared;

#define DECLARE(lower, UPPER, Name, arity)                              \
  template <typename Count, typename Offset>                            \
  struct Declared<tutti_call_##lower, Count, Offset> {                  \
    static constexpr auto signature = Signatures<Count, Offset>::lower; \
    static constexpr const char* blocking = #lower;                     \
    static constexpr const char* nonblocking = "i" #lower;              \
    static constexpr const char* persistent = #lower "_init";           \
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
  using Call = Declaration<call, binding>;

  static tutti_function bind(const tutti_entry& entry) {
    if (entry.form == tutti_form_nonblocking) {
      return bind_counted<call, tutti_form_nonblocking, binding, Parameters..., MPI_Request*>(
          entry, Call::nonblocking);
    }
    if (entry.form == tutti_form_persistent) {
      return bind_counted<call, tutti_form_persistent, binding, Parameters..., MPI_Info,
                          MPI_Request*>(entry, Call::persistent);
    }
    if constexpr (std::is_same_v<Result, Arguments>) {
      if (!fortran::is_fortran(binding) || fortran::can_convert()) {
        return Served<Call::signature>::template bind<binding>(entry);
      }
    }
    return bind_counted<call, tutti_form_blocking, binding, Parameters...>(entry, Call::blocking);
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
  if (--init_depth == 0 && is_first_init && is_initialized() &&
      call_the_roll(is_disabled() ? tutti_rival{} : rival)) {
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
    .construct = construct,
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
