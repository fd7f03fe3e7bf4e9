# Only Highway's headers: its shared library spends 5 ms timing the clock whenever it is loaded.
highway = dependency('libhwy', include_type: 'system').partial_dependency(compile_args: true,
                                                                          includes: true)
# Highway includes a file once for each instruction set, so such a file must stand alone.
file_by_file = ['unity=off']

reduce = declare_dependency(dependencies: [common],
  link_with: static_library('reduce', 'copy.cpp', 'half_kernels.cpp', 'kernels.cpp',
                            'instruction_set.cpp', 'vector_kernels.cpp', 'zero_runs.cpp',
                            dependencies: [common, highway], override_options: file_by_file))
