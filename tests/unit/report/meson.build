foreach name, needs : {'bench': bench_without_mpi, 'report': pages}
  test(name, executable(name + '_test', name + '_test.cpp', dependencies: [unit_test, needs]),
    suite: 'unit')
endforeach
test('profile', executable('profile_test', 'profile_test.cpp', dependencies: [unit_test, heats, pages]),
  suite: 'unit', timeout: 120)
