#pragma once

#include "algorithms/catalogue.hpp"

namespace tutti {

/// Any collective in one round: each rank shows its data, and the others take what they need.
void build_direct(Builder& builder, const Problem& problem);
Cost direct_cost(const Problem& problem);

/// One round within a host, in which the busiest rank takes in or gives out `cells` messages.
Cost local_round(const Problem& problem, double messages, double cells);

}  // namespace tutti
