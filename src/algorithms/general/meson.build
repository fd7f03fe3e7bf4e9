algorithm_sources += files('across.cpp', 'bruck_allgather.cpp', 'bruck_alltoall.cpp',
  'cell_list.cpp', 'chain.cpp', 'circulant.cpp', 'direct.cpp', 'doubling.cpp', 'embed.cpp',
  'entries.cpp', 'grouping.cpp', 'hierarchy_blocks.cpp', 'hierarchy_vector.cpp', 'levels.cpp',
  'pairwise.cpp', 'rabenseifner.cpp', 'recursive_multiplying.cpp', 'ring.cpp', 'ring_whole.cpp',
  'star.cpp', 'tally.cpp', 'tree.cpp')
