json = dependency('nlohmann_json', include_type: 'system')

report = declare_dependency(dependencies: [common],
  link_with: static_library('report', 'conclusions.cpp', 'display.cpp', 'files.cpp', 'frame.cpp',
                            'profile.cpp', 'report_file.cpp', 'run_report.cpp', 'run_summary.cpp',
                            dependencies: [common, json]))

plot = declare_dependency(dependencies: [report],
  link_with: static_library('plot', 'plot.cpp', 'plot_scale.cpp', dependencies: [report]))

bench_result = declare_dependency(dependencies: [report],
  link_with: static_library('bench_result', 'bench_result.cpp', dependencies: [report, json]))

pages = declare_dependency(dependencies: [bench_result, plot, select],
  link_with: static_library('pages',
    'pages/algorithm_map.cpp', 'pages/bench_document.cpp', 'pages/document.cpp',
    'pages/folder_document.cpp', 'pages/html_page.cpp', 'pages/rank_chart.cpp',
    'pages/run_document.cpp', 'pages/table_document.cpp',
    'pages/time_chart.cpp', dependencies: [bench_result, plot, select, json]))
