test('report', find_program('report.sh'), args: [tutti_command, files('../../tuning/built-in.toml')],
  suite: 'tools')

program_family = mpi_families[program_mpi_family]
if program_family['launcher'].found()
  test('bench', find_program('bench.sh'),
    args: [tutti_bench.full_path(), tutti_command, meson.current_build_dir() / 'libidle.so'],
    env: {'FAMILY': program_mpi_family, 'LAUNCHER': program_family['launcher'].full_path(),
          'LIBRARY': libtutti.full_path()},
    depends: [tutti_bench, tool_modules, program_family['backend'],
              shared_module('idle', 'idle_collectives.c')],
    suite: ['mpi', 'tools'], is_parallel: false, timeout: 180)

  foreach case : ['one_host', 'sparing_a_table'] + (program_mpi_family == 'openmpi' ? ['across_hosts'] : [])
    test('calibrate ' + case, find_program('calibrate.sh'),
      args: [tutti_calibrate.full_path(), tutti_bench.full_path(), tutti_command, case],
      env: {'FAMILY': program_mpi_family, 'LAUNCHER': program_family['launcher'].full_path()},
      depends: [tutti_calibrate, tutti_bench, tool_modules, program_family['backend']],
      suite: ['mpi', 'tools'], is_parallel: false, timeout: 180)
  endforeach
endif

heat_programs = {}
foreach family : tool_families
  mpi = mpi_families[family]
  if mpi['launcher'].found()
    heat_programs += {family: executable('heat-' + family, '../../examples/heat.c',
                                     dependencies: [mpi['c'], cc.find_library('m')])}
    test('launch under ' + family, find_program('launch.sh'),
      args: [tutti_command, tutti_bench.full_path(), tutti_calibrate.full_path(), heat_programs[family]],
      env: {'FAMILY': family, 'LAUNCHER': mpi['launcher'].full_path()},
      depends: [tutti_bench, tutti_calibrate, tool_modules, libtutti, backends],
      suite: ['mpi', 'tools'], is_parallel: false, timeout: 120)
  endif
endforeach

test('run', find_program('run.sh'), args: tutti_command, depends: libtutti, suite: 'tools')

test('compare', find_program('compare.sh'), args: tutti_command, depends: libtutti, suite: 'tools')

if 'openmpi' in heat_programs and 'mpich' in heat_programs
  test('slurm', find_program('slurm.sh'),
    args: [tutti_command, tutti_bench.full_path(), heat_programs['openmpi'], heat_programs['mpich']],
    depends: [tutti_bench, tool_modules, libtutti, backends],
    suite: ['mpi', 'tools'], is_parallel: false, timeout: 180)
endif
