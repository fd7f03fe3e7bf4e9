#include "constructors.hpp"

#include "calls.hpp"
#include "messages.hpp"

namespace suite {
namespace {

/// Most communicators keep all ranks, as small ones test little.
int any_size(Dice& dice, MPI_Comm parent) {
  return dice.one_in(2) ? size_of(parent) : 1 + dice.int_below(size_of(parent));
}

/// Ranks are dealt to one or two groups in any order, and some to none. This rank's, or the empty.
MPI_Group any_group(Dice& dice, MPI_Comm parent) {
  std::vector<int> ranks(static_cast<std::size_t>(size_of(parent)));
  std::iota(ranks.begin(), ranks.end(), 0);
  if (!dice.one_in(4)) {
    dice.shuffle(ranks);
  }
  const auto cut = ranks.begin() + any_size(dice, parent);
  const bool is_in_first = std::find(ranks.begin(), cut, rank_in(parent)) != cut;
  if (dice.one_in(2) && !is_in_first) {
    return MPI_GROUP_EMPTY;
  }
  const std::span<int> members =
      is_in_first ? std::span{ranks.begin(), cut} : std::span{cut, ranks.end()};
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group some = MPI_GROUP_NULL;
  MPI_Comm_group(parent, &all);
  MPI_Group_incl(all, static_cast<int>(members.size()), members.data(), &some);
  MPI_Group_free(&all);
  return some;
}

int any_key(Dice& dice) { return dice.one_in(3) ? 0 : dice.own().int_below(100); }

MPI_Comm by_dup(Dice /*dice*/, MPI_Comm parent, Operations& /*in_flight*/) {
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Comm_dup(parent, &made);
  return made;
}

MPI_Comm by_dup_with_info(Dice /*dice*/, MPI_Comm parent, Operations& /*in_flight*/) {
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Comm_dup_with_info(parent, info, &made);
  MPI_Info_free(&info);
  return made;
}

MPI_Comm by_idup(Dice dice, MPI_Comm parent, Operations& in_flight) {
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Request* request = &in_flight.emplace_back(std::make_unique<Operation>())->request;
#if MPI_VERSION >= 4
  if (dice.one_in(2)) {
    MPI_Comm_idup_with_info(parent, MPI_INFO_NULL, &made, request);
  }
#endif
  if (*request == MPI_REQUEST_NULL) {
    MPI_Comm_idup(parent, &made, request);
  }
  complete_all(in_flight, dice.own());
  in_flight.clear();
  return made;
}

MPI_Comm by_create(Dice dice, MPI_Comm parent, Operations& /*in_flight*/) {
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Group group = any_group(dice, parent);
  MPI_Comm_create(parent, group, &made);
  if (group != MPI_GROUP_EMPTY) {
    MPI_Group_free(&group);
  }
  return made;
}

MPI_Comm by_create_group(Dice dice, MPI_Comm parent, [[maybe_unused]] Operations& in_flight) {
#ifdef OPEN_MPI
  if (has_topology(parent)) {  // It would pass that on, though the ranks differ.
    return by_create(dice, parent, in_flight);
  }
  PMPI_Barrier(parent);  // Its messages would match a slower rank's wildcard receive.
#endif
  MPI_Comm made = MPI_COMM_NULL;
  if (MPI_Group group = any_group(dice, parent); group != MPI_GROUP_EMPTY) {
    MPI_Comm_create_group(parent, group, constructors_tag, &made);
    MPI_Group_free(&group);
  }
  return made;
}

MPI_Comm by_split(Dice dice, MPI_Comm parent, Operations& /*in_flight*/) {
  const int color = dice.own().int_below(1 + dice.int_below(3));
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Comm_split(parent, color == 2 ? MPI_UNDEFINED : color, any_key(dice), &made);
  return made;
}

MPI_Comm by_split_type(Dice dice, MPI_Comm parent, Operations& /*in_flight*/) {
  const int type =
      rank_in(parent) < any_size(dice, parent) ? int{MPI_COMM_TYPE_SHARED} : int{MPI_UNDEFINED};
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Comm_split_type(parent, type, any_key(dice), MPI_INFO_NULL, &made);
  return made;
}

MPI_Comm by_cart_create(Dice dice, MPI_Comm parent, Operations& /*in_flight*/) {
  std::array extents = {0, 0, 0};
  const std::array periods = {dice.int_below(2), dice.int_below(2), dice.int_below(2)};
  const int dimensions = 2 + dice.int_below(2);
  MPI_Dims_create(any_size(dice, parent), dimensions, extents.data());
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Cart_create(parent, dimensions, extents.data(), periods.data(), dice.int_below(2), &made);
  return made;
}

MPI_Comm by_cart_sub(Dice dice, MPI_Comm parent, Operations& in_flight) {
  MPI_Comm grid = by_cart_create(dice.shared(), parent, in_flight);
  MPI_Comm made = MPI_COMM_NULL;
  if (grid != MPI_COMM_NULL) {
    std::array remains = {dice.int_below(2), dice.int_below(2), dice.int_below(2)};
    remains[dice.below(2)] = 1;
    MPI_Cart_sub(grid, remains.data(), &made);
    MPI_Comm_free(&grid);
  }
  return made;
}

MPI_Comm by_graph_create(Dice dice, MPI_Comm parent, Operations& /*in_flight*/) {
  if (dice.one_in(2)) {
    return with_topology(parent, dice.bits() / 4 * 4 + 2);
  }
  const int size = any_size(dice, parent);
  std::vector<int> ends;
  std::vector<int> edges;
  for (int rank = 0; rank < size; ++rank) {
    edges.insert(edges.end(), {(rank + 1) % size, (rank + size - 1) % size});
    ends.push_back(static_cast<int>(edges.size()));
  }
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Graph_create(parent, size, ends.data(), edges.data(), dice.int_below(2), &made);
  return made;
}

MPI_Comm by_dist_graph_create_adjacent(Dice dice, MPI_Comm parent, Operations& /*in_flight*/) {
  return with_topology(parent, dice.bits() / 4 * 4 + 3);
}

/// Each rank names the edges that leave the next one.
MPI_Comm by_dist_graph_create(Dice dice, MPI_Comm parent, Operations& in_flight) {
  if (is_native("MVAPICH")) {
    return by_dup(dice, parent, in_flight);  // Its own constructor hangs, also without Tutti.
  }
  // Open MPI's tags for this collide with those that a much used communicator has come to.
  MPI_Comm fresh = by_split(dice.shared(), parent, in_flight);
  if (fresh == MPI_COMM_NULL) {
    return fresh;
  }
  Dice own = dice.own();
  const int source = (rank_in(fresh) + 1) % size_of(fresh);
  std::vector<int> destinations(static_cast<std::size_t>(size_of(fresh)));
  std::iota(destinations.begin(), destinations.end(), 0);
  own.shuffle(destinations);
  const int degree = own.int_below(size_of(fresh) + 1);
  const std::vector<int> weights(destinations.size(), 1);
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Dist_graph_create(fresh, 1, &source, &degree, destinations.data(), weights.data(),
                        MPI_INFO_NULL, 0, &made);
  MPI_Comm_free(&fresh);
  return made;
}

/// Of the lowest ranks and the highest, which may leave some out between them.
MPI_Comm by_intercomm_merge(Dice dice, MPI_Comm parent, Operations& in_flight) {
  const int size = size_of(parent);
  if (size == 1) {
    return by_dup(dice, parent, in_flight);
  }
  const int low_end = 1 + dice.int_below(size - 1);
  const int high_start = dice.one_in(2) ? low_end : low_end + dice.int_below(size - low_end);
  const bool is_high = rank_in(parent) >= high_start;
  const bool is_member = is_high || rank_in(parent) < low_end;
  PMPI_Barrier(parent);  // The leaders' messages would match a slower one's wildcard receive.
  MPI_Comm side = MPI_COMM_NULL;
  MPI_Comm_split(parent, is_member ? static_cast<int>(is_high) : MPI_UNDEFINED, 0, &side);
  MPI_Comm made = MPI_COMM_NULL;
  if (is_member) {
    MPI_Comm bridge = MPI_COMM_NULL;
    MPI_Intercomm_create(side, 0, parent, is_high ? 0 : high_start, constructors_tag, &bridge);
    MPI_Intercomm_merge(bridge, static_cast<int>(is_high != dice.one_in(2)), &made);
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&side);
  }
  return made;
}

}  // namespace

std::span<const Constructor> all_constructors() {
  static constexpr auto all =
      std::to_array<Constructor>({{"MPI_Comm_dup", by_dup},
                                  {"MPI_Comm_dup_with_info", by_dup_with_info},
                                  {"MPI_Comm_idup", by_idup},
                                  {"MPI_Comm_create", by_create},
                                  {"MPI_Comm_create_group", by_create_group},
                                  {"MPI_Comm_split", by_split},
                                  {"MPI_Comm_split_type", by_split_type},
                                  {"MPI_Cart_create", by_cart_create},
                                  {"MPI_Cart_sub", by_cart_sub},
                                  {"MPI_Graph_create", by_graph_create},
                                  {"MPI_Dist_graph_create", by_dist_graph_create},
                                  {"MPI_Dist_graph_create_adjacent", by_dist_graph_create_adjacent},
                                  {"MPI_Intercomm_merge", by_intercomm_merge}});
  return all;
}

}  // namespace suite
