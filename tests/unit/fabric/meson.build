foreach name : ['choice', 'environment', 'protocol']
  test('fabric ' + name, executable(name + '_test', name + '_test.cpp',
    dependencies: [fabric, libfabric_headers, unit_test]), suite: 'unit', timeout: 120)
endforeach
