algorithm_sources += files(
  'channel_loads.cpp',
  'entries.cpp',
  'host_phases.cpp',
  'postal.cpp',
  'postal_plan.cpp',
  'shared_links.cpp',
)
