common = declare_dependency(dependencies: [base],
  link_with: static_library('common', 'collective.cpp', 'text.cpp', dependencies: [base]))
