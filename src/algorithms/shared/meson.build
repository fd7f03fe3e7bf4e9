algorithm_sources += files('direct.cpp', 'entries.cpp', 'pieces.cpp', 'pipelined.cpp',
                           'short.cpp', 'tree.cpp')
