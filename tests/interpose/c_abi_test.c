/* tutti.h, compiled as C99 and linked with -ltutti. It runs on two ranks. */
#include "tutti.h"

#include <mpi.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

static int rank;

static void add_ranks_on(MPI_Comm comm) {
  int sum = rank + 1;
  assert_int_equal(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
  assert_int_equal(sum, 3);
}

static int copy_world(void** state) {
  static MPI_Comm comm;
  *state = &comm;
  return MPI_Comm_dup(MPI_COMM_WORLD, &comm);
}

static int free_copy(void** state) { return MPI_Comm_free(*state); }

static void version_matches_the_header(void** state) {
  (void)state;
  char expected[40];
  snprintf(expected, sizeof expected, "%d.%d.%d", TUTTI_VERSION_MAJOR, TUTTI_VERSION_MINOR,
           TUTTI_VERSION_PATCH);
  assert_string_equal(tutti_version(), expected);
}

static void nothing_has_run_before_init(void** state) {
  (void)state;
  assert_int_equal(tutti_calls_served(), 0);
  assert_int_equal(tutti_calls_passed(), 0);
  assert_string_equal(tutti_last_algorithm(), "");
  assert_string_equal(tutti_last_parameters(), "");
  assert_string_equal(tutti_last_transport(), "");
}

static void forcing_needs_a_running_mpi(void** state) {
  (void)state;
  MPI_Comm world = MPI_COMM_WORLD;
  assert_int_equal(tutti_force_algorithm(&world, "allreduce=ring"), TUTTI_ERROR_INACTIVE);
}

static void forced_algorithm_is_named_and_counted(void** state) {
  MPI_Comm* comm = *state;
  const uint64_t served = tutti_calls_served();
  const uint64_t passed = tutti_calls_passed();
  assert_int_equal(tutti_force_algorithm(comm, "allreduce=ring"), TUTTI_SUCCESS);
  add_ranks_on(*comm);
  assert_string_equal(tutti_last_algorithm(), "ring");
  assert_string_equal(tutti_last_transport(), "shared");
  assert_int_equal(tutti_calls_served(), served + 1);
  assert_int_equal(tutti_calls_passed(), passed);
}

static void forcing_holds_for_one_communicator_until_undone(void** state) {
  MPI_Comm* comm = *state;
  const uint64_t passed = tutti_calls_passed();
  assert_int_equal(tutti_force_algorithm(comm, "allreduce=host"), TUTTI_SUCCESS);
  add_ranks_on(*comm);
  assert_string_equal(tutti_last_algorithm(), "host");
  assert_string_equal(tutti_last_parameters(), "");
  assert_string_equal(tutti_last_transport(), "");
  add_ranks_on(MPI_COMM_WORLD);
  assert_int_equal(tutti_force_algorithm(comm, ""), TUTTI_SUCCESS);
  add_ranks_on(*comm);
  assert_int_equal(tutti_calls_passed(), passed + 1);
}

static void bad_choices_fail_on_every_rank_and_change_nothing(void** state) {
  MPI_Comm* comm = *state;
  assert_int_equal(tutti_force_algorithm(comm, "allreduce=ring"), TUTTI_SUCCESS);
  assert_int_equal(tutti_force_algorithm(comm, "allreduce=rign"), TUTTI_ERROR_ARGUMENT);
  assert_int_equal(tutti_force_algorithm(comm, rank == 0 ? "allreduce=host" : "bcast=host"),
                   TUTTI_ERROR_ARGUMENT);
  assert_int_equal(tutti_force_algorithm(comm, rank == 0 ? "" : NULL), TUTTI_ERROR_ARGUMENT);
  assert_int_equal(tutti_force_algorithm(NULL, ""), TUTTI_ERROR_ARGUMENT);
  add_ranks_on(*comm);
  assert_string_equal(tutti_last_algorithm(), "ring");
}

static void intercommunicator_is_inactive(void** state) {
  (void)state;
  MPI_Comm bridge;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &bridge);
  assert_int_equal(tutti_force_algorithm(&bridge, "allreduce=ring"), TUTTI_ERROR_INACTIVE);
  MPI_Comm_free(&bridge);
}

static void counters_outlive_finalize(void** state) {
  (void)state;
  assert_true(tutti_calls_served() > 0);
  assert_string_equal(tutti_last_algorithm(), "ring");
}

int main(void) {
  const struct CMUnitTest before_init[] = {
      cmocka_unit_test(version_matches_the_header),
      cmocka_unit_test(nothing_has_run_before_init),
      cmocka_unit_test(forcing_needs_a_running_mpi),
  };
  const struct CMUnitTest while_running[] = {
      cmocka_unit_test_setup_teardown(forced_algorithm_is_named_and_counted, copy_world, free_copy),
      cmocka_unit_test_setup_teardown(forcing_holds_for_one_communicator_until_undone, copy_world,
                                      free_copy),
      cmocka_unit_test_setup_teardown(bad_choices_fail_on_every_rank_and_change_nothing, copy_world,
                                      free_copy),
      cmocka_unit_test(intercommunicator_is_inactive),
  };
  const struct CMUnitTest after_finalize[] = {
      cmocka_unit_test(counters_outlive_finalize),
      cmocka_unit_test(forcing_needs_a_running_mpi),
  };
  int failures = cmocka_run_group_tests(before_init, NULL, NULL);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  failures += cmocka_run_group_tests(while_running, NULL, NULL);
  MPI_Finalize();
  return failures + cmocka_run_group_tests(after_finalize, NULL, NULL);
}
