network = declare_dependency(dependencies: [common, threads],
  link_with: static_library('network', 'channels.cpp', 'protocol.cpp', dependencies: common))
