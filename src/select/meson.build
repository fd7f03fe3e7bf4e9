# Only its headers; see toml_section.hpp.
toml = dependency('tomlplusplus', include_type: 'system').partial_dependency(compile_args: true,
                                                                             includes: true)

built_in_table = configure_file(input: 'built_in_table.cpp.in', output: 'built_in_table.cpp',
  configuration: {'TEXT': import('fs').read('../../tuning/built-in.toml')})

select = declare_dependency(dependencies: algorithms,
  link_with: static_library('select', built_in_table, 'candidates.cpp', 'selector.cpp',
                            'settings.cpp', 'table.cpp', 'table_file.cpp', 'table_merge.cpp',
                            'table_parser.cpp', 'table_writer.cpp', dependencies: [algorithms, toml]))
