# One line for each file of entries, which defines add_NAME(Entries&). Where costs tie, the earlier
# entry wins. A hierarchy can run the entries before it between hosts.
entry_files = [
  'node/short',
  'node/shared',
  'node/shared_tree',
  'flat/recursive_multiplying',
  'flat/ring',
  'flat/pairwise',
  'flat/tree',
  'flat/chain',
  'flat/star',
  'flat/doubling',
  'flat/rabenseifner',
  'flat/circulant',
  'flat/direct',
  'flat/bruck_allgather',
  'flat/bruck_alltoall',
  'flat/ring_whole',
  'flat/postal',
  'grid/allreduce_dimensions',
  'grid/allgather_dimensions',
  'grid/allreduce_swing',
  'grid/alltoall_mesh_hybrid',
  'grid/alltoall_torus',
  'coded/max_digits',
  'coded/packed_sum',
  'hierarchy/hierarchy_vector',
  'hierarchy/hierarchy_blocks',
]

# What the entries are made of. A folder includes only from itself and from those before it.
algorithm_sources = files(
  'catalogue.cpp', 'cost.cpp', 'parameters.cpp',
  'patterns/counts.cpp', 'patterns/exchange.cpp', 'patterns/grouping.cpp', 'patterns/meter.cpp',
  'patterns/pieces.cpp', 'patterns/tree.cpp', 'patterns/variants.cpp',
  'node/host_tree.cpp', 'node/one_round.cpp',
  'flat/postal_plan.cpp',
  'grid/axis_by_axis.cpp', 'grid/bottom_up.cpp', 'grid/cargo.cpp', 'grid/direct_order.cpp',
  'grid/lanes_allreduce.cpp', 'grid/lattice.cpp', 'grid/pacer.cpp', 'grid/rank_order.cpp',
  'coded/ring_cost.cpp',
  'hierarchy/across.cpp', 'hierarchy/cell_list.cpp', 'hierarchy/embed.cpp', 'hierarchy/levels.cpp',
)

adders = []
foreach file : entry_files
  algorithm_sources += files(file + '.cpp')
  adders += 'add_' + file.split('/')[1]
endforeach
algorithm_sources += configure_file(input: 'entries.cpp.in', output: 'entries.cpp',
  configuration: {'ADDERS': ', '.join(adders)})

coded_kernels = static_library('coded-kernels', 'coded/digit_kernels.cpp',
  'coded/packing_kernels.cpp', dependencies: [schedule, topology, reduce, highway],
  override_options: file_by_file)

algorithms = declare_dependency(dependencies: [schedule, topology, reduce],
  link_with: static_library('algorithms', algorithm_sources, link_with: coded_kernels,
                            dependencies: [schedule, topology, reduce]))
