algorithm_sources = files('catalogue.cpp', 'cost.cpp', 'parameters.cpp')
foreach family : ['shared', 'general', 'grid', 'coded']
  subdir(family)
endforeach

algorithms = declare_dependency(dependencies: [schedule, topology, reduce],
  link_with: static_library('algorithms', algorithm_sources, link_with: coded_kernels,
                            dependencies: [schedule, topology, reduce]))
