#include "runtime/prepare/prepared.hpp"

#include <algorithm>
#include <bit>

namespace tutti {
namespace {

using enum Collective;

std::uint64_t digest_of(const Prepared& prepared) {
  const Call& call = prepared.call;
  const auto start = [&](const CallKind& kind) {
    return mix(std::bit_cast<std::uint64_t>(kind),
               static_cast<std::uint64_t>(prepared.demand.form));
  };
  // Ranks may differ in these sizes; tags and the diagnosis see to what comes of that.
  if (may_differ_in_size(call.collective)) {
    return start(prepared.kind);
  }
  // Empty signatures match whatever their types.
  if (call.bytes == 0) {
    return start({call.collective});
  }
  return mix(mix(start(prepared.kind), call.bytes), call.reducer.element_bytes);
}

/// Each step returns false if an argument is invalid.
class Preparation {
 public:
  Preparation(const Arguments& arguments, const Preparer& preparer, Prepared& prepared)
      : arguments_(arguments),
        preparer_(preparer),
        prepared_(prepared),
        call_(prepared.call),
        collective_(arguments.collective),
        is_root_(preparer.rank == prepared.call.root) {}

  /// The edges themselves are read anew for each call.
  bool prepare_edges() {
    call_.has_output = true;
    call_.is_in_place = arguments_.send.is_in_place;
    prepared_.demand.may_race_native = !call_.is_in_place;
    return !arguments_.receive.is_in_place && !(call_.is_in_place && is_neighbourhood(collective_));
  }

  bool prepare_buffers() {
    find_roles();
    const bool is_uneven = has_uneven_blocks(collective_);
    const bool reads_receive_buffer = prepared_.reads_receive_buffer;
    if (prepared_.has_input &&
        !prepare_buffer(reads_receive_buffer ? arguments_.receive : arguments_.send,
                        is_uneven && (sends_to_each(collective_) || reads_receive_buffer),
                        prepared_.input_map, call_.input)) {
      return false;
    }
    if (call_.has_output &&
        !prepare_buffer(arguments_.receive, is_uneven && collective_ != scatterv,
                        prepared_.output_map, call_.output)) {
      return false;
    }
    if (reads_receive_buffer && gathers(collective_)) {
      call_.input.base += preparer_.rank * call_.input.stride;
    }
    call_.bytes = shares_uneven_sizes(collective_)
                      ? static_cast<std::size_t>(prepared_.signature.receive_count *
                                                 prepared_.output_map.size())
                      : (prepared_.has_input ? call_.input : call_.output).block_bytes;
    // In a reduce-scatter, the output is not where the same cells of the input are.
    prepared_.is_overlaid = call_.is_in_place && reads_receive_buffer && call_.has_output &&
                            call_.input.map == nullptr &&
                            (is_vector(collective_) || receives_from_each(collective_));
    // MPICH's Alltoall in place fails on some padded types.
    prepared_.demand.may_race_native = !(sends_to_each(collective_) && reads_receive_buffer);
    if (is_uneven) {
      return prepared_.signature.receive_count >= 0 || lacks_common_size(collective_);
    }
    // A root may have more room than it is sent, or less, and the other ranks cannot know that.
    return is_rooted(collective_) || !call_.has_output || call_.output.block_bytes == call_.bytes;
  }

  bool prepare_reduction() {
    Handles& handles = preparer_.handles;
    const Handle type = arguments_.receive.type;
    std::optional<Reduction> reduction =
        handles.find_reduction(arguments_.op, type, prepared_.input_map);
    if (!reduction) {
      return false;
    }
    Demand& demand = prepared_.demand;
    if (const std::optional<Operation> operation = reduction->operation) {
      reduce_by(*operation, prepared_);
    } else {
      const bool commutes = prepared_.has_commutative_op = handles.is_commutative(arguments_.op);
      prepared_.user_op = std::move(reduction->user_op);
      prepared_.has_lasting_handles = false;
      prepared_.kind.reduction =
          commutes ? CallKind::Reduction::commutative : CallKind::Reduction::non_commutative;
      call_.reducer = {.user_op = prepared_.user_op.get(),
                       .element_bytes = static_cast<std::size_t>(
                           std::max<std::int64_t>(1, prepared_.input_map.size()))};
      demand.order = commutes ? Order::same_bits : Order::rank;
    }
    demand.native_fault = handles.known_fault(call_, type);
    // A race calls no user's op, and an MPI may break ties among NaNs or signed zeros another way.
    demand.may_race_native =
        demand.operation && demand.operation->element < Element::pair_float32_int32;
    if (preparer_.is_reproducible && demand.order != Order::any) {
      demand.order = Order::tree;
    }
    return true;
  }

  static void reduce_by(Operation operation, Prepared& prepared) {
    prepared.kind.reduction = CallKind::Reduction::predefined;
    prepared.demand.operation = prepared.kind.operation = operation;
    prepared.demand.order = is_exact(operation) ? Order::any : Order::same_bits;
    prepared.call.reducer = {find_kernel(operation), operation, nullptr,
                             size_of(operation.element)};
  }

 private:
  /// Which buffers this rank has. MPI ignores the arguments of the others.
  void find_roles() {
    const Data& send = arguments_.send;
    const Data& receive = arguments_.receive;
    const bool may_be_in_place =
        !only_root_sends(collective_) && (is_root_ || !only_root_receives(collective_));
    prepared_.has_input = is_root_ || !only_root_sends(collective_);
    if (collective_ == exscan) {
      call_.has_output = preparer_.rank > 0;
    } else if (is_root_ && only_root_sends(collective_)) {
      call_.has_output = collective_ != bcast && !receive.is_in_place;
    } else {
      call_.has_output = is_root_ || !only_root_receives(collective_);
    }
    prepared_.reads_receive_buffer = may_be_in_place && send.is_in_place;
    // Where the native MPI lets one buffer for both pass, it may be on one rank alone, which must
    // then not part ways with the others.
    const bool is_one_buffer =
        may_be_in_place && send.buffer == receive.buffer && send.buffer != nullptr;
    call_.is_in_place = (prepared_.reads_receive_buffer || is_one_buffer) && !gathers(collective_);
    prepared_.may_be_aliased = collective_ != bcast && (is_root_ || !is_rooted(collective_)) &&
                               send.type == receive.type && send.buffer != nullptr &&
                               !send.is_in_place && !receive.is_in_place;
  }

  /// A buffer with arrays gets its blocks for each call.
  bool prepare_buffer(const Data& data, bool has_arrays, TypeMap& map, UserBuffer& buffer) {
    const std::int64_t count = has_arrays ? 0 : data.count;
    if (count < 0 || data.is_in_place) {
      return false;
    }
    if (const Datatype* type = preparer_.handles.find_type(data.type)) {
      map = type->map;
      prepared_.has_lasting_handles = prepared_.has_lasting_handles && type->is_predefined;
    } else if (has_arrays || count != 0 || !lacks_common_size(collective_)) {
      return false;  // But MPICH does not look at the type of a v-form's empty block.
    }
    const bool is_dense = map.is_dense(has_arrays ? 2 : count);
    buffer = {.base = is_dense ? map.lowest() : 0,
              .map = is_dense ? nullptr : &map,
              .stride = count * map.extent(),
              .block_bytes = static_cast<std::size_t>(count * map.size())};
    return data.buffer != nullptr || buffer.block_bytes == 0 || map.lowest() != 0;
  }

  const Arguments& arguments_;
  const Preparer& preparer_;
  Prepared& prepared_;
  Call& call_;
  Collective collective_;
  bool is_root_;
};

std::shared_ptr<Prepared> blank_for(const Arguments& arguments, int rank_count) {
  auto prepared = std::make_shared<Prepared>(Signature{arguments, rank_count});
  prepared->call.collective = prepared->kind.collective = prepared->demand.collective =
      arguments.collective;
  prepared->call.root = prepared->kind.root = arguments.root;
  prepared->demand.form = arguments.form;
  return prepared;
}

}  // namespace

/// An op has no attributes to tell of its end. All that depends on which op its handle stands for
/// is whether that commutes.
bool Prepared::are_handles_unchanged(Handles& handles) const {
  return type_generation == handles.type_generation() &&
         (user_op == nullptr || has_commutative_op == handles.is_commutative(signature.op));
}

std::shared_ptr<Prepared> prepare(const Arguments& arguments, const Preparer& preparer) {
  const Collective collective = arguments.collective;
  std::shared_ptr<Prepared> prepared = blank_for(arguments, preparer.rank_count);
  prepared->type_generation = preparer.handles.type_generation();
  Preparation preparation{arguments, preparer, *prepared};
  const bool is_valid =
      has_edges(collective)
          ? preparation.prepare_edges()
          : collective == barrier || (arguments.root >= 0 && arguments.root < preparer.rank_count &&
                                      preparation.prepare_buffers() &&
                                      (!reduces(collective) || preparation.prepare_reduction()));
  if (!is_valid) {
    return nullptr;
  }
  if (preparer.handles.fails_on_mixed_types(collective)) {
    prepared->demand.may_race_native = false;
  }
  prepared->digest = digest_of(*prepared);
  return prepared;
}

std::shared_ptr<Prepared> prepare_own_allreduce(std::size_t count, Operation operation,
                                                CallForm form) {
  std::shared_ptr<Prepared> prepared = blank_for({.collective = allreduce, .form = form}, 1);
  Preparation::reduce_by(operation, *prepared);
  Call& call = prepared->call;
  call.is_in_place = call.has_output = true;
  call.bytes = call.input.block_bytes = call.output.block_bytes =
      count * call.reducer.element_bytes;
  prepared->demand.native_fault = "Tutti's own call";
  prepared->demand.is_tuttis_own = true;
  prepared->digest = digest_of(*prepared);
  return prepared;
}

}  // namespace tutti
