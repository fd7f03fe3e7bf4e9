test('general algorithms',
  executable('general_test', 'general_test.cpp', dependencies: [unit_test, check]),
  suite: 'unit', timeout: 120)
foreach name : ['pace', 'scale']
  test(name,
    executable(name + '_test', name + '_test.cpp', dependencies: [unit_test, check, select]),
    suite: 'unit', timeout: 120)
endforeach
test('algorithm folders', find_program('folders.sh'),
  args: meson.project_source_root() / 'src' / 'algorithms', suite: 'unit')
