// From a call's arguments to what a team needs. Calls repeat, so the result is kept.
#pragma once

#include <memory>

#include "mpi/datatypes.hpp"
#include "mpi/serve.hpp"
#include "mpi/user_op.hpp"
#include "runtime/team.hpp"

namespace tutti::mpi {

/// All that a preparation depends on but the contents of the v-forms' arrays.
struct Signature {
  std::int64_t send_count = 0;
  std::int64_t receive_count = 0;
  MPI_Datatype send_type = MPI_DATATYPE_NULL;
  MPI_Datatype receive_type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
  /// The collective, and which buffers are special; 0 matches no call.
  std::uint32_t kind = 0;

  Signature() = default;
  explicit Signature(const Arguments& call)
      : send_count(call.send.count),
        receive_count(call.receive.count),
        send_type(call.send.type),
        receive_type(call.receive.type),
        op(call.op),
        root(call.root),
        kind((static_cast<std::uint32_t>(call.collective) + 1) << 8 |
             static_cast<std::uint32_t>(call.send.buffer == MPI_IN_PLACE) |
             static_cast<std::uint32_t>(call.receive.buffer == MPI_IN_PLACE) << 1 |
             static_cast<std::uint32_t>(call.send.buffer == call.receive.buffer) << 2 |
             static_cast<std::uint32_t>(call.send.buffer == nullptr) << 3 |
             static_cast<std::uint32_t>(call.receive.buffer == nullptr) << 4) {}

  /// Equal ones have the same, and most others do not.
  [[nodiscard]] std::uint32_t hash() const {
    const auto mixed =
        static_cast<std::uint64_t>(send_count + 31 * receive_count + 961 * std::int64_t{root} +
                                   29791 * std::int64_t{kind}) +
        std::hash<MPI_Datatype>{}(send_type) + 3 * std::hash<MPI_Op>{}(op);
    return static_cast<std::uint32_t>(mixed);
  }
  friend bool operator==(const Signature&, const Signature&) = default;
};

/// Room for the places and sizes of a v-form's blocks: the input's, then the output's.
struct BlockTable {
  std::vector<std::int64_t> offsets;
  std::vector<std::size_t> sizes;
};

class Prepared {
 public:
  Prepared() = default;
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;

  /// A call that `is_blocking` is over before the program can free a handle.
  [[nodiscard]] bool fits(const Signature& signature, bool is_blocking) {
    return signature == signature_ && (is_lasting_ || handles_are_unchanged(is_blocking));
  }
  /// Whether slots can carry the call, with no question to the native MPI.
  [[nodiscard]] bool repeats(const Signature& signature) const {
    return signature == signature_ && is_lasting_ && planned.flags != nullptr &&
           planned.contest != nullptr;
  }
  /// Whether a flight has been served just like it, and no question to the native MPI is needed.
  [[nodiscard]] bool repeats_in_flight(const Signature& signature) const {
    return signature == signature_ && is_lasting_ && flight_key != 0 &&
           planned.flights_contest != nullptr;
  }
  [[nodiscard]] bool is_forgotten() const { return signature_.kind == 0; }
  void forget() {
    signature_ = {};
    flight_key = 0;
  }

  /// False if an argument is invalid, or is one that only the native MPI understands.
  bool prepare(const Arguments& arguments, const Team& team, bool is_blocking);

  /// Points the call at this time's buffers.
  void bind_buffers(const Arguments& arguments) {
    const void* input = reads_receive_buffer_ ? arguments.receive.buffer : arguments.send.buffer;
    planned.call.input.base = reinterpret_cast<std::intptr_t>(input) + input_shift_;
    planned.call.output.base =
        reinterpret_cast<std::intptr_t>(arguments.receive.buffer) + output_shift_;
  }
  /// After that, for the v-forms. False if the arrays are invalid.
  bool bind_blocks(const Arguments& arguments, BlockTable& table);

  /// Whether the rank's own input and output are one buffer, which the native MPI may refuse.
  [[nodiscard]] bool is_aliased(const Arguments& arguments) const {
    return reinterpret_cast<std::intptr_t>(arguments.send.buffer) -
               reinterpret_cast<std::intptr_t>(arguments.receive.buffer) ==
           aliased_distance_;
  }
  void allow_aliasing() {
    may_be_aliased_ = false;
    aliased_distance_ = no_distance;
  }

  PlannedCall planned;
  /// Unlike any other preparation's, once a non-blocking call has been served by it; else 0.
  std::uint64_t flight_key = 0;

 private:
  static constexpr std::intptr_t no_distance = INTPTR_MIN;

  [[nodiscard]] bool handles_are_unchanged(bool is_blocking);
  bool prepare_buffers(const Arguments& arguments);
  bool prepare_buffer(const Data& data, bool is_uneven, TypeMap& map, UserBuffer& buffer,
                      std::int64_t& shift);
  bool prepare_reduction(const Arguments& arguments, const Context& context);
  void find_aliased_distance();

  Signature signature_;
  bool is_lasting_ = false;  ///< It uses no handle that the program can free.
  bool reads_receive_buffer_ = false;
  bool has_input_ = false;
  bool may_be_aliased_ = false;
  bool has_derived_type_ = false;
  int commutes_ = 0;
  int rank_ = 0;
  int size_ = 0;
  std::intptr_t aliased_distance_ = no_distance;
  std::int64_t input_shift_ = 0;
  std::int64_t output_shift_ = 0;
  std::uint64_t generation_ = 0;
  TypeMap input_map_;
  TypeMap output_map_;
  HostUserOp user_op_;
  bool may_pack_natively_ = false;
  int calls_packed_natively_ = 0;
  NativePacker input_packer_;
  NativePacker output_packer_;
};

}  // namespace tutti::mpi
