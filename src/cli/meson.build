# What the programs load when they need it.
tool_folder = get_option('libdir') / 'tutti' / 'tools'

tutti_command = executable('tutti',
  'catalogue_commands.cpp', 'compare_command.cpp', 'explain_command.cpp', 'main.cpp',
  'report_command.cpp', 'run_command.cpp', 'simulate_command.cpp',
  dependencies: [check, heats, select, report, pages, installation, threads,
                 dependency('CLI11', include_type: 'system')],
  link_args: '-Wl,--gc-sections', install: true)

simulator = []
if simgrid.found()
  simulator = shared_module('simulator', 'simulator.cpp',
    dependencies: [simulate, report, installation, threads], link_args: '-Wl,--gc-sections',
    install: true, install_dir: tool_folder)
endif
