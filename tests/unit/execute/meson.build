thread_ranks = declare_dependency(include_directories: include_directories('.'),
  dependencies: [unit_test, runtime],
  link_with: static_library('thread_ranks', 'cluster.cpp', 'exercise.cpp',
                            dependencies: [unit_test, runtime]))
foreach name : ['execute', 'shared_memory']
  test(name, executable(name + '_test', name + '_test.cpp', dependencies: thread_ranks),
    suite: 'unit', timeout: 120)
endforeach
