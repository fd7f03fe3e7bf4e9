datatype = declare_dependency(dependencies: common)
