// The entries that need no particular topology, and what their declarations share.
#pragma once

#include <array>
#include <vector>

#include "algorithms/catalogue.hpp"

namespace tutti {

using Entries = std::vector<Algorithm>;

/// Each of these adds the entries of the file of its name.
void add_bruck_allgather(Entries& entries);
void add_bruck_alltoall(Entries& entries);
void add_chain(Entries& entries);
void add_circulant(Entries& entries);
void add_direct(Entries& entries);
void add_doubling(Entries& entries);
void add_hierarchy_blocks(Entries& entries);
void add_hierarchy_vector(Entries& entries);
void add_pairwise(Entries& entries);
void add_rabenseifner(Entries& entries);
void add_recursive_multiplying(Entries& entries);
void add_ring(Entries& entries);
void add_ring_whole(Entries& entries);
void add_star(Entries& entries);
void add_tree(Entries& entries);

/// All but the hierarchies.
Entries flat_algorithms();

inline constexpr std::array<Parameter, 1> takes_radix = {{{Key::radix, 2, 4096}}};
inline constexpr std::array<Parameter, 1> takes_ports = {{{Key::ports, 1, 1 << 20}}};

/// The radix, 2 unless set, and the peers served at once, 1 unless set, for a subgroup of `size`.
int radix_of(const Parameters& parameters, int size);
int ports_of(const Parameters& parameters, int size);

/// How many peers a rank may send a whole vector or block to at once.
int most_peers_for_whole(const Problem& problem);
/// From one peer at a time to as many as cannot flood a link with messages of this problem's size.
std::vector<Parameters> radix_variants(const Problem& problem);
std::vector<Parameters> port_variants(const Problem& problem);

/// For algorithms that reduce each element once, but not in rank order.
Refusal needs_commutative(const Problem& problem, const Parameters& parameters);

}  // namespace tutti
