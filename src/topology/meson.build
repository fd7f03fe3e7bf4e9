topology = declare_dependency(dependencies: [common],
  link_with: static_library('topology', 'layout.cpp', dependencies: [common]))
