#include "no_report.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "loader.h"

static atomic_bool has_started_mpi;

void note_start_of_mpi(void) { has_started_mpi = true; }

/* Only the process that `tutti run` became speaks, and only if it has had no child: a script may
 * have left MPI to one of those. */
__attribute__((destructor)) static void explain_missing_report(void) {
  const char* reporting_process = getenv("_TUTTI_REPORTING_PROCESS");
  struct rusage children;
  if (!has_started_mpi && reporting_process != NULL &&
      strtol(reporting_process, NULL, 10) == getpid() && is_first_rank() &&
      getrusage(RUSAGE_CHILDREN, &children) == 0 && children.ru_maxrss == 0) {
    dprintf(STDERR_FILENO,
            "tutti: there is no report, as %s ended without a call of MPI_Init that Tutti could "
            "see. An MPI program must be linked with its MPI's shared library\n",
            program_invocation_short_name);
  }
}
