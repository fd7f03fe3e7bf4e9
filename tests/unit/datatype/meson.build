test('type map', executable('type_map_test', 'type_map_test.cpp', dependencies: [unit_test, datatype]),
  suite: 'unit')

backend = meson.project_source_root() / 'interpose' / 'mpi'
foreach family, mpi : mpi_families
  program = executable('host_types_test-' + family,
    'host_types_test.cpp', 'random_types.cpp',
    backend / 'type_description.cpp', backend / 'datatypes.cpp', backend / 'ops.cpp',
    include_directories: include_directories('../../../interpose'),
    dependencies: [unit_test, datatype, reduce, dl, mpi['abi'], mpi['c']])
  if mpi['launcher'].found()
    test('datatypes and ops of ' + family, find_program('timeout'),
      args: ['-k', '5', '60', mpi['launcher'].full_path(), '-n', '1', program],
      env: ['OMPI_ALLOW_RUN_AS_ROOT=1', 'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1'],
      suite: 'mpi', is_parallel: false, timeout: 70)
  endif
endforeach
