apart = declare_dependency(dependencies: dl,
  link_with: static_library('apart', 'apart.cpp', dependencies: [base, dl]))

# A process cannot have a second copy of a sanitizer.
module_apart = {'c_args': '-fno-sanitize=all', 'link_args': '-fno-sanitize=all',
                'install': true, 'install_dir': get_option('libdir') / 'tutti'}

modules_apart = [shared_module('tutti-hwloc', 'hwloc_module.c', kwargs: module_apart,
  dependencies: dependency('hwloc', version: '>=2.1', include_type: 'system'))]

libdw = dependency('libdw', required: get_option('source_lines'), include_type: 'system')
if libdw.found()
  modules_apart += shared_module('tutti-lines', 'lines_module.c', dependencies: libdw,
    kwargs: module_apart)
endif
