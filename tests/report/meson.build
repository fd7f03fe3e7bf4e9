foreach family, mpi : libdw.found() ? mpi_families : {}
  if not mpi['launcher'].found()
    continue
  endif
  program = executable('late-' + family, 'late.c', dependencies: [mpi['c'], threads],
    c_args: ['-g', '-O0'], override_options: ['unity=off'])
  cases = ['in_every_way', 'with_threads', 'without_debug_information', 'in_messages']
  environment = suite_jobs[family]['env'] + {'PROGRAMS': meson.current_build_dir()}
  if family == 'openmpi'
    cases += 'across_hosts'
  endif
  if family != 'standard' and mpi['fortran'].found()
    cases += 'in_fortran'
    environment += {'FORTRAN': mpi['fortran'].full_path()}
  endif
  foreach case : cases
    test(family + ' sites ' + case, find_program('sites.sh'), args: case, env: environment,
      depends: [libtutti, mpi['backend'], modules_apart, program], suite: ['mpi', 'report', family],
      is_parallel: false, timeout: 180)
  endforeach
endforeach
