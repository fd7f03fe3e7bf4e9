#include "mpi/edges.hpp"

#include <algorithm>
#include <numeric>

#include "abi/abi.hpp"
#include "mpi/datatypes.hpp"

namespace tutti::mpi {
namespace {

std::optional<Neighbours> neighbours_in(MPI_Comm comm, int rank) {
  int kind = MPI_UNDEFINED;
  PMPI_Topo_test(comm, &kind);
  Neighbours found{.is_cartesian = kind == MPI_CART};
  int count = 0;
  if (kind == MPI_CART) {
    PMPI_Cartdim_get(comm, &count);
    for (int dimension = 0; dimension < count; ++dimension) {
      int behind = MPI_PROC_NULL;
      int ahead = MPI_PROC_NULL;
      PMPI_Cart_shift(comm, dimension, 1, &behind, &ahead);
      found.sources.insert(found.sources.end(), {behind, ahead});
    }
    found.destinations = found.sources;
  } else if (kind == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(comm, rank, &count);
    found.sources.resize(static_cast<std::size_t>(count));
    if (count != 0) {
      PMPI_Graph_neighbors(comm, rank, count, found.sources.data());
    }
    found.destinations = found.sources;
  } else if (kind == MPI_DIST_GRAPH) {
    int out_count = 0;
    int is_weighted = 0;
    PMPI_Dist_graph_neighbors_count(comm, &count, &out_count, &is_weighted);
    // Some MPIs refuse a null array even if it is empty.
    found.sources.resize(static_cast<std::size_t>(count) + 1);
    found.destinations.resize(static_cast<std::size_t>(out_count) + 1);
    std::vector<int> weights(found.sources.size() + found.destinations.size());
    PMPI_Dist_graph_neighbors(comm, count, found.sources.data(), weights.data(), out_count,
                              found.destinations.data(), &weights[found.sources.size()]);
    found.sources.pop_back();
    found.destinations.pop_back();
  } else {
    return std::nullopt;
  }
  return found;
}

/// The sending or the receiving side of a call.
class BlockReader {
 public:
  BlockReader(const EdgeArguments& arguments, bool is_input, std::vector<TypeMap>& maps)
      : data_(is_input ? arguments.send : arguments.receive),
        types_(is_input ? arguments.send_types : arguments.receive_types),
        has_fortran_types_(arguments.has_fortran_types),
        maps_(maps) {
    using enum Collective;
    const Collective collective = arguments.collective;
    is_one_block_ =
        is_input && (collective == neighbor_allgather || collective == neighbor_allgatherv);
    has_arrays_ =
        !is_one_block_ && collective != neighbor_allgather && collective != neighbor_alltoall;
    has_types_ = collective == alltoallw || collective == neighbor_alltoallw;
  }

  /// False if the block is invalid.
  bool read(int block, UserBuffer& buffer) {
    if (block == Pairing::no_block) {
      return true;
    }
    if (has_arrays_ && data_.counts.values == nullptr) {
      return false;
    }
    const std::int64_t count = has_arrays_ ? data_.counts[block] : data_.count;
    if (count <= 0) {
      return count == 0;
    }
    if ((has_arrays_ && data_.displacements.values == nullptr) ||
        (has_types_ && types_ == nullptr) || !look_up(type_of(block))) {
      return false;
    }
    const TypeMap& map = maps_[map_index_];
    const bool is_dense = map.is_dense(count);
    const std::int64_t place = has_arrays_     ? data_.displacements[block]
                               : is_one_block_ ? 0
                                               : block * count;
    const std::intptr_t start =
        reinterpret_cast<std::intptr_t>(data_.buffer) + place * (has_types_ ? 1 : map.extent());
    buffer = {.base = start + (is_dense ? map.lowest() : 0),
              .map = is_dense ? nullptr : &map,
              .block_bytes = static_cast<std::size_t>(count * map.size())};
    return start + map.lowest() != 0 || map.size() == 0;
  }

 private:
  [[nodiscard]] MPI_Datatype type_of(int block) const {
    return !has_types_          ? data_.type
           : has_fortran_types_ ? abi::fortran::type(static_cast<const int*>(types_)[block])
                                : static_cast<const MPI_Datatype*>(types_)[block];
  }

  /// Neighbouring blocks mostly share their type.
  bool look_up(MPI_Datatype type) {
    if (type != type_ || type == MPI_DATATYPE_NULL) {
      const Datatype* found = find_datatype(type);
      if (found == nullptr) {
        return false;
      }
      type_ = type;
      map_index_ = maps_.size();
      maps_.push_back(found->map);
    }
    return true;
  }

  const Data& data_;
  const void* types_;
  bool has_fortran_types_;
  bool is_one_block_ = false;
  bool has_arrays_ = false;
  bool has_types_ = false;
  std::vector<TypeMap>& maps_;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  std::size_t map_index_ = 0;
};

}  // namespace

const Pairings::List* Pairings::of(Collective collective, MPI_Comm comm, const Team& team) {
  std::optional<List>& list = is_neighbourhood(collective) ? neighbours_ : all_pairs_;
  if (!list && !is_neighbourhood(collective)) {
    std::vector<int> all(static_cast<std::size_t>(team.size()));
    std::iota(all.begin(), all.end(), 0);
    list = pair_up({all, all}, team.rank(), team.size());
  } else if (!list) {
    if (const std::optional<Neighbours> neighbours = neighbours_in(comm, team.rank())) {
      list = pair_up(*neighbours, team.rank(), team.size());
    }
  }
  return list ? &*list : nullptr;
}

bool EdgeCall::prepare(const EdgeArguments& arguments, const Pairings::List& pairings,
                       const Team& team) {
  const Collective collective = arguments.collective;
  const bool is_in_place = arguments.send.buffer == MPI_IN_PLACE;
  if (arguments.receive.buffer == MPI_IN_PLACE || (is_in_place && is_neighbourhood(collective))) {
    return false;
  }
  if (planned.call.collective != collective || planner_ != team.planner()) {
    planned = {.call = {.collective = collective, .has_output = true},
               .demand = {.collective = collective},
               .kind = {.collective = collective}};
    planner_ = team.planner();
  }
  // It may have served another team before.
  planned.contest = planned.flights_contest = nullptr;
  planned.demand.may_race_native = !is_in_place && !abi::fails_on_mixed_types(collective);
  // MPIs differ in how they match several blocks from one rank, and some are wrong.
  planned.vetoes_native = false;
  edges_.clear();
  maps_.clear();
  maps_.reserve(2 * pairings.size());  // The edges point into it.
  BlockReader input{arguments, !is_in_place, maps_};
  BlockReader output{arguments, false, maps_};
  Call& call = planned.call;
  call.bytes = 0;
  for (const Pairing& pairing : pairings) {
    Edge& edge = edges_.emplace_back(Edge{pairing.rank, pairing.key});
    if (!input.read(pairing.out_block, edge.out) || !output.read(pairing.in_block, edge.in)) {
      return false;
    }
    planned.vetoes_native = planned.vetoes_native || pairing.key != 0;
    const std::size_t bytes = std::max(edge.out.block_bytes, edge.in.block_bytes);
    call.bytes = std::max(call.bytes, bytes);
    if (bytes == 0 || (is_in_place && pairing.rank == team.rank())) {
      edges_.pop_back();
    }
  }
  call.is_in_place = is_in_place;
  call.edges = edges_;
  team.plan(planned);
  return true;
}

}  // namespace tutti::mpi
