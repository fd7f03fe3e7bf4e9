foreach name : ['runtime', 'mistakes']
  test(name, executable(name + '_test', name + '_test.cpp', dependencies: thread_ranks),
    env: {'XDG_CONFIG_HOME': meson.current_build_dir()}, suite: 'unit', timeout: 120)
endforeach
