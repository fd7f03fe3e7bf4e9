check = declare_dependency(dependencies: algorithms,
  link_with: static_library('check',
    'causality.cpp', 'check.cpp', 'claims.cpp', 'edges.cpp', 'fingerprint.cpp', 'hazards.cpp',
    'lengths.cpp', 'messages.cpp', 'progress.cpp', 'result.cpp', 'scenes.cpp', 'sizes.cpp', 'steps.cpp',
    'sweep.cpp', dependencies: algorithms))
