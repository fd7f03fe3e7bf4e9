#pragma once

#include "schedule/builder.hpp"

namespace tutti {

/// Passes each member's cells round the subgroup's ring. `cells_of(member)` says where they lie.
template <typename CellsOf>
void circulate(Builder& builder, const Subgroup& ring, CellsOf cells_of) {
  for (int hops = 0; hops < ring.size() - 1; ++hops) {
    builder.send(ring.rank(ring.ahead(1)), cells_of(ring.behind(hops)));
    builder.receive(sent_by(ring, ring.behind(1)), cells_of(ring.behind(hops + 1)));
    builder.next_round();
  }
}

}  // namespace tutti
