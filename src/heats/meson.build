heats = declare_dependency(dependencies: [base],
  link_with: static_library('heats', 'paired.cpp', 'ratio.cpp', dependencies: [base]))
