/* Heat flow in a square plate under a circling torch, in plain MPI: it knows nothing of Tutti.
 *
 *   mpicc -O2 heat.c -o heat -lm && mpiexec -n 2 ./heat [SIDE [STEPS]]
 *
 * Each implicit Euler step is solved by conjugate gradients, on strips of rows. An iteration swaps
 * edge rows with two neighbours and makes two MPI_Allreduce calls. The default grid is small, as
 * one rank's share of any grid is once a job has been scaled out as far as it will go. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static const double time_step = 0.01;
static const double relative_tolerance = 1e-10;

/* This rank's rows. A field frames them with one more cell on every side: the neighbours' edge
 * rows, or the plate's border, which stays at zero. */
struct strip {
  int side;
  int first_row;
  int rows;
  int width;
  int above;
  int below;
};

static struct strip own_strip(int side, int rank, int ranks) {
  const int first_row = side * rank / ranks;
  return (struct strip){.side = side,
                        .first_row = first_row,
                        .rows = side * (rank + 1) / ranks - first_row,
                        .width = side + 2,
                        .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                        .below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};
}

static double* new_field(const struct strip* strip) {
  double* field = calloc((size_t)(strip->rows + 2) * (size_t)strip->width, sizeof(double));
  if (field == NULL) {
    fprintf(stderr, "heat: out of memory\n");
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return field;
}

static void swap_edges(const struct strip* strip, double* field) {
  const int width = strip->width;
  double* last_row = field + strip->rows * width;
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Irecv(field, width, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(last_row + width, width, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(field + width, width, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(last_row, width, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, statuses);
}

/* out = (1 - time_step * Laplacian) in */
static void apply(const struct strip* strip, double* restrict in, double* restrict out) {
  swap_edges(strip, in);
  const int width = strip->width;
  const double coupling = time_step * (strip->side + 1) * (strip->side + 1);
  for (int row = 1; row <= strip->rows; ++row) {
    for (int at = row * width + 1; at <= row * width + strip->side; ++at) {
      const double around = in[at - 1] + in[at + 1] + in[at - width] + in[at + width];
      out[at] = in[at] + coupling * (4 * in[at] - around);
    }
  }
}

static double dot(const struct strip* strip, const double* left, const double* right) {
  /* Four sums, so that each addition need not wait for the one before. */
  double sums[4] = {0};
  const int end = (strip->rows + 1) * strip->width;
  int at = strip->width;
  for (; at + 4 <= end; at += 4) {
    for (int lane = 0; lane < 4; ++lane) {
      sums[lane] += left[at + lane] * right[at + lane];
    }
  }
  for (; at < end; ++at) {
    sums[0] += left[at] * right[at];
  }
  double total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return total;
}

/* y = a x + b y */
static void combine(const struct strip* strip, double a, const double* restrict x, double b,
                    double* restrict y) {
  for (int at = strip->width; at < (strip->rows + 1) * strip->width; ++at) {
    y[at] = a * x[at] + b * y[at];
  }
}

/* Solves for `solution`, which holds the first guess. The right-hand side becomes the residual. */
static long solve(const struct strip* strip, double* solution, double* residual) {
  double* direction = new_field(strip);
  double* image = new_field(strip);
  const double goal = relative_tolerance * relative_tolerance * dot(strip, residual, residual);
  apply(strip, solution, image);
  combine(strip, -1, image, 1, residual);
  combine(strip, 1, residual, 0, direction);
  long iterations = 0;
  for (double error = dot(strip, residual, residual); error > goal; ++iterations) {
    apply(strip, direction, image);
    const double length = error / dot(strip, direction, image);
    combine(strip, length, direction, 1, solution);
    combine(strip, -length, image, 1, residual);
    const double last_error = error;
    error = dot(strip, residual, residual);
    combine(strip, 1, residual, error / last_error, direction);
  }
  free(direction);
  free(image);
  return iterations;
}

static void add_torch(const struct strip* strip, double time, double* field) {
  const double torch_x = 0.5 + 0.3 * cos(10 * time);
  const double torch_y = 0.5 + 0.3 * sin(10 * time);
  for (int row = 1; row <= strip->rows; ++row) {
    for (int column = 1; column <= strip->side; ++column) {
      const double x = column / (strip->side + 1.0) - torch_x;
      const double y = (strip->first_row + row) / (strip->side + 1.0) - torch_y;
      field[row * strip->width + column] += time_step * 1000 * exp(-100 * (x * x + y * y));
    }
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long side = argc > 1 ? strtol(argv[1], NULL, 10) : 32;
  const long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 3000;
  if (side < ranks || side > 40000 || steps < 1) {
    if (rank == 0) {
      fprintf(stderr, "usage: heat [SIDE [STEPS]], with SIDE from %d to 40000\n", ranks);
    }
    MPI_Finalize();
    return 2;
  }

  const struct strip strip = own_strip((int)side, rank, ranks);
  double* temperature = new_field(&strip);
  double* right_side = new_field(&strip);
  long iterations = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long step = 0; step < steps; ++step) {
    combine(&strip, 1, temperature, 0, right_side);
    add_torch(&strip, (double)step * time_step, right_side);
    iterations += solve(&strip, temperature, right_side);
  }
  const double seconds = MPI_Wtime() - start;

  const double root_mean_square = sqrt(dot(&strip, temperature, temperature)) / (double)side;
  if (rank == 0) {
    printf("iterations %ld\ntemperature %.12f\nseconds %.3f\n", iterations, root_mean_square,
           seconds);
  }
  free(temperature);
  free(right_side);
  return MPI_Finalize();
}
