# The simulation uses these too, and its speed depends on theirs.
fake_ranks = declare_dependency(include_directories: include_directories('.'),
  dependencies: runtime,
  link_with: static_library('fake_ranks', 'cluster.cpp', 'exercise.cpp', 'fake_handles.cpp',
                            'fake_mpi.cpp', 'performance.cpp', dependencies: runtime))
foreach name : ['execute', 'shared_memory']
  test(name, executable(name + '_test', name + '_test.cpp', dependencies: [unit_test, fake_ranks]),
    suite: 'unit', timeout: 120)
endforeach
