manual = get_option('datadir') / 'doc' / 'tutti'
install_data('../README.md', '../CHANGELOG.md', '../LICENSE', install_dir: manual)
install_subdir('../docs', install_dir: manual)

facts = {'VERSION': meson.project_version(), 'PREFIX': get_option('prefix'),
         'LIBDIR': get_option('libdir'), 'MANDIR': get_option('mandir'),
         'MANUAL': get_option('prefix') / manual}

foreach page : ['tutti.1', 'tutti-bench.1', 'tutti-calibrate.1']
  install_man(configure_file(input: 'man' / page, output: page, configuration: facts))
endforeach

# In one folder: Lmod takes the Lua file, and Environment Modules the Tcl one.
foreach source, suffix : {'module.tcl': '', 'module.lua': '.lua'}
  configure_file(input: source, output: meson.project_version() + suffix, configuration: facts,
    install_dir: get_option('datadir') / 'modulefiles' / 'tutti')
endforeach
