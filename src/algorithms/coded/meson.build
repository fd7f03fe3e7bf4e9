algorithm_sources += files('entries.cpp', 'max_digits.cpp', 'packed_sum.cpp', 'ring_cost.cpp')

coded_kernels = static_library('coded-kernels', 'digit_kernels.cpp', 'packing_kernels.cpp',
  dependencies: [schedule, topology, reduce, highway], override_options: file_by_file)
