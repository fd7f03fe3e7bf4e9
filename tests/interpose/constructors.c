/* Each constructor of communicators on two ranks, under the back end of recorder.cpp. */
#include <string.h>

#include "checks.h"

__attribute__((weak)) const char* tutti_last_algorithm(void);

static MPI_Comm made;
static uint64_t made_count;

static void expect(int error, const char* parent) {
  CHECK(error == MPI_SUCCESS);
  CHECK(tutti_calls_served() == ++made_count);
  CHECK(strcmp(tutti_last_algorithm(), parent) == 0);
  char name[MPI_MAX_OBJECT_NAME] = "seen";
  int length = 0;
  CHECK(made == MPI_COMM_NULL || MPI_Comm_get_name(made, name, &length) == MPI_SUCCESS);
  CHECK(strcmp(name, "seen") == 0);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm_set_name(world, "world");
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(world, &group);
  int rank = 0;
  MPI_Comm_rank(world, &rank);
  const int other = 1 - rank;
  const int one = 1;

  expect(MPI_Comm_create(world, group, &made), "world");
  expect(MPI_Comm_create_group(world, group, 7, &made), "none");
  expect(MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made), "world");
  expect(MPI_Cart_create(world, 2, (int[]){2, 1}, (int[]){0, 1}, 0, &made), "world");
  expect(MPI_Cart_sub(made, (int[]){1, 0}, &made), "seen");
  expect(MPI_Graph_create(world, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &made), "world");
  expect(MPI_Dist_graph_create(world, 1, &rank, &one, &other, &one, MPI_INFO_NULL, 0, &made),
         "world");
  expect(MPI_Dist_graph_create_adjacent(world, 1, &other, &one, 1, &other, &one, MPI_INFO_NULL, 0,
                                        &made),
         "world");
  expect(MPI_Comm_split(world, rank == 0 ? 0 : MPI_UNDEFINED, 0, &made), "world");
  CHECK((made == MPI_COMM_NULL) == (rank == 1));
  expect(PMPI_Comm_split(world, 0, -rank, &made), "world");
  expect(MPI_Comm_split(world, rank, 0, &made), "world");
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Intercomm_create(made, 0, world, other, 7, &bridge);
  expect(MPI_Intercomm_merge(bridge, rank, &made), "none");

  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  CHECK(MPI_Comm_split(MPI_COMM_NULL, 0, 0, &made) != MPI_SUCCESS);
  CHECK(tutti_calls_served() == made_count);
  return MPI_Finalize();
}
