/* These procedures take each buffer as a descriptor of an array, whose layout is the Fortran
 * compiler's own. So we leave it to them to turn their arguments into C's, and only change where
 * their calls of the PMPI_ functions lead. */
#include "array_bindings.h"

#include <string.h>

#include "exports.h"
#include "loaded/objects.h"

static bool defines_name(const struct object* object, const char* name) {
  return definition_in(object, name, gnu_hash_of(name)) != NULL;
}

static bool mentions(const char* name, const char* word) { return strcasestr(name, word) != NULL; }

static bool may_take(const char* name) {
  /* It has no buffer, so its usual Fortran names reach us, and we pass calls on through those. */
  if (mentions(name, "barrier")) {
    return false;
  }
  /* Where a call in flight has arrays, a procedure may hang its copies of them on the request,
   * which must then be Open MPI's own. */
  const bool is_in_flight = mentions(name, "MPI_I") || mentions(name, "_init");
  const bool has_arrays = mentions(name, "gatherv") || mentions(name, "scatterv") ||
                          mentions(name, "alltoallv") || mentions(name, "alltoallw") ||
                          (mentions(name, "reduce_scatter") && !mentions(name, "_block"));
  return !(is_in_flight && has_arrays);
}

static void* replacement_of(const char* name) {
  return name[0] == 'P' && may_take(name + 1) ? (void*)collective_named(name + 1) : NULL;
}

static bool rebind_if_binding(const struct object* object, void* unused) {
  (void)unused;
  /* A call that we passed on to a procedure with a usual name would come back to us. */
  const bool has_usual_names =
      defines_name(object, "mpi_allreduce_") || defines_name(object, "mpi_allreduce_f08_");
  if (!has_usual_names && (defines_name(object, "mpi_allreduce_fts_") ||
                           defines_name(object, "mpi_allreduce_f08ts_"))) {
    rebind_imports(object, replacement_of);
  }
  return false;
}

void take_over_array_bindings(void) { any_object(rebind_if_binding, NULL); }
