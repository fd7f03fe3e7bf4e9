topology = declare_dependency(dependencies: common,
  link_with: static_library('topology', 'coordinates_file.cpp', 'grid.cpp', 'layout.cpp',
                            dependencies: common))

processors = declare_dependency(dependencies: apart,
  link_with: static_library('processors', 'processors.cpp', dependencies: [common, apart]))
