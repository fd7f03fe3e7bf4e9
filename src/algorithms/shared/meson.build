algorithm_sources += files('entries.cpp')
