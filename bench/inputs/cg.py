"""Solves Poisson's equation on a 32x32 grid with PETSc's conjugate gradients, again and again."""

import sys
import time

from petsc4py import PETSc

SIDE = 32


def laplacian() -> "PETSc.Mat":
    matrix = PETSc.Mat().createAIJ((SIDE * SIDE, SIDE * SIDE), nnz=5)
    for row in range(*matrix.getOwnershipRange()):
        y, x = divmod(row, SIDE)
        matrix[row, row] = 4
        for near_y, near_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= near_y < SIDE and 0 <= near_x < SIDE:
                matrix[row, near_y * SIDE + near_x] = -1
    matrix.assemble()
    return matrix


def main(solves: int) -> None:
    matrix = laplacian()
    solution, source = matrix.createVecs()
    source.set(1)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-8)

    start = time.perf_counter()
    for _ in range(solves):
        solver.solve(source, solution)
    PETSc.Sys.Print(f"Loop time of {time.perf_counter() - start:.6f}")
    PETSc.Sys.Print(f"Iterations {solver.getIterationNumber()} norm {solution.norm():.10g}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
