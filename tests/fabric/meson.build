# scripts/hosts exits 77 where it cannot make namespaces.
on_hosts = {'suite': ['mpi', 'fabric'], 'is_parallel': false, 'timeout': 120}

if 'mpich' in suite_jobs
  quick_disconnect = shared_module('quick-disconnect', 'quick_disconnect.c',
    c_args: '-fvisibility=default')
  foreach case : ['blocking_over mpi', 'blocking_over fabric', 'in_flight']
    test('mpich across hosts ' + case, find_program('mpich.sh'), args: case.split(),
      env: suite_jobs['mpich']['env'] + {'QUICK_DISCONNECT': quick_disconnect.full_path()},
      depends: [suite_jobs['mpich']['depends'], quick_disconnect], kwargs: on_hosts)
  endforeach
endif

if 'openmpi' not in mpi_families
  subdir_done()
endif
hosts = find_program('../../scripts/hosts')
open_mpi = mpi_families['openmpi']

scenarios = executable('scenarios', 'scenarios.cpp', '../../interpose/mpi/native_wire.cpp',
  include_directories: ['..', '../../interpose'],
  dependencies: [fabric, libfabric_headers, open_mpi['c'], open_mpi['abi']])
scenario_job = ['--timeout', '100', '2', '2', 'none', files('small-sockets'), scenarios]
foreach name : ['sender-leaves', 'full-socket', 'unexpected', 'host-progress', 'refusals',
                'early-close', 'all-connect', 'sizes-differ',
                'runs-ahead', 'children', 'strangers', 'held-sends']
  test('fabric ' + name, hosts, args: scenario_job + ['auto', name], kwargs: on_hosts)
endforeach
# Hardware fabrics share this layer, with its own limits and its own way with long messages.
test('fabric over rxm', hosts, kwargs: on_hosts,
  args: scenario_job + ['tcp;ofi_rxm', 'unexpected', 'refusals', 'sizes-differ'])
test('fabric beside a fast NIC', hosts, kwargs: on_hosts,
  args: ['--timeout', '100', '2', '1', 'none', files('mock-nic'), scenarios, 'auto', 'fast-nic'])
test('native wire', hosts, kwargs: on_hosts,
  args: scenario_job + ['native', 'sender-leaves', 'unexpected', 'refusals',
                        'sizes-differ', 'runs-ahead', 'all-connect'])

program = executable('program', 'program.c', dependencies: [open_mpi['c'], threads])
foreach name : ['pending_send', 'threads', 'one_host', 'dead_end', 'no_libfabric', 'one_rank_fails',
                'no_kernel_symbols', 'bad_settings', 'faster_nic', 'placements', 'link_speed',
                'link_delay', 'zeros', 'scratch', 'cut_link']
  test('fabric preloaded ' + name, find_program('preloaded.sh'), kwargs: on_hosts,
    args: [hosts.full_path(), libtutti, program, name], depends: open_mpi['backend'])
endforeach
