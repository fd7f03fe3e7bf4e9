execute_parts = [datatype, reduce, schedule, transport]
execute = declare_dependency(dependencies: execute_parts,
  link_with: static_library('execute', 'call.cpp', 'cells.cpp', 'executor.cpp', 'link_timer.cpp',
                            'plan.cpp', 'segment.cpp', 'segment_neighbours.cpp', 'short_exchange.cpp', 'waiter.cpp',
                            dependencies: execute_parts))
