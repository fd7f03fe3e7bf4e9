"""Solves Poisson's equation on a 32x32 grid with a Krylov method of PETSc's, again and again."""

import sys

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


def main(method: str, solves: int) -> None:
    matrix = laplacian()
    solution, source = matrix.createVecs()
    source.set(1)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType(method)
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-8)

    for _ in range(solves):
        solver.solve(source, solution)
    PETSc.Sys.Print(f"Iterations {solver.getIterationNumber()} norm {solution.norm():.10g}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
