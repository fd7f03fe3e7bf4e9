backend_sources = files(
  'aliasing.cpp', 'communicator.cpp', 'completion.cpp', 'datatypes.cpp', 'gpu.cpp', 'handles.cpp',
  'held_ops.cpp', 'native.cpp', 'native_wire.cpp', 'ops.cpp', 'registry.cpp', 'request_handle.cpp',
  'requests.cpp', 'roll_call.cpp', 'serve.cpp', 'serve_flights.cpp', 'session.cpp', 'staging.cpp',
  'type_description.cpp', 'user_op.cpp', 'verify_arguments.cpp', 'verify_result.cpp')
