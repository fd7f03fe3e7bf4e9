backend_sources = files(
  'aliasing.cpp', 'communicator.cpp', 'constructors.cpp', 'datatypes.cpp', 'gpu.cpp', 'native.cpp',
  'native_wire.cpp', 'ops.cpp', 'prepared.cpp', 'registry.cpp', 'roll_call.cpp', 'serve.cpp',
  'user_op.cpp', 'verify_arguments.cpp', 'verify_result.cpp')
