# libfabric is opened at run time: linking it would cost every process 200 ms on some systems.
libfabric_headers = dependency('libfabric', version: '>=1.13', include_type: 'system') \
  .partial_dependency(compile_args: true, includes: true)

fabric = declare_dependency(dependencies: [network, dl],
  link_with: static_library('fabric-transport',
    'choice.cpp', 'close_on_exec.cpp', 'endpoint.cpp', 'environment.cpp', 'fabric.cpp',
    'library.cpp', 'machine.cpp', 'memory_monitor.cpp', 'negotiation.cpp',
    'rail.cpp', 'rails.cpp', 'survey.cpp',
    dependencies: [common, dl, loaded, threads, libfabric_headers]))
