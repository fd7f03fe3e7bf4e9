#include "entry/fortran.hpp"

#include <dlfcn.h>

#include <atomic>
#include <initializer_list>

namespace tutti::mpi::fortran {
namespace {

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

#ifdef OPEN_MPI
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

}  // namespace

bool needs_entry_point(tutti_call call, tutti_binding binding, tutti_finder find) {
  if (!is_open_mpi) {
    // The rest of MPICH's Fortran calls our C entry points, where it is served and counted.
    return call == tutti_call_barrier && binding == tutti_binding_f08;
  }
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

}  // namespace tutti::mpi::fortran
