/* Tutti's own C interface. A program needs none of it to be served: preloading is enough. */
#ifndef TUTTI_H
#define TUTTI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TUTTI_VERSION_MAJOR 0
#define TUTTI_VERSION_MINOR 3
#define TUTTI_VERSION_PATCH 0

#define TUTTI_SUCCESS 0
/* The text is not understood or differs between ranks, or a pointer is null. */
#define TUTTI_ERROR_ARGUMENT 1
/* Tutti is not running on this communicator: before MPI_Init, disabled, an intercommunicator. */
#define TUTTI_ERROR_INACTIVE 2

/* The library's version, such as "0.3.0". */
const char* tutti_version(void);

/* Collective calls of this process so far: run by Tutti, and passed on to the host MPI. */
uint64_t tutti_calls_served(void);
uint64_t tutti_calls_passed(void);

/* The algorithm of this thread's last collective: a name that `tutti algorithms` lists, "host" if
 * the call was passed on, "copy" on a communicator of one rank, or "" before the first. The text
 * stays valid until the process ends. */
const char* tutti_last_algorithm(void);

/* That call's parameters, such as "radix=4:segment=32768", or "". Valid as long. */
const char* tutti_last_parameters(void);

/* What carried that call: "shared", "fabric" or "mpi", or "" if Tutti did not. Valid as long. */
const char* tutti_last_transport(void);

/* Forces algorithms on the MPI_Comm that `communicator` points to. `choices` is written as
 * TUTTI_ALGORITHM is, and replaces what an earlier call forced; "" undoes it. This is a collective
 * call: every rank passes the same text and gets the same result. An error's cause is printed. */
int tutti_force_algorithm(const void* communicator, const char* choices);

#ifdef __cplusplus
}
#endif

#endif
