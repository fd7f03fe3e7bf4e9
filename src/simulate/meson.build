simulate = declare_dependency(dependencies: select)
