subdir('fabric')

transport = declare_dependency(dependencies: common)
