transport = declare_dependency(dependencies: common)
