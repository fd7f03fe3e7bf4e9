open_mpi = mpi_families.get('openmpi', {})
if 'launcher' in open_mpi and open_mpi['launcher'].found()
  race_programs = [libtutti, open_mpi['backend'],
    executable('loops', 'loops.c', dependencies: open_mpi['c']),
    executable('one-way', 'one_way.c', dependencies: open_mpi['c']),
    executable('in-flight', 'in_flight.c', dependencies: open_mpi['c']),
    executable('heirs', 'heirs.c', include_directories: public_headers, link_with: libtutti,
               dependencies: open_mpi['c']),
    shared_module('rigged-clock', 'rigged_clock.c', dependencies: [open_mpi['c'], dl],
                  c_args: ['-D_GNU_SOURCE', '-fvisibility=default'])]
  race_job = {'depends': race_programs,
              'env': suite_jobs['openmpi']['env'] + {'PROGRAMS': meson.current_build_dir()}}
  foreach case : ['finding_the_native_mpi', 'racing_one_way', 'racing_in_flight', 'following_phases',
                  'keeping_bits', 'overruling_a_table', 'saving_time', 'outliving_an_abort']
    test('races ' + case, find_program('races.sh'), args: case, kwargs: race_job,
      suite: ['mpi', 'races'], is_parallel: false, timeout: 180)
  endforeach
endif
