base = declare_dependency(include_directories: include_directories('.'), dependencies: fmt)

# Each part defines a dependency of its own name and uses only those listed before it.
foreach part : ['common', 'apart', 'loaded', 'schedule', 'topology', 'datatype', 'reduce',
                'algorithms', 'check', 'select', 'transport', 'execute', 'report', 'heats',
                'runtime', 'simulate', 'cli']
  subdir(part)
endforeach
