"""Lets a hot spot spread over a 32x32 mesh, by DOLFINx's finite elements and implicit steps."""

import sys

import numpy as np
import ufl
from dolfinx import fem, mesh
from mpi4py import MPI
from petsc4py import PETSc

SIDE = 32
TIME_STEP = 1e-3


def main(steps: int) -> None:
    square = mesh.create_unit_square(MPI.COMM_WORLD, SIDE, SIDE)
    space = fem.FunctionSpace(square, ("Lagrange", 1))
    heat = fem.Function(space)
    heat.interpolate(lambda x: np.exp(-50 * ((x[0] - 0.3) ** 2 + (x[1] - 0.4) ** 2)))
    trial, test = ufl.TrialFunction(space), ufl.TestFunction(space)
    diffusion = TIME_STEP * ufl.dot(ufl.grad(trial), ufl.grad(test))
    matrix = fem.petsc.assemble_matrix(fem.form((trial * test + diffusion) * ufl.dx))
    matrix.assemble()
    source = fem.form(heat * test * ufl.dx)
    load = fem.petsc.create_vector(source)
    solver = PETSc.KSP().create(square.comm)
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-10)

    for _ in range(steps):
        with load.localForm() as own:
            own.set(0)
        fem.petsc.assemble_vector(load, source)
        load.ghostUpdate(addv=PETSc.InsertMode.ADD, mode=PETSc.ScatterMode.REVERSE)
        solver.solve(load, heat.vector)
        heat.x.scatter_forward()
    PETSc.Sys.Print(f"Heat {heat.vector.norm():.10g}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
