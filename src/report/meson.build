report = declare_dependency(dependencies: select)
