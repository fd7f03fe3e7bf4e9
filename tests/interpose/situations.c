/* What programs do around their collectives. The argument names the case; 77 means that the host
 * MPI cannot do it. */
#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checks.h"

enum { skipped = 77 };

static char* program;

/* The child runs the exit handlers, which must leave the parent's shared memory alone. */
static int forking(void) {
  MPI_Init(NULL, NULL);
  CHECK(adds_ranks(MPI_COMM_WORLD));
  const pid_t child = fork();
  if (child == 0) {
    exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  if (fork() == 0) {
    execlp("true", "true", NULL);
    _exit(1);
  }
  CHECK(wait(&status) > 0 && status == 0);
  CHECK(adds_ranks(MPI_COMM_WORLD));
  CHECK(has_counted(2, 0));
  return MPI_Finalize();
}

/* Each world is served. What joins them goes to the host. */
static int spawning(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Comm_get_parent(&bridge);
  const int is_child = bridge != MPI_COMM_NULL;
  if (!is_child) {
    char preload[4096];
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", getenv("LD_PRELOAD"));
    char* arguments[] = {preload, program, "spawn", NULL};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Comm_spawn("env", arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &bridge,
                       MPI_ERRCODES_IGNORE) != MPI_SUCCESS) {
      MPI_Finalize();
      return skipped;
    }
  }
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Intercomm_merge(bridge, is_child, &both);
  CHECK(adds_ranks(MPI_COMM_WORLD));
  CHECK(adds_ranks(both));
  CHECK(MPI_Barrier(bridge) == MPI_SUCCESS);
  CHECK(has_counted(1, 2));
  MPI_Comm_free(&both);
  MPI_Comm_disconnect(&bridge);
  return MPI_Finalize();
}

static int session(void) {
#if MPI_VERSION >= 4
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  CHECK(adds_ranks(comm));
  CHECK(has_counted(0, 1));
  MPI_Group_free(&group);
  MPI_Comm_free(&comm);
  return MPI_Session_finalize(&session);
#else
  return skipped;
#endif
}

/* As a language binding would, and from a folder where a relative LD_PRELOAD means nothing. */
static int by_dlsym(void) {
  CHECK(chdir("/") == 0);
  int (*init)(int*, char***) = dlsym(RTLD_DEFAULT, "MPI_Init");
  int (*barrier)(MPI_Comm) = dlsym(RTLD_DEFAULT, "MPI_Barrier");
  CHECK(init(NULL, NULL) == MPI_SUCCESS);
  CHECK(barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
  CHECK(has_counted(1, 0));

  /* A name is there to be found only if the native MPI has it. */
  CHECK((dlsym(RTLD_DEFAULT, "MPI_Bcast_c") != NULL) ==
        (dlsym(RTLD_DEFAULT, "PMPI_Bcast_c") != NULL));
  return MPI_Finalize();
}

static int behind_a_profiler(void) {
  MPI_Init(NULL, NULL);
  CHECK(adds_ranks(MPI_COMM_WORLD));
  CHECK(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
  return MPI_Finalize();
}

static int list_environment(void) {
  MPI_Init(NULL, NULL);
  for (char** variable = environ; *variable != NULL; ++variable) {
    if (strncmp(*variable, "TUTTI_", 6) != 0 && strncmp(*variable, "LD_PRELOAD=", 11) != 0) {
      printf("%.*s\n", (int)strcspn(*variable, "="), *variable);
    }
  }
  return MPI_Finalize();
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    int (*run)(void);
  } cases[] = {{"fork", forking},
               {"spawn", spawning},
               {"session", session},
               {"dlsym", by_dlsym},
               {"environment", list_environment},
               {"profiler", behind_a_profiler}};
  program = argv[0];
  for (size_t index = 0; argc == 2 && index < sizeof cases / sizeof *cases; ++index) {
    if (strcmp(argv[1], cases[index].name) == 0) {
      return cases[index].run();
    }
  }
  return 2;
}
