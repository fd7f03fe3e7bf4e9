simulation = executable('simulation', 'eager_mpi.cpp', 'main.cpp', 'player.cpp', 'process.cpp',
  'program_writer.cpp', 'quirks.cpp', 'scenario.cpp', 'scheduler.cpp', 'spoil_freed.cpp',
  dependencies: [fake_ranks, dependency('boost', modules: 'context', include_type: 'system')])

test('simulated runtime', simulation, args: '600', suite: 'unit', timeout: 120)
test('a seed repeats', find_program('repeats.sh'), args: simulation, suite: 'unit', timeout: 120)
