# All of the calibration that needs no MPI.
calibrate_needs = declare_dependency(include_directories: include_directories('.'),
  dependencies: [heats, select, report])
calibrate = declare_dependency(dependencies: calibrate_needs,
  link_with: static_library('calibrate',
    'calibrate/budget.cpp', 'calibrate/campaign.cpp', 'calibrate/fit.cpp',
    'calibrate/local_costs.cpp', 'calibrate/pairing.cpp',
    'calibrate/results.cpp', 'calibrate/rules.cpp',
    'calibrate/shortlist.cpp', 'calibrate/summary.cpp', dependencies: calibrate_needs))

foreach family : tool_families
  tool_modules += shared_module('calibrate-' + family,
    'calibrate/job.cpp', 'calibrate/links.cpp', 'calibrate/main.cpp', 'calibrate/mpi_track.cpp',
    dependencies: [calibrate, bench_harnesses[family], processors,
                   dependency('CLI11', include_type: 'system')],
    kwargs: tool_module)
endforeach

tutti_calibrate = executable('tutti-calibrate',
  cpp_args: [first_family, '-DTUTTI_TOOL="calibrate"'], kwargs: tool_starter)
