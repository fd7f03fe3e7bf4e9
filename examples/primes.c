/* Counts primes, and shares the work badly, so that a report has a late rank to show.
 *
 *   mpicc -O2 -g primes.c -o primes && mpiexec -n 2 ./primes
 *
 * Each rank takes every p-th number. On two ranks, one of them gets only the even ones. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>

static bool is_prime(long number) {
  for (long divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) {
      return false;
    }
  }
  return number > 1;
}

static long count_primes(long first, long end, int stride) {
  long count = 0;
  for (long number = first; number < end; number += stride) {
    count += is_prime(number);
  }
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  return count;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long limit = 8000000;
  const long batch = 10000;
  long primes = 0;
  for (long first = 0; first < limit; first += batch) {
    primes += count_primes(first + rank, first + batch, ranks);
  }
  if (rank == 0) {
    printf("%ld primes below %ld\n", primes, limit);
  }
  return MPI_Finalize();
}
