topology = declare_dependency(dependencies: common,
  link_with: static_library('topology', 'coordinates_file.cpp', 'grid.cpp', 'layout.cpp',
                            dependencies: common))

hwloc = dependency('hwloc', version: '>=2.1', include_type: 'system')
processors = declare_dependency(dependencies: hwloc,
  link_with: static_library('processors', 'processors.cpp', dependencies: [common, hwloc]))
