runtime_parts = [execute, select, report, processors, threads]
runtime = declare_dependency(dependencies: runtime_parts,
  link_with: static_library('runtime', 'agreement.cpp', 'call_log.cpp', 'context.cpp',
    'diagnosis.cpp', 'engine.cpp', 'planner.cpp', 'request.cpp', 'statistics.cpp', 'team.cpp',
    dependencies: runtime_parts))
