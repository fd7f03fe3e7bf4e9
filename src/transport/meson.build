subdir('network')
subdir('fabric')

transport = declare_dependency(dependencies: [common, fabric, reduce],
  link_with: static_library('transport', 'shm/connect.cpp', 'shm/crates.cpp',
    'shm/file_ring.cpp', 'shm/pool.cpp', 'shm/shared_memory.cpp', 'shm/slots.cpp',
    dependencies: [common, reduce]))
