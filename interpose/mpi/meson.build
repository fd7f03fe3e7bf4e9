backend_sources = files(
  'aliasing.cpp', 'communicator.cpp', 'completion.cpp', 'constructors.cpp', 'datatypes.cpp',
  'edges.cpp', 'flight.cpp', 'flights.cpp', 'gpu.cpp', 'native.cpp', 'native_post.cpp',
  'native_wire.cpp', 'ops.cpp', 'prepared.cpp', 'registry.cpp', 'roll_call.cpp', 'serve.cpp',
  'serve_flights.cpp', 'user_op.cpp', 'verify_arguments.cpp', 'verify_result.cpp')
