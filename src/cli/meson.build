cli_sources = files('main.cpp', 'catalogue_commands.cpp', 'explain_command.cpp')
cli_dependencies = [check, select, report, dependency('CLI11', include_type: 'system')]

cli_sources += files('report_command.cpp')
cli_dependencies += pages

if simgrid.found()
  cli_sources += files('simulate_command.cpp')
  cli_dependencies += simulate
else
  cli_sources += files('no_simulate_command.cpp')
endif

tutti_command = executable('tutti', cli_sources, dependencies: cli_dependencies, install: true)
