test('common', executable('common_test', 'common_test.cpp', dependencies: [algorithms, unit_test]),
  suite: 'unit')
