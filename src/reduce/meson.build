reduce = declare_dependency(dependencies: common)
