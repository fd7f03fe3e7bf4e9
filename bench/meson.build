harness_base = declare_dependency(include_directories: [include_directories('.'), public_headers],
  dependencies: [common, dl])

bench_harnesses = {}
foreach family, mpi : mpi_families
  # The flags alone: a program must link libtutti before the MPI library.
  needs = [harness_base, mpi['c'].partial_dependency(compile_args: true)]
  bench_harnesses += {family: declare_dependency(dependencies: needs,
    link_with: static_library('harness-' + family,
      'harness/race.cpp', 'harness/values.cpp', 'harness/workload.cpp',
      dependencies: needs, build_by_default: false))}
endforeach
bench_harness = bench_harnesses[program_mpi_family]
