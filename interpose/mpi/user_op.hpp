#pragma once

#include <mpi.h>

#include "execute/call.hpp"

namespace tutti::mpi {

/// Has the host MPI call the program's function, in whatever language that is written.
class NativeUserOp final : public UserOp {
 public:
  NativeUserOp(MPI_Op op, MPI_Datatype type, const TypeMap& map)
      : op_(op), type_(type), map_(&map) {}

  void apply(std::byte* out, const std::byte* left, const std::byte* right,
             std::size_t element_count) override;

 private:
  void apply_to_dense(std::byte* out, const std::byte* left, const std::byte* right,
                      int count) const;
  void apply_to_unpacked(std::byte* out, const std::byte* left, const std::byte* right,
                         int count) const;

  MPI_Op op_ = MPI_OP_NULL;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  const TypeMap* map_ = nullptr;
};

}  // namespace tutti::mpi
