// Direct gather and scatter: the root exchanges one block with each rank, with `ports` remote ones
// at a time.
//
// Cost:   ceil((p - 1) / ports) ts + (p - 1) m tw.
// Wins:   on all but small blocks, as each block moves once.
// Serves: everything.
#include "algorithms/patterns/exchange.hpp"
#include "algorithms/patterns/variants.hpp"

namespace tutti {

void add_star(Entries& entries) {
  using enum Collective;
  constexpr std::string_view inwards = "each rank sends its block straight to the root";
  constexpr std::string_view formula = "ceil((p - 1) / ports) ts + (p - 1) m tw";
  entries.push_back(as_exchange({gather, "direct", inwards, formula, takes_ports, port_variants}));
  entries.push_back(as_exchange({gatherv, "direct", inwards, "ts + (p - 1) m tw"}));
  for (const Collective collective : {scatter, scatterv}) {
    entries.push_back(as_exchange({collective, "direct", "the root sends each rank its block",
                                   formula, takes_ports, port_variants}));
  }
}

}  // namespace tutti
