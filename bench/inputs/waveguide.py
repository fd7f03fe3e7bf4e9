"""Meep: light in a waveguide of 300 by 200 points, whose field is collected every 20 steps."""

import hashlib
import sys

import meep


def main(snapshots: int) -> None:
    meep.verbosity(0)
    cell = meep.Vector3(30, 20)
    guide = meep.Block(meep.Vector3(meep.inf, 1, meep.inf), material=meep.Medium(epsilon=12))
    source = meep.Source(meep.ContinuousSource(frequency=0.15), meep.Ez, meep.Vector3(-14, 0))
    simulation = meep.Simulation(
        cell, resolution=10, boundary_layers=[meep.PML(1.0)], geometry=[guide], sources=[source]
    )
    digest = hashlib.sha256()

    def collect(running: meep.Simulation) -> None:
        digest.update(running.get_array(meep.Ez, center=meep.Vector3(), size=cell).tobytes())

    simulation.run(meep.at_every(1.0, collect), until=snapshots)
    print("Fields", digest.hexdigest())


if __name__ == "__main__":
    main(int(sys.argv[1]))
