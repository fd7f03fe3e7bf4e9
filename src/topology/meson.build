topology = declare_dependency(dependencies: [common],
  link_with: static_library('topology', 'coordinates_file.cpp', 'grid.cpp', 'layout.cpp', dependencies: [common]))
