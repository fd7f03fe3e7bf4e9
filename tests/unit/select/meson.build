test('select', executable('select_test', 'main.cpp', 'selector_test.cpp', 'settings_test.cpp',
                          'table_test.cpp', dependencies: [select, unit_test]),
     workdir: meson.current_source_dir(), suite: 'unit')

test('explain', find_program('explain.sh'), args: tutti_command,
     workdir: meson.current_source_dir(), suite: 'tools')
