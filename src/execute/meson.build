execute_parts = [datatype, reduce, schedule, transport]
# A wide load of fields that were just stored one by one waits for all earlier stores, and a store
# to a neighbour's cache line is slow.
execute_parts += declare_dependency(compile_args: '-fno-tree-slp-vectorize')
execute = declare_dependency(dependencies: execute_parts,
  link_with: static_library('execute', 'call.cpp', 'cells.cpp', 'exchange_task.cpp', 'plan.cpp',
    'schedule_task.cpp', 'segment.cpp', 'segment_local.cpp', 'short_task.cpp',
    dependencies: execute_parts))
