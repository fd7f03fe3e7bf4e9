datatype = declare_dependency(dependencies: [common],
  link_with: static_library('datatype', 'type_map.cpp', 'pieces.cpp', 'arrays.cpp',
                            dependencies: [common]))
