#include "runtime/prepare/bound_call.hpp"

#include <algorithm>

namespace tutti {
namespace {

/// The sending or the receiving side of a call with edges.
class EdgeReader {
 public:
  EdgeReader(const Arguments& arguments, bool is_input, Handles& handles,
             std::vector<TypeMap>& maps)
      : data_(is_input ? arguments.send : arguments.receive), handles_(handles), maps_(maps) {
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
    if (has_arrays_ && data_.counts == nullptr) {
      return false;
    }
    const std::int64_t count = has_arrays_ ? data_.count_at(block) : data_.count;
    if (count <= 0) {
      return count == 0;
    }
    if ((has_arrays_ && data_.displacements == nullptr) || (has_types_ && data_.types == nullptr) ||
        !look_up(has_types_ ? handles_.type_at(data_.types, block, data_.has_fortran_types)
                            : data_.type)) {
      return false;
    }
    const bool is_dense = map_->is_dense(count);
    const std::int64_t place = has_arrays_     ? data_.displacement_at(block)
                               : is_one_block_ ? 0
                                               : block * count;
    const std::intptr_t start = data_.address() + place * (has_types_ ? 1 : map_->extent());
    buffer = {.base = start + (is_dense ? map_->lowest() : 0),
              .map = is_dense ? nullptr : map_,
              .block_bytes = static_cast<std::size_t>(count * map_->size())};
    return start + map_->lowest() != 0 || map_->size() == 0;
  }

 private:
  /// A block mostly has the type of the one before it.
  bool look_up(Handle type) {
    if (map_ == nullptr || type != type_) {
      const Datatype* found = handles_.find_type(type);
      if (found == nullptr) {
        return false;
      }
      type_ = type;
      map_ = &maps_.emplace_back(found->map);
    }
    return true;
  }

  const Data& data_;
  Handles& handles_;
  std::vector<TypeMap>& maps_;
  bool is_one_block_ = false;
  bool has_arrays_ = false;
  bool has_types_ = false;
  Handle type_ = 0;
  const TypeMap* map_ = nullptr;
};

}  // namespace

void BoundCall::take(const std::shared_ptr<const Prepared>& its_prepared) {
  prepared = its_prepared;
  digest = prepared->digest;
  call = prepared->call;
}

/// Without displacements, the blocks follow each other.
bool BoundCall::Blocks::read(const Data& data, const TypeMap& map, int rank_count,
                             UserBuffer& buffer) {
  const auto blocks = static_cast<std::size_t>(rank_count);
  if (sizes.size() != blocks) {
    offsets.resize(blocks);
    sizes.resize(blocks);
  }
  const std::int64_t extent = map.extent();
  const std::int64_t size = map.size();
  std::int64_t next = 0;
  std::int64_t most = 0;
  for (int block = 0; block < rank_count; ++block) {
    const std::int64_t count = data.count_at(block);
    if (count < 0) {
      return false;
    }
    offsets[static_cast<std::size_t>(block)] =
        extent * (data.displacements != nullptr ? data.displacement_at(block) : next);
    sizes[static_cast<std::size_t>(block)] = static_cast<std::size_t>(count * size);
    most = std::max(most, count);
    next += count;
  }
  buffer.block_bytes = static_cast<std::size_t>(most * size);
  buffer.offsets = offsets.data();
  buffer.sizes = sizes.data();
  return true;
}

[[gnu::flatten]] bool BoundCall::bind_blocks(const Arguments& arguments, int rank, int rank_count) {
  const Collective collective = call.collective;
  const bool is_reduce_scatter = collective == Collective::reduce_scatter;
  const auto read = [&](Blocks& blocks, const Data& data, const TypeMap& map, UserBuffer& buffer) {
    return data.counts != nullptr && (data.displacements != nullptr || is_reduce_scatter) &&
           blocks.read(data, map, rank_count, buffer);
  };
  const Data& input =
      prepared->reads_receive_buffer || is_reduce_scatter ? arguments.receive : arguments.send;
  if (prepared->has_input && sends_to_each(collective) &&
      !read(input_blocks_, input, prepared->input_map, call.input)) {
    return false;
  }
  if (call.has_output && receives_from_each(collective) &&
      !read(output_blocks_, arguments.receive, prepared->output_map, call.output)) {
    return false;
  }
  if (is_reduce_scatter) {
    call.output.block_bytes = call.input.size(rank);
  } else if (prepared->reads_receive_buffer && gathers(collective)) {
    call.input.base += call.output.offsets[rank];
    call.input.block_bytes = call.output.size(rank);
  } else if (collective == Collective::allgatherv &&
             call.output.size(rank) != call.input.block_bytes) {
    return false;
  }
  call.bytes = std::max(call.input.block_bytes, call.output.block_bytes);
  digest = prepared->digest;
  for (int block = 0; shares_uneven_sizes(collective) && block < rank_count; ++block) {
    digest = mix(digest, shared_blocks().size(block));
  }
  return true;
}

bool BoundCall::bind_edges(const Arguments& arguments, const std::vector<Pairing>& pairings,
                           int rank, Handles& handles) {
  call.bytes = 0;
  edges_.clear();
  edge_maps_.clear();
  edge_maps_.reserve(2 * pairings.size());  // The edges point into it.
  EdgeReader input{arguments, !call.is_in_place, handles, edge_maps_};
  EdgeReader output{arguments, false, handles, edge_maps_};
  // Neighbours are few, and programs offer them room that they may not fill.
  const bool sends_empty_blocks = is_neighbourhood(call.collective);
  for (const Pairing& pairing : pairings) {
    Edge edge{.rank = pairing.rank,
              .key = pairing.key,
              .sends_even_nothing = sends_empty_blocks && pairing.out_block != Pairing::no_block,
              .receives_even_nothing = sends_empty_blocks && pairing.in_block != Pairing::no_block};
    if (!input.read(pairing.out_block, edge.out) || !output.read(pairing.in_block, edge.in)) {
      return false;
    }
    const std::size_t bytes = std::max(edge.out.block_bytes, edge.in.block_bytes);
    call.bytes = std::max(call.bytes, bytes);
    if ((bytes != 0 || sends_empty_blocks) && !(call.is_in_place && pairing.rank == rank)) {
      edges_.push_back(edge);
    }
  }
  call.edges = edges_;
  return true;
}

bool BoundCall::makes_all_meet(int rank_count) const {
  const Collective collective = call.collective;
  for (int block = 0; shares_uneven_sizes(collective) && block < rank_count; ++block) {
    if (shared_blocks().size(block) == 0) {
      return false;
    }
  }
  return all_hear_from_all(collective) && !lacks_common_size(collective) && !call.is_empty();
}

}  // namespace tutti
