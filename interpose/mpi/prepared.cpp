#include "mpi/prepared.hpp"

#include <algorithm>

#include "abi/abi.hpp"
#include "mpi/ops.hpp"

namespace tutti::mpi {
namespace {

using enum Collective;

constexpr bool only_root_sends(Collective c) { return c == bcast || c == scatter || c == scatterv; }
constexpr bool only_root_receives(Collective c) {
  return c == reduce || c == gather || c == gatherv;
}
/// In place, the input is just the rank's own block of the output.
constexpr bool gathers(Collective c) { return receives_from_each(c) && !sends_to_each(c); }

int commutativity_of(MPI_Op op) {
  int commutes = 0;
  PMPI_Op_commutative(op, &commutes);
  return commutes;
}

/// Lists the places and sizes of a buffer's blocks. Without displacements, they follow each other.
template <typename Number>
bool list_blocks(const Number* counts, const Number* displacements, const TypeMap& map,
                 std::span<std::int64_t> offsets, std::size_t* sizes, UserBuffer& buffer) {
  const std::int64_t extent = map.extent();
  const std::int64_t size = map.size();
  std::int64_t next = 0;
  std::int64_t most = 0;
  for (std::size_t block = 0; block < offsets.size(); ++block) {
    const std::int64_t count = counts[block];
    if (count < 0) {
      return false;
    }
    offsets[block] = extent * (displacements != nullptr ? displacements[block] : next);
    sizes[block] = static_cast<std::size_t>(count * size);
    next += count;
    most = std::max(most, count);
  }
  buffer.block_bytes = static_cast<std::size_t>(most * size);
  buffer.offsets = offsets.data();
  buffer.sizes = sizes;
  return true;
}

}  // namespace

bool Prepared::handles_are_unchanged(bool is_blocking) {
  if (input_packer_.is_in_use() || output_packer_.is_in_use()) {
    // By now the type has earned a closer look, after which Tutti packs it faster.
    constexpr int calls_of_a_lasting_type = 256;
    if (++calls_packed_natively_ == calls_of_a_lasting_type) {
      find_datatype(input_packer_.is_in_use() ? signature_.send_type : signature_.receive_type);
    }
    if (!is_blocking || calls_packed_natively_ >= calls_of_a_lasting_type ||
        !input_packer_.is_unchanged() || !output_packer_.is_unchanged()) {
      forget();
      return false;
    }
  }
  // An op has no attributes to tell us of its end, so its handle may stand for another by now.
  return generation_ == datatype_generation() &&
         (planned.call.reducer.user_op == nullptr || commutes_ == commutativity_of(signature_.op));
}

bool Prepared::prepare(const Arguments& arguments, const Team& team, bool is_blocking) {
  const Collective collective = arguments.collective;
  forget();
  const int root = is_rooted(collective) ? arguments.root : 0;
  planned = {.call = {.collective = collective, .root = root},
             .demand = {.collective = collective},
             .kind = {.collective = collective, .root = root}};
  rank_ = team.rank();
  size_ = team.size();
  allow_aliasing();
  may_pack_natively_ = is_blocking && !reduces(collective) && !has_uneven_blocks(collective);
  calls_packed_natively_ = 0;
  input_packer_.drop();
  output_packer_.drop();
  generation_ = datatype_generation();
  has_derived_type_ = false;
  if (root < 0 || root >= size_ || (collective != barrier && !prepare_buffers(arguments)) ||
      (reduces(collective) && !prepare_reduction(arguments, team.context()))) {
    return false;
  }
  is_lasting_ = !has_derived_type_ && planned.call.reducer.user_op == nullptr;
  signature_ = Signature{arguments};
  return true;
}

bool Prepared::prepare_buffers(const Arguments& arguments) {
  Call& call = planned.call;
  const Collective collective = call.collective;
  const Data& send = arguments.send;
  const Data& receive = arguments.receive;
  const bool is_root = rank_ == call.root;
  const bool may_be_in_place =
      !only_root_sends(collective) && (is_root || !only_root_receives(collective));
  has_input_ = is_root || !only_root_sends(collective);
  call.has_output = collective == bcast    ? !is_root
                    : collective == exscan ? rank_ > 0
                                           : is_root || !only_root_receives(collective);
  if (is_root && only_root_sends(collective) && receive.buffer == MPI_IN_PLACE) {
    call.has_output = false;
  }
  reads_receive_buffer_ = may_be_in_place && send.buffer == MPI_IN_PLACE;
  // Where the native MPI lets one buffer for both pass, it may be on one rank alone, which must
  // then not part ways with the others.
  const bool is_aliased =
      may_be_in_place && send.buffer == receive.buffer && send.buffer != MPI_BOTTOM;
  call.is_in_place = (reads_receive_buffer_ || is_aliased) && !gathers(collective);

  const bool is_uneven = has_uneven_blocks(collective);
  if ((has_input_ &&
       !prepare_buffer(reads_receive_buffer_ ? receive : send,
                       is_uneven && (sends_to_each(collective) || reads_receive_buffer_),
                       input_map_, call.input, input_shift_)) ||
      (call.has_output && !prepare_buffer(receive, is_uneven && collective != scatterv, output_map_,
                                          call.output, output_shift_))) {
    return false;
  }
  if (reads_receive_buffer_ && gathers(collective)) {
    input_shift_ += rank_ * call.input.stride;
  }
  call.bytes = (has_input_ ? call.input : call.output).block_bytes;
  // In a reduce-scatter, the output is not where the same cells of the input are.
  planned.is_overlaid = call.is_in_place && reads_receive_buffer_ && call.has_output &&
                        call.input.map == nullptr &&
                        (is_vector(collective) || receives_from_each(collective));
  // MPICH's Alltoall in place fails on some padded types.
  planned.demand.may_race_native = !(sends_to_each(collective) && reads_receive_buffer_) &&
                                   !abi::fails_on_mixed_types(collective);
  may_be_aliased_ = collective != bcast && (is_root || !is_rooted(collective)) &&
                    send.type == receive.type && send.buffer != MPI_BOTTOM &&
                    send.buffer != MPI_IN_PLACE && receive.buffer != MPI_IN_PLACE;
  if (!is_uneven) {
    find_aliased_distance();
  }
  // A root may have more room than it is sent, or less, and the other ranks cannot know that.
  return is_uneven || is_rooted(collective) || !call.has_output ||
         call.output.block_bytes == call.bytes;
}

void Prepared::find_aliased_distance() {
  const Call& call = planned.call;
  const auto offset_in = [this](const UserBuffer& blocks) {
    return blocks.offsets != nullptr ? blocks.offsets[rank_] : rank_ * blocks.stride;
  };
  const bool has_own_block = call.input.size(sends_to_each(call.collective) ? rank_ : 0) != 0;
  aliased_distance_ = !may_be_aliased_ || !has_own_block ? no_distance
                      : gathers(call.collective)         ? offset_in(call.output)
                      : only_root_sends(call.collective) ? -offset_in(call.input)
                                                         : 0;
}

bool Prepared::prepare_buffer(const Data& data, bool is_uneven, TypeMap& map, UserBuffer& buffer,
                              std::int64_t& shift) {
  const std::int64_t count = is_uneven ? 0 : data.count;
  if (count < 0 || data.buffer == MPI_IN_PLACE) {
    return false;
  }
  if (NativePacker& packer = &map == &input_map_ ? input_packer_ : output_packer_;
      may_pack_natively_ && data.buffer != MPI_BOTTOM && packer.take(data.type, count)) {
    map = packer.map();
    has_derived_type_ = true;
  } else if (const Datatype* type = find_datatype(data.type); type != nullptr) {
    map = type->map;
    has_derived_type_ = has_derived_type_ || !type->is_predefined;
  } else if (!is_uneven && count == 0 && lacks_common_size(planned.call.collective)) {
    map = TypeMap{};  // MPICH does not look at the type of an empty block.
  } else {
    return false;
  }
  const bool is_dense = map.is_dense(is_uneven ? 2 : count);
  shift = is_dense ? map.lowest() : 0;
  buffer = {.map = is_dense ? nullptr : &map,
            .stride = count * map.extent(),
            .block_bytes = static_cast<std::size_t>(count * map.size())};
  return data.buffer != nullptr || buffer.block_bytes == 0 || map.lowest() != 0;
}

bool Prepared::prepare_reduction(const Arguments& arguments, const Context& context) {
  Call& call = planned.call;
  Demand& demand = planned.demand;
  call.reducer.element_bytes =
      static_cast<std::size_t>(std::max<std::int64_t>(1, input_map_.size()));
  if (is_predefined(arguments.op)) {
    demand.operation = find_operation(arguments.op, arguments.receive.type);
    if (!demand.operation) {
      return false;
    }
    planned.kind.reduction = CallKind::Reduction::predefined;
    planned.kind.operation = call.reducer.operation = *demand.operation;
    call.reducer.kernel = find_kernel(*demand.operation);
    demand.order = is_exact(*demand.operation) ? Order::any : Order::same_bits;
  } else {
    commutes_ = commutativity_of(arguments.op);
    user_op_ = {arguments.op, arguments.receive.type, input_map_};
    call.reducer.user_op = &user_op_;
    planned.kind.reduction =
        commutes_ != 0 ? CallKind::Reduction::commutative : CallKind::Reduction::non_commutative;
    demand.order = commutes_ != 0 ? Order::same_bits : Order::rank;
  }
  demand.native_objection = abi::known_fault(
      {call.collective, arguments.receive.type, demand.operation, call.root, call.bytes});
  // A race calls no user's op, and an MPI may break ties among NaNs or signed zeros another way.
  demand.may_race_native =
      demand.operation && demand.operation->element < Element::pair_float32_int32;
  if (context.settings().reproducible && demand.order != Order::any) {
    demand.order = Order::tree;
  }
  return true;
}

[[gnu::flatten]] bool Prepared::bind_blocks(const Arguments& arguments, BlockTable& table) {
  Call& call = planned.call;
  const Collective collective = call.collective;
  const auto blocks = static_cast<std::size_t>(size_);
  if (table.sizes.empty()) {
    table = {std::vector<std::int64_t>(2 * blocks), std::vector<std::size_t>(2 * blocks)};
  }
  const auto list = [&](const Data& data, const TypeMap& map, std::size_t first,
                        UserBuffer& buffer) {
    const auto list_as = [&]<typename Number>(Number /*kind*/) {
      return list_blocks(static_cast<const Number*>(data.counts.values),
                         static_cast<const Number*>(data.displacements.values), map,
                         {&table.offsets[first], blocks}, &table.sizes[first], buffer);
    };
    return data.counts.values != nullptr &&
           (data.displacements.values != nullptr || collective == reduce_scatter) &&
           (data.counts.is_wide ? list_as(std::int64_t{}) : list_as(int{}));
  };
  const Data& input =
      reads_receive_buffer_ || collective == reduce_scatter ? arguments.receive : arguments.send;
  if ((has_input_ && sends_to_each(collective) && !list(input, input_map_, 0, call.input)) ||
      (call.has_output && receives_from_each(collective) &&
       !list(arguments.receive, output_map_, blocks, call.output))) {
    return false;
  }
  if (collective == reduce_scatter) {
    call.output.block_bytes = call.input.size(rank_);
  } else if (reads_receive_buffer_ && gathers(collective)) {
    call.input.base += call.output.offsets[rank_];
    call.input.block_bytes = call.output.size(rank_);
  } else if (collective == allgatherv && call.output.size(rank_) != call.input.block_bytes) {
    return false;
  }
  call.bytes = std::max(call.input.block_bytes, call.output.block_bytes);
  find_aliased_distance();
  return true;
}

}  // namespace tutti::mpi
