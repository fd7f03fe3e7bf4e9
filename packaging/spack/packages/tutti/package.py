# mypy: ignore-errors
from pathlib import Path

from spack.package import *


class Tutti(MesonPackage):
    """Faster collectives for MPI programs, with no rebuild."""

    # The checkout that this file lies in.
    git = Path(__file__).resolve().parents[4].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("simulator", default=False, description="`tutti simulate`, on SimGrid")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("meson@1.0:", type="build")
    depends_on("pkgconfig", type="build")
    # Spack's toml++ has no pkg-config file, so Meson finds it through CMake.
    depends_on("cmake", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("highway@1.0:", type="build")
    depends_on("nlohmann-json@3.11:", type="build")
    depends_on("fmt@9")
    depends_on("hwloc@2.1:")
    depends_on("libfabric@1.13:")
    depends_on("tomlplusplus@3.3:")
    depends_on("mpi")
    depends_on("elfutils")
    depends_on("simgrid@3.32:", when="+simulator")

    conflicts("%gcc@:11", msg="Tutti needs the C++20 of GCC 12")

    def meson_args(self):
        return [
            f"-Dmpicc={self.spec['mpi'].mpicc}",
            "-Dother_mpicc=[]",
            "-Dsimulator=" + ("enabled" if self.spec.satisfies("+simulator") else "disabled"),
        ]
