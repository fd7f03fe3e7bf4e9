"""mpi4py-fft: transforms a cube of 96^3 doubles forth and back, and damps it a little each time."""

import sys

import numpy as np
from mpi4py import MPI
from mpi4py_fft import PFFT, newDistArray

SIDE = 96


def main(steps: int) -> None:
    world = MPI.COMM_WORLD
    fft = PFFT(world, (SIDE,) * 3, dtype=float, planner_effort="FFTW_ESTIMATE")
    field = newDistArray(fft, False)
    field[:] = np.random.default_rng(world.rank).random(field.shape)
    for _ in range(steps):
        fft.backward(0.999 * fft.forward(field), field)

    powers = world.gather(float(np.sum(field**2)))
    if powers is not None:
        print("Power on each rank", *(f"{power:.10g}" for power in powers))


if __name__ == "__main__":
    main(int(sys.argv[1]))
