/* Distributed 2D Fourier transforms, on a grid that splits evenly and on one that does not.
 * FFTW times its ways to transpose and keeps the fastest, and tries the all-to-all calls if it
 * may destroy its input. */
#include <fftw3-mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double weighted_power(ptrdiff_t rows, ptrdiff_t columns, long transforms) {
  ptrdiff_t own_rows = 0;
  ptrdiff_t first_row = 0;
  const ptrdiff_t room =
      fftw_mpi_local_size_2d(rows, columns, MPI_COMM_WORLD, &own_rows, &first_row);
  fftw_complex* field = fftw_alloc_complex((size_t)room);
  fftw_complex* in = fftw_alloc_complex((size_t)room);
  fftw_complex* out = fftw_alloc_complex((size_t)room);
  fftw_plan plan = fftw_mpi_plan_dft_2d(rows, columns, in, out, MPI_COMM_WORLD, FFTW_FORWARD,
                                        FFTW_MEASURE | FFTW_DESTROY_INPUT);
  const ptrdiff_t first = first_row * columns;
  for (ptrdiff_t i = 0; i < own_rows * columns; i++) {
    field[i][0] = sin(0.37 * (double)(first + i));
    field[i][1] = (double)((first + i) % 11);
  }
  for (long done = 0; done < transforms; done++) {
    memcpy(in, field, (size_t)(own_rows * columns) * sizeof(fftw_complex));
    fftw_execute(plan);
  }
  /* The weights make a value in the wrong place show. */
  double power = 0;
  for (ptrdiff_t i = 0; i < own_rows * columns; i++) {
    power += (double)(1 + (first + i) % 97) * hypot(out[i][0], out[i][1]);
  }
  MPI_Allreduce(MPI_IN_PLACE, &power, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  fftw_destroy_plan(plan);
  fftw_free(field);
  fftw_free(in);
  fftw_free(out);
  return power;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  const long transforms = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
  const double even = weighted_power(120, 120, transforms);
  const double uneven = weighted_power(65, 49, transforms);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    printf("Power %.10g %.10g\n", even, uneven);
  }
  MPI_Finalize();
  return 0;
}
