test('reduce', executable('reduce_test', 'kernels_test.cpp', dependencies: [unit_test, reduce]),
  suite: 'unit')
test('coded', executable('coded_test', 'coded_test.cpp', 'interpreter.cpp',
                         dependencies: [unit_test, check]),
  suite: 'unit')
test('zero runs', executable('zero_runs_test', 'zero_runs_test.cpp', dependencies: [unit_test, reduce]),
  suite: 'unit')
