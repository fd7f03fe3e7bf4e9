# All of the calibration that needs no MPI.
calibrate_needs = declare_dependency(include_directories: include_directories('.'),
  dependencies: [select, report])
calibrate = declare_dependency(dependencies: calibrate_needs,
  link_with: static_library('calibrate',
    'calibrate/budget.cpp', 'calibrate/campaign.cpp', 'calibrate/fit.cpp',
    'calibrate/local_costs.cpp', 'calibrate/pairing.cpp',
    'calibrate/ratio.cpp', 'calibrate/results.cpp', 'calibrate/rules.cpp',
    'calibrate/shortlist.cpp', 'calibrate/summary.cpp', dependencies: calibrate_needs))

tutti_calibrate = executable('tutti-calibrate',
  'calibrate/job.cpp', 'calibrate/links.cpp', 'calibrate/main.cpp', 'calibrate/mpi_track.cpp',
  link_with: libtutti,
  dependencies: [calibrate, bench_harness, processors,
                 dependency('CLI11', include_type: 'system'), program_mpi],
  install: true, install_rpath: program_rpath)
