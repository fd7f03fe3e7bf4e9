foreach name : ['choice', 'environment', 'protocol']
  test('fabric ' + name, executable(name + '_test', name + '_test.cpp',
    dependencies: [fabric, unit_test]), suite: 'unit', timeout: 120)
endforeach
