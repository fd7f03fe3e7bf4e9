#pragma once

#include <mpi.h>

#include <memory>

#include "mpi/datatypes.hpp"
#include "mpi/handles.hpp"
#include "runtime/team/team.hpp"

namespace tutti::mpi {

/// Many a derived type serves only one call, as ScaLAPACK's do, and looking into it would take
/// longer than the call. The native MPI then packs the whole buffer, and Tutti moves plain bytes.
/// No other rank can tell.
class Staging {
 public:
  /// A quick look at a blocking call. If it is false, no buffer would be staged.
  static bool may_apply(const Arguments& arguments) {
    const Collective collective = arguments.collective;
    const auto is_plain = [](const Data& data) {
      return is_known_predefined(from_handle<MPI_Datatype>(data.type));
    };
    return !reduces(collective) && !has_uneven_blocks(collective) &&
           collective != Collective::barrier &&
           !(is_plain(arguments.receive) &&
             (arguments.send.type == arguments.receive.type || is_plain(arguments.send)));
  }

  /// Points the arguments at packed copies, where that pays.
  Staging(Arguments& arguments, const Team& team);
  /// Once Tutti has run the call: unpacks the output.
  void deliver() const;

 private:
  struct Copy {
    std::unique_ptr<std::byte[]> packed;  ///< Null if the buffer is not staged.
    int bytes = 0;
    void* buffer = nullptr;
    int count = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
  };

  static Copy stage(Data& data, int blocks, bool is_read);

  Copy input_;
  Copy output_;
};

}  // namespace tutti::mpi
