subdir('network')
subdir('fabric')

transport = declare_dependency(dependencies: [common, fabric],
  link_with: static_library('transport', 'shm/crates.cpp', 'shm/neighbourhood.cpp', 'shm/shared_memory.cpp',
                            'shm/shared_memory_connect.cpp', 'shm/tray.cpp', dependencies: common))
