test('general algorithms',
  executable('general_test', 'general_test.cpp', dependencies: [unit_test, check]),
  suite: 'unit', timeout: 120)
test('pace', executable('pace_test', 'pace_test.cpp', dependencies: [unit_test, check, select]),
  suite: 'unit', timeout: 120)
