// The parameters, variants and refusals that several entries share.
#pragma once

#include <array>
#include <vector>

#include "algorithms/catalogue.hpp"

namespace tutti {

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
