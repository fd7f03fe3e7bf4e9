suite_sources += files('calls.cpp', 'constructors.cpp', 'file.cpp', 'loop.cpp', 'messages.cpp',
  'program.cpp', 'requests.cpp', 'rounding.cpp', 'window.cpp')
