algorithm_sources += files('bruck_allgather.cpp', 'bruck_alltoall.cpp', 'chain.cpp',
  'circulant.cpp', 'direct.cpp', 'doubling.cpp', 'entries.cpp', 'grouping.cpp', 'pairwise.cpp',
  'rabenseifner.cpp', 'recursive_multiplying.cpp', 'ring.cpp', 'ring_whole.cpp', 'star.cpp',
  'tally.cpp', 'tree.cpp')
