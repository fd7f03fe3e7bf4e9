# Real jobs under the sanitizers: cases of the other folders' scripts. Each sanitizer builds the back
# end for one MPI only, since building takes longer than the jobs.
here = meson.current_source_dir()
sanitized = {'suite': 'sanitized', 'is_parallel': false, 'timeout': 30}

if get_option('b_sanitize') == 'address,undefined' and 'openmpi' in suite_jobs
  sanitized_family = 'openmpi'
  # libtutti.so is preloaded ahead of the sanitizer's library, but takes none of its functions. The
  # suite looks for leaks itself, and bounds its memory, which a larger quarantine would exceed.
  sanitizer_options = {
    'ASAN_OPTIONS': 'verify_asan_link_order=0:leak_check_at_exit=0:quarantine_size_mb=8',
    'LSAN_OPTIONS': 'print_suppressions=0:suppressions="@0@"'.format(here / 'native-leaks.txt'),
  }
  sanitized_cases = {
    'collectives': ['default 3 --threads', 'across_hosts 2 2 smoke mixed_types zero_counts',
                    'every_algorithm_over auto 2', 'random_program 3 5', 'random_races 3 5 1'],
    'flights': ['within_a_host 3', 'over fabric 2', 'verified 2'],
    'mistakes': ['forgiven 2', 'passes 2 eager constructors'],
    'together': ['on 2', 'reads_refused_later 3'],
  }
  foreach case : ['racing_one_way', 'racing_in_flight', 'following_phases', 'saving_time']
    test('sanitized races ' + case, find_program('../races/races.sh'), args: case,
      env: race_job['env'] + sanitizer_options, depends: race_job['depends'], kwargs: sanitized)
  endforeach
elif get_option('b_sanitize') == 'thread' and 'mpich' in suite_jobs
  # Under MPICH every call in flight rests on the progress thread.
  sanitized_family = 'mpich'
  # UCX's hooks into mmap crash the sanitizer's.
  sanitizer_options = {'UCX_MEM_EVENTS': 'no'}
  sanitized_cases = {
    'collectives': ['random_program 2 5', 'random_races 2 5 1'],
    'flights': ['over auto 2', 'over fabric 2'],
    'together': ['on 2'],
  }
else
  subdir_done()
endif

job = suite_jobs[sanitized_family]
foreach script, cases : sanitized_cases
  foreach case : cases
    test('sanitized @0@ @1@'.format(script, case), find_program('../mpi' / script + '.sh'),
      args: case.split(), env: job['env'] + sanitizer_options, depends: job['depends'],
      kwargs: sanitized)
  endforeach
endforeach
