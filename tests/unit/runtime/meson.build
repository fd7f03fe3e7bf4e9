foreach name : ['runtime', 'mistakes', 'race', 'link_timer']
  test(name, executable(name + '_test', name + '_test.cpp', dependencies: [unit_test, fake_ranks]),
    env: {'XDG_CONFIG_HOME': meson.current_build_dir()}, suite: 'unit', timeout: 120)
endforeach
