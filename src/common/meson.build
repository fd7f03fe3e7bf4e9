common = declare_dependency(dependencies: [base],
  link_with: static_library('common', 'collective.cpp', 'mpi_name.cpp', 'text.cpp',
                            dependencies: [base]))

installation = declare_dependency(dependencies: [base, dl],
  link_with: static_library('installation', 'installation.cpp', dependencies: [base, dl],
                            cpp_args: '-DTUTTI_LIBDIR="@0@"'.format(get_option('libdir'))))
