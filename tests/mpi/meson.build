suite_sources = files('buffer.cpp', 'call.cpp', 'datatypes.cpp', 'edges.cpp', 'faults.cpp',
  'flights.cpp', 'forced.cpp', 'handles.cpp', 'harness.cpp', 'mistakes.cpp',
  'predefined_items.cpp', 'progress.cpp', 'reductions.cpp', 'sizes.cpp', 'together.cpp',
  'user_items.cpp')
subdir('random')

# Each is a function of its script, with arguments.
mpi_cases = {
  # MPICH spins while it waits, so its jobs keep to two ranks.
  # Its own MPI_Alltoall in place fails on padded pairs.
  'mpich': {
    'collectives': ['default 2 --threads', 'raced 2 --threads', 'preferring_host 2 -padded_pairs',
                    'every_algorithm_over auto 2', 'random_program 2 2 6', 'random_program 2 2 2',
                    'random_program 2 3 4', 'random_races 2 2 1'],
    'flights': ['within_a_host 2', 'over fabric 2', 'without_hook'],
    'mistakes': ['forgiven 2', 'passes 2 eager leaked_communicators constructors'],
    'together': ['on 2', 'reads_refused_later 2'],
  },
  'openmpi': {
    'collectives': [
      'default 1', 'default 2', 'default 2 countless_segments huge', 'default 3 --threads', 'default 4', 'default 5 --threads', 'default 8',
      'raced 2', 'raced 3 --threads', 'over_mpi 3 --funneled threads_that_block',
      'over_mpi 3 --threads', 'preferring_host 3', 'watched 2 --threads', 'across_hosts 2 2',
      'every_algorithm', 'every_algorithm_over mpi 3', 'every_algorithm_over fabric 4',
      'mesh_hybrid_on_64_ranks', 'random_program 2 2 6', 'random_program 5 3 1',
      'random_program 3 2 2', 'random_program 2 4 3', 'random_program 3 4 4',
      'random_program 4 2 12 TUTTI_TRANSPORT=mpi', 'random_program 2x2 3 7',
      'random_program 2x2 4 5', 'random_races 3 4 4'],
    'flights': ['within_a_host 1', 'within_a_host 2', 'within_a_host 5', 'over fabric 2',
                'across_hosts', 'named', 'mistaken', 'verified 3', 'found_out'],
    'mistakes': ['forgiven 2', 'forgiven 3', 'forgiven 5', 'forgiven 2x2 --only=alltoallv',
                 'forgiven_beside_the_host', 'stuck_in_native',
                 'spoilt 3 0 20 41 55', 'spoilt 2x2 32 5 22',
                 'late 3 1', 'late 2x2 100000', 'passes 2 eager leaked_communicators', 'flooded 2',
                 'passes 4 eager constructors', 'passes 7 eager', 'passes 3x3 eager',
                 'passes 2x1 constructors', 'flooded 2x1'],
    'together': ['on 2', 'on 4', 'on 2x2', 'reads_refused_later 4', 'over_ofi', 'graphs',
                 'long_items_in_races'],
    'settings': ['crowding', 'misspelt', 'tables', 'forcing', 'disabling', 'differing', 'verifying',
                 'timing_out', 'reproducing', 'reproducing_across_hosts'],
    'survival': ['shared_memory_denied', 'few_descriptors', 'tiny_dev_shm', 'direct_reads_denied',
                 'gpu', 'unwritable_report', 'killed_rank', 'bounded_shared_memory',
                 'private_shared_memory', 'large_count_types', 'in_containers --map-root-user',
                 'in_containers --map-root-user --pid --fork', 'fault_tolerance',
                 'collectives_in_the_network', 'clashing_libraries'],
  },
}
mpi_cases += {'standard': mpi_cases['mpich']}

# What other folders need to run the suite under each MPI.
suite_jobs = {}
foreach family, mpi : mpi_families
  if not mpi['launcher'].found()
    continue
  endif
  programs = [libtutti, mpi['backend'], modules_apart,
    executable('suite-' + family, suite_sources, pie: true, include_directories: public_headers,
      dependencies: [mpi['c'], algorithms, dl, threads])]
  if family == 'openmpi'
    programs += shared_library('cuda', 'mocks.c', soversion: '1', dependencies: [mpi['c'], dl],
      c_args: ['-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-fvisibility=default'])
  endif
  environment = {'LIBRARY': libtutti.full_path(), 'PROGRAMS': meson.current_build_dir(),
                 'FAMILY': family, 'LAUNCHER': mpi['launcher'].full_path()}
  suite_jobs += {family: {'env': environment, 'depends': programs}}
  programs += tutti_command
  foreach script, cases : mpi_cases[family]
    foreach case : cases
      test(family + ' ' + case, find_program(script + '.sh'), args: case.split(), env: environment,
        depends: programs, suite: ['mpi', script, family], is_parallel: false, timeout: 180)
    endforeach
  endforeach
endforeach
