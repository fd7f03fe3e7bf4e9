backend_sources = files(
  'agreement.cpp', 'communicator.cpp', 'company.cpp', 'constructors.cpp', 'datatypes.cpp',
  'gpu.cpp', 'host_transport.cpp', 'job.cpp', 'ledger.cpp', 'membership.cpp', 'ops.cpp',
  'planner.cpp', 'prepared.cpp', 'registry.cpp', 'roll_call.cpp', 'serve.cpp', 'user_op.cpp',
  'verify_arguments.cpp', 'verify_result.cpp')
