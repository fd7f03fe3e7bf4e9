#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "common/operation.hpp"
#include "datatype/pieces.hpp"
#include "datatype/type_map.hpp"

namespace tutti::mpi {

struct Datatype {
  TypeMap map;
  bool is_predefined = false;
  int combiner = MPI_COMBINER_NAMED;
};

/// Once, after the host's Init, and once within its Finalize.
void start_datatypes();
void stop_datatypes();

/// A communicator of one rank whose errors return, on which the native MPI can be asked about
/// arguments without the program's handlers hearing.
MPI_Comm quiet_self();

/// Null if the host would reject the handle: a null or an uncommitted type. It raises no MPI error.
/// The result lives as long as the type does, which another thread may free during a call that uses
/// it: keep a copy of the map. Any thread may call.
const Datatype* find_datatype(MPI_Datatype type);

/// Restates a count of vectors that have no holes as one of their elements. It leaves any other,
/// and any that is invalid, as it is.
void unwrap_dense_vector(std::int64_t& count, MPI_Datatype& type);

/// Looking into a derived type costs as much as a short call, and many a type serves only one. This
/// packs a plain vector, which is what most such types are, and leaves others to the native MPI.
/// It also serves the handle's next owner, if that has the same size and extent.
class NativePacker final : public Packer {
 public:
  /// False if the type is better looked into: it is known or invalid, or the data is long.
  bool take(MPI_Datatype type, std::int64_t count);
  void drop() { type_ = MPI_DATATYPE_NULL; }
  [[nodiscard]] bool is_in_use() const { return type_ != MPI_DATATYPE_NULL; }
  /// Whether `map` still holds for the handle.
  [[nodiscard]] bool is_unchanged();
  [[nodiscard]] TypeMap map() const { return {*this, size_, extent_}; }

  void pack(const void* base, std::int64_t offset, std::int64_t bytes,
            std::byte* packed) const override;
  void unpack(void* base, std::int64_t offset, std::int64_t bytes,
              const std::byte* packed) const override;

 private:
  /// Returns the type's size and extent.
  std::pair<std::int64_t, std::int64_t> look_at(MPI_Datatype type);
  /// Whether `runs_` covers the range.
  [[nodiscard]] bool has_runs_for(std::int64_t end) const {
    return end <= runs_.count * runs_.bytes;
  }

  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  Piece runs_{};  ///< Empty unless it is a plain vector.
  std::int64_t size_ = 0;
  std::int64_t extent_ = 0;
};

/// Rises whenever a derived type that `find_datatype` has seen is freed: while it stays the same,
/// so does the meaning of their handles.
std::uint64_t datatype_generation();

}  // namespace tutti::mpi
