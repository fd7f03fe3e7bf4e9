json = dependency('nlohmann_json', include_type: 'system')

report = declare_dependency(dependencies: [common],
  link_with: static_library('report', 'display.cpp', 'files.cpp', 'run_report.cpp',
                            dependencies: [common, json]))

plot = declare_dependency(dependencies: [report],
  link_with: static_library('plot', 'plot.cpp', 'plot_scale.cpp', dependencies: [report]))

bench_result = declare_dependency(dependencies: [report],
  link_with: static_library('bench_result', 'bench_result.cpp', dependencies: [report, json]))
