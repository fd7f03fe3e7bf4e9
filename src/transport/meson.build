subdir('fabric')

transport = declare_dependency(dependencies: [common, fabric],
  link_with: static_library('transport', 'crates.cpp', 'neighbourhood.cpp', 'shared_memory.cpp',
                            'shared_memory_connect.cpp', 'tray.cpp', dependencies: common))
