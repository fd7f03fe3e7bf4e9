// Open MPI's ABI. Its handles are addresses, and its Fortran bindings call the PMPI_ functions.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <initializer_list>
#include <type_traits>

#include "abi/abi.hpp"

namespace tutti::mpi::abi {
namespace {

std::atomic<void (*)()> progress_hook;

/// It reports no events, so that a rank which yields when idle still does.
int run_progress_hook() {
  if (const auto hook = progress_hook.load(std::memory_order_acquire)) {
    hook();
  }
  return 0;
}

bool tell_opal(const char* function_name) {
  const auto function = reinterpret_cast<int (*)(int (*)())>(dlsym(RTLD_DEFAULT, function_name));
  return function != nullptr && function(run_progress_hook) == 0;
}

struct OptionalType {
  OptionalType(const char* symbol, Kind its_kind)
      : handle(static_cast<MPI_Datatype>(dlsym(RTLD_DEFAULT, symbol))), kind(its_kind) {}

  MPI_Datatype handle;
  Kind kind;
};

/// A common block whose address stands for a constant. Several libraries define it, and one opened
/// with RTLD_LOCAL may have bound to a copy of its own before the global one was visible.
class Sentinel {
 public:
  void locate(std::initializer_list<const char*> spellings, tutti_finder find) {
    for (const char* spelling : spellings) {
      if (const void* local = find(spelling, "ompi_barrier_f")) {
        const void* global = dlsym(RTLD_DEFAULT, spelling);
        local_ = local;
        global_ = global != nullptr ? global : local;
        return;
      }
    }
  }

  bool is_at(const void* address) const { return address == local_ || address == global_; }

  bool is_located() const { return global_ != nullptr; }

 private:
  std::atomic<const void*> local_{nullptr};
  std::atomic<const void*> global_{nullptr};
};

Sentinel in_place;
Sentinel bottom;

}  // namespace

bool register_progress_hook(void (*hook)()) {
  progress_hook = hook;
  return tell_opal("opal_progress_register");
}

void unregister_progress_hook() {
  if (progress_hook.exchange(nullptr) != nullptr) {
    tell_opal("opal_progress_unregister");
  }
}

/// A send over a matching transport layer (ofi, psm2, portals4) waits in that layer's own loop.
/// Open MPI ends a job whose ranks differ in whether they use one.
bool runs_progress_hook_in_every_wait() {
  const auto* matching_layer = static_cast<void* const*>(dlsym(RTLD_DEFAULT, "ompi_mtl"));
  return dlsym(RTLD_DEFAULT, "opal_progress_register") != nullptr &&
         (matching_layer == nullptr || *matching_layer == nullptr);
}

bool set_yielding(bool yields) {
  static const auto set =
      reinterpret_cast<bool (*)(bool)>(dlsym(RTLD_DEFAULT, "opal_progress_set_yield_when_idle"));
  return set != nullptr && set(yields);
}

bool tolerates_faults() {
  const auto* is_enabled = static_cast<const bool*>(dlsym(RTLD_DEFAULT, "ompi_ftmpi_enabled"));
  return is_enabled != nullptr && *is_enabled;
}

std::string_view fault_of_release(const ReductionCall& /*reduction*/) { return {}; }

std::optional<Kind> kind_of_optional(MPI_Datatype type) {
  using enum Kind;
  // Our header names only those that its own compilers had.
  static const auto types = std::to_array<OptionalType>({{"ompi_mpi_integer1", integer},
                                                         {"ompi_mpi_integer2", integer},
                                                         {"ompi_mpi_integer4", integer},
                                                         {"ompi_mpi_integer8", integer},
                                                         {"ompi_mpi_logical1", logical},
                                                         {"ompi_mpi_logical2", logical},
                                                         {"ompi_mpi_logical4", logical},
                                                         {"ompi_mpi_logical8", logical},
                                                         {"ompi_mpi_real2", real},
                                                         {"ompi_mpi_real4", real},
                                                         {"ompi_mpi_real8", real},
                                                         {"ompi_mpi_real16", real},
                                                         {"ompi_mpi_short_float", real},
                                                         {"ompi_mpi_complex8", complex},
                                                         {"ompi_mpi_complex16", complex},
                                                         {"ompi_mpi_complex32", complex}});
  const auto* found = std::ranges::find(types, type, &OptionalType::handle);
  return found != types.end() ? std::optional{found->kind} : std::nullopt;
}

namespace fortran {

bool calls_pmpi() { return true; }

bool needs_entry_point(tutti_call /*call*/, tutti_binding /*binding*/, tutti_finder find) {
  if (!in_place.is_located() || !bottom.is_located()) {
    in_place.locate({"mpi_fortran_in_place_", "mpi_fortran_in_place__", "mpi_fortran_in_place",
                     "MPI_FORTRAN_IN_PLACE"},
                    find);
    bottom.locate(
        {"mpi_fortran_bottom_", "mpi_fortran_bottom__", "mpi_fortran_bottom", "MPI_FORTRAN_BOTTOM"},
        find);
  }
  // Without Open MPI's Fortran library, the caller means some serial stub of the same name.
  return in_place.is_located() && bottom.is_located();
}

/// This Open MPI, or the one that we were built for, may have 8-byte Fortran integers.
bool can_convert() {
  int integer_bytes = 0;
  PMPI_Type_size(MPI_INTEGER, &integer_bytes);
  return std::is_same_v<MPI_Fint, int> && integer_bytes == sizeof(int);
}

void* buffer(void* argument) {
  if (in_place.is_at(argument)) {
    return MPI_IN_PLACE;
  }
  return bottom.is_at(argument) ? MPI_BOTTOM : argument;
}

MPI_Comm comm(int handle) { return PMPI_Comm_f2c(handle); }
MPI_Datatype type(int handle) { return PMPI_Type_f2c(handle); }
MPI_Op op(int handle) { return PMPI_Op_f2c(handle); }
MPI_Request request(int handle) { return PMPI_Request_f2c(handle); }
int handle_of(MPI_Request request) { return static_cast<int>(PMPI_Request_c2f(request)); }

}  // namespace fortran
}  // namespace tutti::mpi::abi
