/* What the front and a back end know of each other. They ship together, so this may change freely.
 */
#ifndef TUTTI_BACK_END_H
#define TUTTI_BACK_END_H

#include <stdbool.h>
#include <stdint.h>

/* The collectives: each name as Fortran compilers and C spell it, and the number of C arguments of
 * its blocking form. Every entry point, of every form and binding, comes from this list. */
#define TUTTI_COLLECTIVES(X)                                             \
  X(allgather, ALLGATHER, Allgather, 7)                                  \
  X(allgatherv, ALLGATHERV, Allgatherv, 8)                               \
  X(allreduce, ALLREDUCE, Allreduce, 6)                                  \
  X(alltoall, ALLTOALL, Alltoall, 7)                                     \
  X(alltoallv, ALLTOALLV, Alltoallv, 9)                                  \
  X(alltoallw, ALLTOALLW, Alltoallw, 9)                                  \
  X(barrier, BARRIER, Barrier, 1)                                        \
  X(bcast, BCAST, Bcast, 5)                                              \
  X(exscan, EXSCAN, Exscan, 6)                                           \
  X(gather, GATHER, Gather, 8)                                           \
  X(gatherv, GATHERV, Gatherv, 9)                                        \
  X(neighbor_allgather, NEIGHBOR_ALLGATHER, Neighbor_allgather, 7)       \
  X(neighbor_allgatherv, NEIGHBOR_ALLGATHERV, Neighbor_allgatherv, 8)    \
  X(neighbor_alltoall, NEIGHBOR_ALLTOALL, Neighbor_alltoall, 7)          \
  X(neighbor_alltoallv, NEIGHBOR_ALLTOALLV, Neighbor_alltoallv, 9)       \
  X(neighbor_alltoallw, NEIGHBOR_ALLTOALLW, Neighbor_alltoallw, 9)       \
  X(reduce, REDUCE, Reduce, 7)                                           \
  X(reduce_scatter, REDUCE_SCATTER, Reduce_scatter, 6)                   \
  X(reduce_scatter_block, REDUCE_SCATTER_BLOCK, Reduce_scatter_block, 6) \
  X(scan, SCAN, Scan, 6)                                                 \
  X(scatter, SCATTER, Scatter, 8)                                        \
  X(scatterv, SCATTERV, Scatterv, 9)

enum tutti_making {
  tutti_making_copy,    /* A duplicate of the first argument. */
  tutti_making_by_all,  /* All ranks of the first argument take part. The last gets the result. */
  tutti_making_graph,   /* The same, and they send each other their edges first. */
  tutti_making_by_some, /* Other ranks than those take part. The last gets the result. */
};

/* What makes an intracommunicator: the name, the number of arguments, and its `tutti_making`. */
#define TUTTI_CONSTRUCTORS(X)               \
  X(Cart_create, 6, by_all)                 \
  X(Cart_sub, 3, by_all)                    \
  X(Comm_create, 3, by_all)                 \
  X(Comm_create_group, 4, by_some)          \
  X(Comm_dup, 2, copy)                      \
  X(Comm_dup_with_info, 3, copy)            \
  X(Comm_idup, 3, copy)                     \
  X(Comm_idup_with_info, 4, copy)           \
  X(Comm_split, 4, by_all)                  \
  X(Comm_split_type, 5, by_all)             \
  X(Dist_graph_create, 9, graph)            \
  X(Dist_graph_create_adjacent, 10, by_all) \
  X(Graph_create, 6, by_all)                \
  X(Intercomm_merge, 3, by_some)

/* What may be given a request or an op of a call that Tutti has in flight: the name, the number of
 * arguments, and its `tutti_role`. */
/* clang-format off */
#define TUTTI_COMPLETIONS(X) \
  X(Op_free, 1, start) X(Request_free, 1, start) X(Request_get_status, 3, poll) \
  X(Request_get_status_all, 4, poll) X(Request_get_status_any, 5, poll) \
  X(Request_get_status_some, 5, poll) X(Start, 1, start) X(Startall, 2, start) \
  X(Test, 3, poll) X(Testall, 4, poll) X(Testany, 5, poll) X(Testsome, 5, poll) \
  X(Wait, 2, wait) X(Waitall, 3, wait) X(Waitany, 4, wait) X(Waitsome, 5, wait)
/* clang-format on */

/* What a call does, as a report sees it. */
enum tutti_role {
  tutti_role_collective, /* A blocking one. */
  tutti_role_start,      /* It starts or sets up something, and waits for nobody. */
  tutti_role_wait,       /* For point-to-point messages, or for a request of any kind. */
  tutti_role_poll,       /* The same, but it returns at once, so programs wait in a loop of them. */
  tutti_role_other,      /* Constructors, windows and files. */
};

/* What Tutti never serves, but a report times because a rank can wait in it: the name, the number
 * of arguments, and its `tutti_role`. */
/* clang-format off */
#define TUTTI_BYSTANDERS(X) \
  X(Improbe, 6, poll) X(Iprobe, 5, poll) X(Mprobe, 5, wait) X(Mrecv, 5, wait) X(Probe, 4, wait) \
  X(Recv, 7, wait) X(Rsend, 6, wait) X(Send, 6, wait) X(Sendrecv, 12, wait) \
  X(Sendrecv_replace, 9, wait) X(Ssend, 6, wait) \
  X(Intercomm_create, 6, other) \
  X(Win_allocate, 6, other) X(Win_complete, 1, other) X(Win_create, 6, other) \
  X(Win_fence, 2, other) X(Win_flush, 2, other) X(Win_free, 1, other) X(Win_lock, 4, other) \
  X(Win_start, 3, other) X(Win_unlock, 2, other) X(Win_wait, 1, other) \
  X(File_close, 1, other) X(File_open, 5, other) X(File_read_all, 5, other) \
  X(File_read_at_all, 6, other) X(File_set_view, 6, other) X(File_write_all, 5, other) \
  X(File_write_at_all, 6, other)
/* clang-format on */

#define TUTTI_COMPLETION_NAME(Name, arity, role) tutti_completion_##Name,
enum tutti_completion { TUTTI_COMPLETIONS(TUTTI_COMPLETION_NAME) };

#define TUTTI_CALL_NAME(lower, UPPER, Name, arity) tutti_call_##lower,
enum tutti_call { TUTTI_COLLECTIVES(TUTTI_CALL_NAME) };

enum tutti_form {
  tutti_form_blocking,
  tutti_form_nonblocking, /* Adds a request to the arguments. */
  tutti_form_persistent,  /* Adds an info and a request. */
};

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

/* An exported name of a collective. */
struct tutti_entry {
  enum tutti_call call;
  enum tutti_form form;
  enum tutti_binding binding;
  tutti_function next; /* What the caller would have reached without Tutti. */
};

/* A call of a constructor. Each argument is an int or a pointer, and has a word of its own. */
struct tutti_construction {
  tutti_function next;
  enum tutti_making making;
  int arity;
  uintptr_t arguments[10];
};

/* Any call, while a report is on. Its arguments are as a constructor's. */
struct tutti_watched_call {
  const char* symbol;
  enum tutti_role role;
  tutti_function next;
  const void* return_address;
  uintptr_t arguments[12];
};

/* Makes the call, times it, and returns what it returned. */
typedef int (*tutti_watcher)(const struct tutti_watched_call* call);

/* A tool that comes before Tutti in the search order, and one of the collectives that it takes. */
struct tutti_rival {
  const char* file; /* Empty for the program itself. */
  const char* symbol;
};

struct tutti_back_end {
  const char* version;

  /* The function that takes the entry's calls, or null to leave them to `next`. */
  tutti_function (*bind)(const struct tutti_entry* entry, tutti_finder find);

  /* The function that takes the calls of the MPI_ or the PMPI_ name. */
  tutti_function (*bind_completion)(enum tutti_completion call, bool is_pmpi, tutti_function next);

  /* Whether Fortran's collectives end in the PMPI_ functions, and so pass our C entry points by. */
  bool (*does_fortran_call_pmpi)(void);

  /* Makes the call, and returns its error code. */
  int (*construct)(const struct tutti_construction* call);

  /* How long the front took to load this, which the report counts as a cost. */
  void (*note_loading)(double seconds);

  /* Around the native Init, in any language. One Init may run within another. The watcher is null
   * unless there is to be a report. */
  void (*enter_init)(void);
  tutti_watcher (*leave_init)(struct tutti_rival rival);

  uint64_t (*calls_served)(void);
  uint64_t (*calls_passed)(void);
  const char* (*last_algorithm)(void);
  const char* (*last_parameters)(void);
  const char* (*last_transport)(void);
  int (*force_algorithm)(const void* communicator, const char* choices);
};

#endif
