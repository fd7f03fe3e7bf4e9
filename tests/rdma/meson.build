if 'openmpi' not in suite_jobs
  subdir_done()
endif

guest = find_program('../../scripts/guest')
variables = []
foreach name, value : suite_jobs['openmpi']['env']
  variables += name + '=' + value
endforeach

# Each case of rdma.sh, with the guest's options.
foreach case, options : {
  'over_verbs': [],
  'by_a_table': ['--as-nobody'],
  'over_ucx': [],
  'over_ofi': [],
  'scenarios runs-ahead long-blocks-wait sizes-differ sender-leaves all-connect': ['--ranks', '2'],
  'on_two_sockets': ['--cpus', '4', '--sockets', '2'],
}
  test('rdma ' + case.split()[0], guest, suite: 'rdma', is_parallel: false, timeout: 330,
    args: ['--timeout', '300', options, 'env', variables, meson.current_source_dir() / 'rdma.sh',
           case.split()],
    depends: [suite_jobs['openmpi']['depends'], scenarios])
endforeach
