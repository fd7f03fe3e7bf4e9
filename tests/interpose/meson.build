# These stand for users' code, which is built with every symbol visible.
visible = '-fvisibility=default'
# A function is then bound when it is first called, which every_export.sh listens for.
lazy = '-Wl,-z,lazy'
places = {'LIBRARY': fs.parent(libtutti.full_path()) / 'libtutti.so',
          'PROGRAMS': meson.current_build_dir()}

open_locally = executable('open-locally', 'open_locally.c', dependencies: dl)
# Some linkers still write only the older kind of hash table, and many distributions bind at once.
serial_stub = shared_library('serial-stub', 'stub_mpi.c', c_args: visible,
  link_args: '-Wl,--hash-style=sysv')
probing = ['-D_GNU_SOURCE', visible]
stubs = [
  serial_stub,
  shared_module('unknown-abi', 'stub_mpi.c', c_args: [visible, '-DPROFILING']),
  shared_module('probe-with-stub', 'probe.c', c_args: [probing, '-DLINKS_STUB'], dependencies: dl,
    link_with: serial_stub),
  executable('probe', 'probe.c', c_args: [probing, '-DPROGRAM'], dependencies: dl, pie: true,
    link_with: shared_library('probe', 'probe.c', c_args: probing, dependencies: dl,
                              link_args: '-Wl,-z,now')),
]
test('front', find_program('front.sh'), args: backends, env: places,
  depends: [libtutti, open_locally, stubs], suite: 'interpose')

foreach family, mpi : mpi_families
  if not mpi['launcher'].found()
    continue
  endif
  programs = [
    libtutti, mpi['backend'], open_locally,
    executable('first-call-' + family, 'first_call.c', dependencies: mpi['c']),
    executable('situations-' + family, 'situations.c', c_args: ['-D_GNU_SOURCE', visible],
      dependencies: [mpi['c'], dl], pie: true),
    executable('c-abi-' + family, 'c_abi_test.c', override_options: ['c_std=c99'],
      include_directories: public_headers, link_with: libtutti, link_args: lazy,
      dependencies: [mpi['c'], unit_test]),
    shared_module('every-call-' + family, 'every_call.c', c_args: visible, dependencies: mpi['c']),
    executable('every-call-' + family, 'every_call.c', c_args: '-Drun=main', link_args: lazy,
      dependencies: mpi['c'], pie: true),
    executable('every-handle-' + family, 'every_handle.c', link_args: lazy, dependencies: mpi['c'],
      pie: true),
    executable('every-handle-pmpi-' + family, 'every_handle.c', c_args: '-DBY_PMPI_NAMES',
      link_args: lazy, dependencies: mpi['c'], pie: true),
    executable('constructors-' + family, 'constructors.c', dependencies: mpi['c'], pie: true),
    shared_module('recorder-' + family, 'recorder.cpp', '../../interpose/entry/construct.cpp',
      include_directories: include_directories('../../interpose', '../../src'),
      dependencies: [mpi['abi'], mpi['c'].partial_dependency(compile_args: true)]),
    executable('progress-hook-' + family, 'progress_hook.cpp', dependencies: [mpi['abi'], mpi['c']]),
    shared_module('starter-' + family, 'profiler.c', c_args: [visible, '-DNO_COLLECTIVES'],
      dependencies: mpi['c']),
    shared_module('profiler-' + family, 'profiler.c', c_args: visible, dependencies: mpi['c']),
  ]
  cases = ['c_abi', 'rtld_local', 'fork', 'spawn', 'session', 'dlsym', 'profiler', 'missing_back_end',
           'constructors', 'profiler_and_report', 'tool_first', 'disabled', 'progress_hook']

  if family == 'openmpi'
    programs += [
      shared_module('mpi-6', 'open_mpi_6.c', c_args: [probing, '-DC_LIBRARY'],
        link_args: '-Wl,--no-as-needed', dependencies: [mpi['c'], dl]),
      executable('open-mpi-6', 'open_mpi_6.c', c_args: '-D_GNU_SOURCE', dependencies: [mpi['c'], dl],
        pie: true, link_with: shared_library('fortran-6', 'open_mpi_6.c', dependencies: mpi['c'],
          c_args: [probing, '-DFORTRAN_LIBRARY'], link_args: '-Wl,-z,now')),
    ]
    cases += 'version_6'
  endif

  if family != 'standard' and mpi['fortran'].found()
    fortran_options = ['-ffree-line-length-none']
    if not meson.get_compiler('c').has_function('MPI_Barrier_init', dependencies: mpi['c'])
      fortran_options += '-DPERSISTENT_IS_EXTENSION'
    endif
    # mpif.h has no interfaces, and gfortran objects to one routine taking buffers of several types.
    object = custom_target(input: 'fortran.F90', output: 'fortran-' + family + '.o',
      depend_files: ['fortran_calls.inc', 'fortran_collectives.inc', 'fortran_constructors.inc'],
      command: [mpi['fortran'], '-c', '-fPIC', '-w', '-fallow-argument-mismatch', '-J@OUTDIR@',
                '-Dchecks=checks_for_' + family, fortran_options, '@INPUT@', '-o', '@OUTPUT@'])
    programs += [
      custom_target(input: object, output: 'fortran-' + family, depends: libtutti,
        command: [mpi['fortran'], '@INPUT@', '-o', '@OUTPUT@', lazy,
                  '-L' + fs.parent(places['LIBRARY']), '-ltutti'], build_by_default: true),
      custom_target(input: object, output: 'fortran-' + family + '.so',
        command: [mpi['fortran'], '-shared', '@INPUT@', '-o', '@OUTPUT@'], build_by_default: true),
    ]
    cases += ['fortran', 'fortran_constructors']
  endif

  job = {'env': places + {'FAMILY': family, 'LAUNCHER': mpi['launcher'].full_path()},
         'depends': programs, 'suite': ['mpi', 'interpose'], 'is_parallel': false, 'timeout': 120}
  foreach case : cases
    test(family + ' ' + case, find_program('with_mpi.sh'), args: case,
      kwargs: job + {'suite': job['suite'] + [family]})
  endforeach
  test(family + ' every_export', find_program('every_export.sh'),
    kwargs: job + {'suite': job['suite'] + [family]})
  # They only wait for a deadline, so the two families do it together, after all other tests.
  test(family + ' partial_preload', find_program('partial_preload.sh'),
    kwargs: job + {'is_parallel': true, 'priority': -1})
  if family == program_mpi_family
    test('install', find_program('install.sh'),
      kwargs: job + {'depends': [programs, backends, tutti_command, tutti_bench, tutti_calibrate,
                                tool_modules, simulator, modules_apart]},
      args: [meson.project_build_root(), get_option('prefix'), get_option('libdir')])
  endif
endforeach
