network = declare_dependency(dependencies: [common, reduce, threads],
  link_with: static_library('network', 'channels.cpp', 'encoding.cpp', 'protocol.cpp',
                            dependencies: [common, reduce]))
