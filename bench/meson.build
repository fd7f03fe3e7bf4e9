harness_base = declare_dependency(include_directories: [include_directories('.'), public_headers],
  dependencies: [bench_result, heats, dl])

bench_without_mpi = declare_dependency(dependencies: harness_base,
  link_with: static_library('without_mpi', 'command/layout.cpp', 'command/options.cpp',
                            'harness/values.cpp', dependencies: harness_base))

# A program that starts the tool of its name for the job's MPI.
tool_starter = {'sources': files('harness/starter.cpp'), 'link_with': libtutti,
                'dependencies': [common, installation], 'include_directories': public_headers,
                'install': true, 'install_rpath': program_rpath}
first_family = '-DTUTTI_FIRST_FAMILY="@0@"'.format(program_mpi_family)
tool_module = {'link_args': '-Wl,--gc-sections', 'install': true, 'install_dir': tool_folder}
tool_families = []
tool_modules = []

bench_harnesses = {}
foreach family, mpi : mpi_families
  # The flags alone: a program must link libtutti before the MPI library.
  needs = [bench_without_mpi, mpi['c'].partial_dependency(compile_args: true)]
  # Whole, so that its MPI calls come before libtutti, which the linker would else drop as unused.
  harness = declare_dependency(dependencies: needs,
    link_whole: static_library('harness-' + family,
      'harness/job.cpp', 'harness/race.cpp', 'harness/workload.cpp',
      dependencies: needs, build_by_default: false))
  command = static_library('command-' + family,
    'command/comparison.cpp', 'command/main.cpp', 'command/osu_timing.cpp',
    'command/point_to_point.cpp',
    dependencies: [needs, algorithms], build_by_default: false)
  command_needs = [harness, algorithms, mpi['c']]
  bench_harnesses += {family: harness}

  if family == program_mpi_family
    bench_harness = harness
  endif
  # An MPI that offers the standard ABI has its family's too.
  if family in ['openmpi', 'mpich', program_mpi_family]
    tool_families += family
    tool_modules += [
      shared_module('mpi-' + family, 'harness/built_with.c', dependencies: mpi['c'],
                    kwargs: tool_module),
      shared_module('bench-' + family, link_whole: command, dependencies: [harness, algorithms],
                    kwargs: tool_module),
    ]
  endif

  # For the scripts here, which run them with and without Tutti preloaded.
  executable('plain-bench-' + family, link_whole: command, dependencies: command_needs,
    build_by_default: false)
endforeach

tutti_bench = executable('tutti-bench', cpp_args: [first_family, '-DTUTTI_TOOL="bench"'],
  kwargs: tool_starter)

# The rest is built on demand by the scripts here.
executable('rates', 'probes/rates.cpp', link_with: libtutti,
  dependencies: [bench_harness, program_mpi], build_by_default: false)
executable('grids', 'probes/grids.cpp', link_with: libtutti,
  dependencies: [bench_harness, select, program_mpi], build_by_default: false)
executable('planning', 'probes/planning.cpp', dependencies: select, build_by_default: false)
if simgrid.found()
  run_target('simulation-figures', command: [
    executable('simulations', 'simulations/main.cpp', dependencies: [simulate, plot],
               build_by_default: false),
    files('simulations/machine.toml'), meson.project_source_root() / 'docs/plots'])
endif
executable('peers-summary', 'summary/main.cpp', 'summary/runs.cpp', 'summary/scoreboard.cpp',
  dependencies: [harness_base, plot], build_by_default: false)
if 'openmpi' in mpi_families
  needs = [bench_harnesses['openmpi'], mpi_families['openmpi']['c']]
  executable('costs', 'probes/costs.cpp', dependencies: needs, build_by_default: false)
  executable('machine-limits', 'probes/limits.cpp', 'probes/socket_limits.cpp',
    dependencies: [needs, reduce], build_by_default: false)
endif
