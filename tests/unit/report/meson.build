foreach name, needs : {'bench': bench_without_mpi, 'report': pages}
  test(name, executable(name + '_test', name + '_test.cpp', dependencies: [unit_test, needs]),
    suite: 'unit')
endforeach
