# One package for each.
mpi: [openmpi, mpich]

c_compiler: [gcc]
cxx_compiler: [gxx]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
