# Only Highway's headers: its shared library spends 5 ms timing the clock whenever it is loaded.
highway = dependency('libhwy', include_type: 'system').partial_dependency(compile_args: true,
                                                                          includes: true)

reduce = declare_dependency(dependencies: [common],
  link_with: static_library('reduce', 'copy.cpp', 'kernels.cpp', 'instruction_set.cpp',
                            'vector_kernels.cpp', dependencies: [common, highway]))
