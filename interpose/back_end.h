/* What the front and a back end know of each other. They ship together, so this may change freely.
 */
#ifndef TUTTI_BACK_END_H
#define TUTTI_BACK_END_H

#include <stdint.h>

/* The collectives: each name as Fortran compilers and C spell it, and its number of C arguments.
 * Every entry point of every language comes from this list. */
#define TUTTI_COLLECTIVES(X)                                             \
  X(allgather, ALLGATHER, Allgather, 7)                                  \
  X(allgatherv, ALLGATHERV, Allgatherv, 8)                               \
  X(allreduce, ALLREDUCE, Allreduce, 6)                                  \
  X(alltoall, ALLTOALL, Alltoall, 7)                                     \
  X(alltoallv, ALLTOALLV, Alltoallv, 9)                                  \
  X(barrier, BARRIER, Barrier, 1)                                        \
  X(bcast, BCAST, Bcast, 5)                                              \
  X(exscan, EXSCAN, Exscan, 6)                                           \
  X(gather, GATHER, Gather, 8)                                           \
  X(gatherv, GATHERV, Gatherv, 9)                                        \
  X(reduce, REDUCE, Reduce, 7)                                           \
  X(reduce_scatter, REDUCE_SCATTER, Reduce_scatter, 6)                   \
  X(reduce_scatter_block, REDUCE_SCATTER_BLOCK, Reduce_scatter_block, 6) \
  X(scan, SCAN, Scan, 6)                                                 \
  X(scatter, SCATTER, Scatter, 8)                                        \
  X(scatterv, SCATTERV, Scatterv, 9)

#define TUTTI_CALL_NAME(lower, UPPER, Name, arity) tutti_call_##lower,
enum tutti_call { TUTTI_COLLECTIVES(TUTTI_CALL_NAME) };

enum tutti_binding {
  tutti_binding_c,
  tutti_binding_c_large,
  tutti_binding_fortran, /* mpif.h and `use mpi` */
  tutti_binding_f08,
};

typedef void (*tutti_function)(void);

/* Looks a symbol up among the loaded libraries, also those opened with RTLD_LOCAL, as a library
 * that can reach `neighbour` would. Null if there is none. */
typedef void* (*tutti_finder)(const char* symbol, const char* neighbour);

struct tutti_back_end {
  const char* version;

  /* The function that takes the call, or null to leave it to the host's own binding. A call that
   * Tutti declines goes to `next`, which is a C function for the Fortran bindings too. */
  tutti_function (*bind)(enum tutti_call call, enum tutti_binding binding, tutti_function next,
                         tutti_finder find);

  /* Around the host's Init, in any language. One Init may run within another. */
  void (*enter_init)(void);
  void (*leave_init)(void);

  uint64_t (*calls_served)(void);
  uint64_t (*calls_passed)(void);
  const char* (*last_algorithm)(void);
  const char* (*last_parameters)(void);
  const char* (*last_transport)(void);
  int (*force_algorithm)(const void* communicator, const char* choices);
};

#endif
