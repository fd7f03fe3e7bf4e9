#include "mpi/prepared.hpp"

#include <algorithm>

#include "abi/abi.hpp"
#include "mpi/datatypes.hpp"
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

void copy_own_block(const Call& call, const Channel& /*channel*/) {
  copy_block(call.input, 0, call.output, 0);
}

int commutativity_of(MPI_Op op) {
  int commutes = 0;
  PMPI_Op_commutative(op, &commutes);
  return commutes;
}

/// Lists the places and sizes of a buffer's blocks. Without displacements, they follow each other.
bool list_blocks(Numbers counts, Numbers displacements, const TypeMap& map,
                 std::span<std::int64_t> offsets, std::size_t* sizes, UserBuffer& buffer) {
  std::int64_t next = 0;
  buffer.block_bytes = 0;
  for (std::size_t block = 0; block < offsets.size(); ++block) {
    const std::int64_t count = counts[static_cast<int>(block)];
    if (count < 0) {
      return false;
    }
    offsets[block] =
        map.extent() *
        (displacements.values != nullptr ? displacements[static_cast<int>(block)] : next);
    next += count;
    sizes[block] = static_cast<std::size_t>(count * map.size());
    buffer.block_bytes = std::max(buffer.block_bytes, sizes[block]);
  }
  buffer.offsets = offsets.data();
  buffer.sizes = sizes;
  return true;
}

}  // namespace

bool Prepared::handles_are_unchanged() const {
  // An op has no attributes to tell us of its end, so its handle may stand for another by now.
  return generation_ == datatype_generation() &&
         (call.reducer.user_op == nullptr || commutes_ == commutativity_of(signature_.op));
}

bool Prepared::prepare(const Arguments& arguments, const Job& job, int rank, int size) {
  const Collective collective = arguments.collective;
  forget();
  call = {.collective = collective, .root = is_rooted(collective) ? arguments.root : 0};
  demand = {.collective = collective};
  decision = nullptr;
  rank_ = rank;
  size_ = size;
  generation_ = datatype_generation();
  has_derived_type_ = false;
  if (call.root < 0 || call.root >= size ||
      (collective != barrier && !prepare_buffers(arguments)) ||
      (reduces(collective) && !prepare_reduction(arguments, job))) {
    return false;
  }
  is_lasting_ = !has_derived_type_ && call.reducer.user_op == nullptr;
  signature_ = Signature{arguments};
  return true;
}

bool Prepared::prepare_buffers(const Arguments& arguments) {
  const Collective collective = call.collective;
  const Data& send = arguments.send;
  const Data& receive = arguments.receive;
  const bool is_root = rank_ == call.root;
  const bool may_be_in_place =
      !only_root_sends(collective) && (is_root || !only_root_receives(collective));
  has_input_ = is_root || !only_root_sends(collective);
  has_output_ = collective == bcast    ? !is_root
                : collective == exscan ? rank_ > 0
                                       : is_root || !only_root_receives(collective);
  if (is_root && only_root_sends(collective) && receive.buffer == MPI_IN_PLACE) {
    has_output_ = false;
  }
  reads_receive_buffer_ = may_be_in_place && send.buffer == MPI_IN_PLACE;
  // MPI forbids one buffer for both, and hosts say so here. Elsewhere some let it pass, perhaps on
  // one rank alone, which must then not part ways with the others.
  const bool is_aliased =
      may_be_in_place && send.buffer == receive.buffer && send.buffer != MPI_BOTTOM;
  if (is_aliased && collective == allreduce && send.count > 1) {
    return false;
  }
  call.is_in_place = (reads_receive_buffer_ || is_aliased) && !gathers(collective);

  const bool is_uneven = has_uneven_blocks(collective);
  if ((has_input_ &&
       !prepare_buffer(reads_receive_buffer_ ? receive : send,
                       is_uneven && (sends_to_each(collective) || reads_receive_buffer_),
                       input_map_, call.input, input_shift_)) ||
      (has_output_ && !prepare_buffer(receive, is_uneven && collective != scatterv, output_map_,
                                      call.output, output_shift_))) {
    return false;
  }
  if (reads_receive_buffer_ && gathers(collective)) {
    input_shift_ += rank_ * call.input.stride;
  }
  call.bytes = (has_input_ ? call.input : call.output).block_bytes;
  return is_uneven || sizes_agree();
}

bool Prepared::sizes_agree() {
  if (!has_input_ || !has_output_ || call.output.block_bytes == call.bytes) {
    return true;
  }
  // Hosts let a root offer more room than it is sent, and the other ranks cannot know that it does.
  if (!is_rooted(call.collective) || call.output.block_bytes < call.bytes) {
    return false;
  }
  call.output.block_bytes = call.bytes;
  return true;
}

bool Prepared::prepare_buffer(const Data& data, bool is_uneven, TypeMap& map, UserBuffer& buffer,
                              std::int64_t& shift) {
  const std::int64_t count = is_uneven ? 0 : data.count;
  if (count < 0 || data.buffer == MPI_IN_PLACE) {
    return false;
  }
  if (const Datatype* type = find_datatype(data.type); type != nullptr) {
    map = type->map;
    has_derived_type_ = has_derived_type_ || !type->is_predefined;
  } else if (!is_uneven && count == 0 && lacks_common_size(call.collective)) {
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

bool Prepared::prepare_reduction(const Arguments& arguments, const Job& job) {
  call.reducer.element_bytes =
      static_cast<std::size_t>(std::max<std::int64_t>(1, input_map_.size()));
  if (is_predefined(arguments.op)) {
    demand.operation = find_operation(arguments.op, arguments.receive.type);
    if (!demand.operation) {
      return false;
    }
    call.reducer.operation = *demand.operation;
    call.reducer.kernel = find_kernel(*demand.operation);
    demand.order = is_exact(*demand.operation) ? Order::any : Order::same_bits;
  } else {
    commutes_ = commutativity_of(arguments.op);
    user_op_ = {arguments.op, arguments.receive.type, input_map_};
    call.reducer.user_op = &user_op_;
    demand.order = commutes_ != 0 ? Order::same_bits : Order::rank;
  }
  demand.host_objection =
      abi::known_fault({call.collective, arguments.receive.type, demand.operation,
                        demand.order != Order::rank, has_derived_type_, call.root, call.bytes});
  if (job.settings().reproducible && demand.order != Order::any) {
    demand.order = Order::tree;
  }
  return true;
}

bool Prepared::bind_blocks(const Arguments& arguments, BlockTable& table) {
  const Collective collective = call.collective;
  const auto blocks = static_cast<std::size_t>(size_);
  table.offsets.resize(2 * blocks);
  table.sizes.resize(2 * blocks);
  const auto list = [&](const Data& data, const TypeMap& map, std::size_t first,
                        UserBuffer& buffer) {
    return data.counts.values != nullptr &&
           (data.displacements.values != nullptr || collective == reduce_scatter) &&
           list_blocks(data.counts, data.displacements, map, {&table.offsets[first], blocks},
                       &table.sizes[first], buffer);
  };
  const Data& input =
      reads_receive_buffer_ || collective == reduce_scatter ? arguments.receive : arguments.send;
  if ((has_input_ && sends_to_each(collective) && !list(input, input_map_, 0, call.input)) ||
      (has_output_ && receives_from_each(collective) &&
       !list(arguments.receive, output_map_, blocks, call.output))) {
    return false;
  }
  if (collective == reduce_scatter) {
    call.output.block_bytes = call.input.size(rank_);
  } else if (reads_receive_buffer_ && gathers(collective)) {
    call.input.base += call.output.offsets[rank_];
    call.input.block_bytes = call.output.size(rank_);
  } else if (has_input_ && has_output_) {
    // The own block is copied, never sent, so a host forgives it room to spare.
    const std::size_t sent = call.input.size(sends_to_each(collective) ? rank_ : 0);
    std::size_t& own_size = table.sizes[blocks + static_cast<std::size_t>(rank_)];
    const std::size_t room = collective == scatterv ? call.output.block_bytes : own_size;
    if (room < sent || (room != sent && collective == allgatherv)) {
      return false;
    }
    own_size = sent;
    if (collective == scatterv) {
      call.output.sizes = &own_size;
    }
  }
  call.bytes = std::max(call.input.block_bytes, call.output.block_bytes);
  return true;
}

void Prepared::settle(Planner& planner) {
  const std::uint64_t bytes = lacks_common_size(call.collective) ? 0 : call.bytes;
  if (decision != nullptr && decision->least_bytes <= bytes && bytes <= decision->most_bytes) {
    return;
  }
  const Decision& chosen = planner.decide(demand, bytes);
  if (chosen.path == Path::plan || chosen.path == Path::mixed) {
    // In a reduce-scatter, the output is not where the same cells of the input are.
    const bool wants_in_place = call.is_in_place && reads_receive_buffer_ && has_output_ &&
                                call.input.map == nullptr &&
                                (is_vector(call.collective) || receives_from_each(call.collective));
    plan = planner.plan(demand, chosen, call.root, wants_in_place);
  }
  decision = &chosen;
  direct = nullptr;
  if (chosen.path == Path::alone) {
    direct = copy_own_block;
  } else if (chosen.path == Path::short_exchange && !call.is_empty()) {
    direct = find_short_exchange(call.collective, size_);
  }
}

}  // namespace tutti::mpi
