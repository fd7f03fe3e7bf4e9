simgrid = dependency('simgrid', version: '>=3.32', include_type: 'system',
                     required: get_option('simulator'))
if not simgrid.found()
  subdir_done()
endif

simulate = declare_dependency(dependencies: [check, select, simgrid],
  link_with: static_library('simulate',
    'bounds.cpp', 'children.cpp', 'computing_switch.cpp', 'network.cpp', 'ranks.cpp', 'script.cpp',
    'simulation.cpp', dependencies: [check, select, simgrid]))
