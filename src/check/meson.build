check = declare_dependency(dependencies: algorithms)
