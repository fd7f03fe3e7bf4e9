unit_test = declare_dependency(include_directories: include_directories('unit'),
  dependencies: [dependency('cmocka', include_type: 'system'), threads])

foreach area : ['common', 'schedule', 'check', 'general', 'grid', 'reduce', 'datatype', 'select',
                'execute', 'fabric', 'report', 'simulate', 'calibrate']
  subdir('unit' / area)
endforeach

foreach area : ['mpi', 'fabric', 'interpose', 'tools']
  subdir(area)
endforeach
