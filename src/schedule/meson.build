schedule = declare_dependency(dependencies: [common],
  link_with: static_library('schedule', 'builder.cpp', 'dependencies.cpp', 'pairings.cpp',
    dependencies: [common]))
