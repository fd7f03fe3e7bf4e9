select = declare_dependency(dependencies: algorithms)
