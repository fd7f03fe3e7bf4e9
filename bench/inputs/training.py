"""Data-parallel training of one dense layer: each step sums a gradient of 2 MiB over the ranks."""

import sys

import numpy as np
from mpi4py import MPI

WIDTH = 512
BATCH = 8
BATCHES = 16


def main(steps: int) -> None:
    world = MPI.COMM_WORLD
    teacher = np.random.default_rng(0).standard_normal((WIDTH, WIDTH))
    samples = np.random.default_rng(1 + world.rank).standard_normal((BATCHES, BATCH, WIDTH))
    targets = samples @ teacher
    weights = np.zeros((WIDTH, WIDTH))
    gradient = np.empty_like(weights)
    rate = 0.1 / (WIDTH * world.size * BATCH)

    for step in range(steps):
        batch = samples[step % BATCHES]
        error = batch @ weights - targets[step % BATCHES]
        np.matmul(batch.T, rate * error, out=gradient)
        world.Allreduce(MPI.IN_PLACE, gradient)
        weights -= gradient

    losses = world.gather(float(np.mean((samples @ weights - targets) ** 2)))
    if losses is not None:
        print("Loss on each rank", *(f"{loss:.10g}" for loss in losses))


if __name__ == "__main__":
    main(int(sys.argv[1]))
