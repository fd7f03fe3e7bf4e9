test('execute',
  executable('execute_test', 'execute_test.cpp', 'cluster.cpp', 'exercise.cpp',
             dependencies: [unit_test, execute, algorithms]),
  suite: 'unit', timeout: 120)
test('shared memory', executable('shared_memory_test', 'shared_memory_test.cpp',
                                 dependencies: [unit_test, transport, reduce]),
  suite: 'unit')
