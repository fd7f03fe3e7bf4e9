runtime_parts = [execute, heats, select, report, processors, threads]
runtime = declare_dependency(dependencies: runtime_parts,
  link_with: static_library('runtime', 'agreement.cpp', 'ballot.cpp', 'call_log.cpp', 'contest.cpp',
    'context.cpp', 'diagnosis.cpp', 'engine.cpp', 'findings.cpp', 'lateness.cpp', 'planner.cpp',
    'progress_thread.cpp', 'race.cpp', 'request.cpp', 'statistics.cpp', 'team.cpp',
    dependencies: runtime_parts))
