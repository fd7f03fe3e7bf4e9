algorithm_sources += files('direct.cpp', 'entries.cpp', 'exchange.cpp', 'pieces.cpp', 'pipelined.cpp',
                           'short.cpp', 'tree.cpp')
