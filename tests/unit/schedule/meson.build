test('schedule', executable('schedule_test', 'schedule_test.cpp', dependencies: [schedule, unit_test]),
  suite: 'unit')
