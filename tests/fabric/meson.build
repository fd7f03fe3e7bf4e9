# scripts/hosts launches Open MPI.
if 'openmpi' not in mpi_families
  subdir_done()
endif

hosts = find_program('../../scripts/hosts')
scenarios = executable('scenarios', 'scenarios.cpp', include_directories: '..',
  dependencies: [fabric, mpi_families['openmpi']['c']])

foreach name, arguments : {
  'hangs': ['auto'],
  'hangs over rxm': ['tcp;ofi_rxm', 'unexpected', 'refusals', 'full-socket', 'early-close'],
}
  test('fabric: ' + name, hosts, suite: 'mpi', is_parallel: false, timeout: 90,
    args: ['--timeout', '80', '2', '2', 'none', files('small-sockets'), scenarios, arguments])
endforeach
