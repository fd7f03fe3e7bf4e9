execute = declare_dependency(dependencies: transport)
