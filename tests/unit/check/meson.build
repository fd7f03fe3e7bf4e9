test('check', executable('check_test', 'check_test.cpp', dependencies: [check, unit_test]),
  suite: 'unit')

test('catalogue', tutti_command, args: ['check', '--max-ranks', '64'], suite: 'proof', timeout: 180,
  priority: 1)
test('command', find_program('command.sh'), args: tutti_command, suite: 'proof')
