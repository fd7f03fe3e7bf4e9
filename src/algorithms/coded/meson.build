algorithm_sources += files('entries.cpp', 'max_digits.cpp', 'packed_sum.cpp', 'ring_cost.cpp',
                           'digit_kernels.cpp', 'packing_kernels.cpp')
