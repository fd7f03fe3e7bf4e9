common = declare_dependency(dependencies: [base],
  link_with: static_library('common', 'collective.cpp', 'mpi_name.cpp', 'text.cpp',
                            dependencies: [base]))
