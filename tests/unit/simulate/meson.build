# Not in the suite that runs under sanitizers, which cannot follow SimGrid's switching of stacks.
if simgrid.found()
  test('simulation',
    executable('simulation_test', 'simulation_test.cpp', dependencies: [simulate, unit_test]),
    suite: 'simulate')
  test('simulate-command', find_program('command.sh'), args: tutti_command,
       depends: simulator, suite: 'simulate')
endif
