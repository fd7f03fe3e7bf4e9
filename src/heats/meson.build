heats = declare_dependency(dependencies: [base],
  link_with: static_library('heats', 'ratio.cpp', dependencies: [base]))
