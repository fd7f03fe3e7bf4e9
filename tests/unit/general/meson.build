test('general algorithms',
  executable('general_test', 'general_test.cpp', dependencies: [unit_test, check]),
  suite: 'unit', timeout: 120)
