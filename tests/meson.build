# The tests' own code takes longer to optimise than to run.
quick_build = ['-Og']
unit_test = declare_dependency(include_directories: include_directories('unit'),
  compile_args: quick_build,
  dependencies: [dependency('cmocka', include_type: 'system'), threads])

# A sanitizer gets only the areas in which it can find something that matters to a user's job.
threaded_areas = ['fabric', 'execute', 'runtime']
core_areas = threaded_areas + ['common', 'schedule', 'reduce', 'datatype', 'select']
unit_areas = {
  'thread': threaded_areas,
  'address,undefined': core_areas,
}.get(get_option('b_sanitize'), core_areas + ['general', 'grid', 'check', 'report',
                                              'simulate', 'calibrate'])

foreach area : unit_areas
  subdir('unit' / area)
endforeach

foreach area : ['mpi', 'fabric', 'interpose', 'tools', 'races', 'sanitized']
  subdir(area)
endforeach
