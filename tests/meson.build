# The tests' own code takes longer to optimise than to run.
quick_build = ['-Og']
unit_test = declare_dependency(include_directories: include_directories('unit'),
  compile_args: quick_build,
  dependencies: [dependency('cmocka', include_type: 'system'), threads])

# A sanitizer gets only the areas in which it can find something that matters to a user's job.
threaded_areas = ['execute', 'runtime']
core_areas = threaded_areas + ['fabric', 'common', 'schedule', 'reduce', 'datatype', 'select']
unit_areas = {
  'thread': threaded_areas,
  'address,undefined': core_areas,
}.get(get_option('b_sanitize'), core_areas + ['general', 'grid', 'check', 'report',
                                              'simulate', 'calibrate'])

foreach area : unit_areas
  subdir('unit' / area)
endforeach

# Its ranks are fibers of one thread, in which ThreadSanitizer has nothing to find.
if get_option('b_sanitize') != 'thread' and not meson.is_cross_build()
  subdir('simulation')
endif

foreach area : ['mpi', 'fabric', 'rdma', 'interpose', 'tools', 'races', 'report', 'sanitized']
  subdir(area)
endforeach
