execute_parts = [datatype, reduce, schedule, transport]
execute = declare_dependency(dependencies: execute_parts,
  link_with: static_library('execute', 'call.cpp', 'cells.cpp', 'exchange_task.cpp', 'plan.cpp',
    'schedule_task.cpp', 'segment.cpp', 'segment_neighbours.cpp', 'short_task.cpp',
    dependencies: execute_parts))
