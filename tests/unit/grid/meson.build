foreach name : ['topology', 'algorithms']
  test('grid-' + name,
    executable(name + '_test', name + '_test.cpp', dependencies: [check, unit_test]),
    suite: 'unit', timeout: 120)
endforeach
