runtime_parts = [execute, select, report, processors, threads, dl]
runtime = declare_dependency(dependencies: runtime_parts,
  link_with: static_library('runtime', 'agreement.cpp', 'context.cpp', 'link_timer.cpp',
    'statistics.cpp', 'system.cpp',
    'diagnose/call_log.cpp', 'diagnose/diagnosis.cpp', 'diagnose/inquiry.cpp',
    'engine/engine.cpp', 'engine/inspection.cpp', 'engine/progress_thread.cpp', 'engine/request.cpp',
    'prepare/bound_call.cpp', 'prepare/planner.cpp', 'prepare/prepared.cpp',
    'team/flight.cpp', 'team/slot_claim.cpp', 'team/team.cpp',
    'tune/findings.cpp', 'tune/race.cpp', 'tune/tuner.cpp',
    'watch/code_places.cpp', 'watch/stacks.cpp', 'watch/watch.cpp',
    dependencies: runtime_parts))
