// Each collective's C signature, and where its arguments go. The communicator is always the last.
#pragma once

#include <mpi.h>

#include "mpi/handles.hpp"
#include "runtime/prepare/arguments.hpp"

namespace tutti::mpi {

/// `Count` and `Offset` are int, or MPI_Count and MPI_Aint in the large-count calls.
template <typename Count, typename Offset>
struct Signatures {
  static Arguments allgather(const void* send, Count send_count, MPI_Datatype send_type,
                             void* receive, Count receive_count, MPI_Datatype receive_type,
                             MPI_Comm /*comm*/) {
    return call(Collective::allgather, even(send, send_count, send_type),
                even(receive, receive_count, receive_type));
  }

  static Arguments allgatherv(const void* send, Count send_count, MPI_Datatype send_type,
                              void* receive, const Count* receive_counts,
                              const Offset* receive_offsets, MPI_Datatype receive_type,
                              MPI_Comm /*comm*/) {
    return call(Collective::allgatherv, even(send, send_count, send_type),
                uneven(receive, receive_counts, receive_offsets, receive_type));
  }

  static Arguments allreduce(const void* send, void* receive, Count count, MPI_Datatype type,
                             MPI_Op op, MPI_Comm /*comm*/) {
    return call(Collective::allreduce, even(send, count, type), even(receive, count, type), op);
  }

  static Arguments alltoall(const void* send, Count send_count, MPI_Datatype send_type,
                            void* receive, Count receive_count, MPI_Datatype receive_type,
                            MPI_Comm /*comm*/) {
    return call(Collective::alltoall, even(send, send_count, send_type),
                even(receive, receive_count, receive_type));
  }

  static Arguments alltoallv(const void* send, const Count* send_counts, const Offset* send_offsets,
                             MPI_Datatype send_type, void* receive, const Count* receive_counts,
                             const Offset* receive_offsets, MPI_Datatype receive_type,
                             MPI_Comm /*comm*/) {
    return call(Collective::alltoallv, uneven(send, send_counts, send_offsets, send_type),
                uneven(receive, receive_counts, receive_offsets, receive_type));
  }

  static Arguments barrier(MPI_Comm /*comm*/) {
    return call(Collective::barrier, even(nullptr, 0, MPI_DATATYPE_NULL),
                even(nullptr, 0, MPI_DATATYPE_NULL));
  }

  static Arguments bcast(void* buffer, Count count, MPI_Datatype type, int root,
                         MPI_Comm /*comm*/) {
    return call(Collective::bcast, even(buffer, count, type), even(buffer, count, type),
                MPI_OP_NULL, root);
  }

  static Arguments exscan(const void* send, void* receive, Count count, MPI_Datatype type,
                          MPI_Op op, MPI_Comm /*comm*/) {
    return call(Collective::exscan, even(send, count, type), even(receive, count, type), op);
  }

  static Arguments gather(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
                          Count receive_count, MPI_Datatype receive_type, int root,
                          MPI_Comm /*comm*/) {
    return call(Collective::gather, even(send, send_count, send_type),
                even(receive, receive_count, receive_type), MPI_OP_NULL, root);
  }

  static Arguments gatherv(const void* send, Count send_count, MPI_Datatype send_type,
                           void* receive, const Count* receive_counts,
                           const Offset* receive_offsets, MPI_Datatype receive_type, int root,
                           MPI_Comm /*comm*/) {
    return call(Collective::gatherv, even(send, send_count, send_type),
                uneven(receive, receive_counts, receive_offsets, receive_type), MPI_OP_NULL, root);
  }

  static Arguments reduce(const void* send, void* receive, Count count, MPI_Datatype type,
                          MPI_Op op, int root, MPI_Comm /*comm*/) {
    return call(Collective::reduce, even(send, count, type), even(receive, count, type), op, root);
  }

  static Arguments reduce_scatter(const void* send, void* receive, const Count* counts,
                                  MPI_Datatype type, MPI_Op op, MPI_Comm /*comm*/) {
    return call(Collective::reduce_scatter, even(send, 0, type),
                uneven<Offset>(receive, counts, nullptr, type), op);
  }

  static Arguments reduce_scatter_block(const void* send, void* receive, Count count,
                                        MPI_Datatype type, MPI_Op op, MPI_Comm /*comm*/) {
    return call(Collective::reduce_scatter_block, even(send, count, type),
                even(receive, count, type), op);
  }

  static Arguments scan(const void* send, void* receive, Count count, MPI_Datatype type, MPI_Op op,
                        MPI_Comm /*comm*/) {
    return call(Collective::scan, even(send, count, type), even(receive, count, type), op);
  }

  static Arguments scatter(const void* send, Count send_count, MPI_Datatype send_type,
                           void* receive, Count receive_count, MPI_Datatype receive_type, int root,
                           MPI_Comm /*comm*/) {
    return call(Collective::scatter, even(send, send_count, send_type),
                even(receive, receive_count, receive_type), MPI_OP_NULL, root);
  }

  static Arguments scatterv(const void* send, const Count* send_counts, const Offset* send_offsets,
                            MPI_Datatype send_type, void* receive, Count receive_count,
                            MPI_Datatype receive_type, int root, MPI_Comm /*comm*/) {
    return call(Collective::scatterv, uneven(send, send_counts, send_offsets, send_type),
                even(receive, receive_count, receive_type), MPI_OP_NULL, root);
  }

  static Arguments alltoallw(const void* send, const Count* send_counts, const Offset* send_offsets,
                             const MPI_Datatype* send_types, void* receive,
                             const Count* receive_counts, const Offset* receive_offsets,
                             const MPI_Datatype* receive_types, MPI_Comm /*comm*/) {
    return call(Collective::alltoallw,
                uneven(send, send_counts, send_offsets, MPI_DATATYPE_NULL, send_types),
                uneven(receive, receive_counts, receive_offsets, MPI_DATATYPE_NULL, receive_types));
  }

  static Arguments neighbor_allgather(const void* send, Count send_count, MPI_Datatype send_type,
                                      void* receive, Count receive_count, MPI_Datatype receive_type,
                                      MPI_Comm /*comm*/) {
    return call(Collective::neighbor_allgather, even(send, send_count, send_type),
                even(receive, receive_count, receive_type));
  }

  static Arguments neighbor_allgatherv(const void* send, Count send_count, MPI_Datatype send_type,
                                       void* receive, const Count* receive_counts,
                                       const Offset* receive_offsets, MPI_Datatype receive_type,
                                       MPI_Comm /*comm*/) {
    return call(Collective::neighbor_allgatherv, even(send, send_count, send_type),
                uneven(receive, receive_counts, receive_offsets, receive_type));
  }

  static Arguments neighbor_alltoall(const void* send, Count send_count, MPI_Datatype send_type,
                                     void* receive, Count receive_count, MPI_Datatype receive_type,
                                     MPI_Comm /*comm*/) {
    return call(Collective::neighbor_alltoall, even(send, send_count, send_type),
                even(receive, receive_count, receive_type));
  }

  static Arguments neighbor_alltoallv(const void* send, const Count* send_counts,
                                      const Offset* send_offsets, MPI_Datatype send_type,
                                      void* receive, const Count* receive_counts,
                                      const Offset* receive_offsets, MPI_Datatype receive_type,
                                      MPI_Comm /*comm*/) {
    return call(Collective::neighbor_alltoallv, uneven(send, send_counts, send_offsets, send_type),
                uneven(receive, receive_counts, receive_offsets, receive_type));
  }

  static Arguments neighbor_alltoallw(const void* send, const Count* send_counts,
                                      const MPI_Aint* send_offsets, const MPI_Datatype* send_types,
                                      void* receive, const Count* receive_counts,
                                      const MPI_Aint* receive_offsets,
                                      const MPI_Datatype* receive_types, MPI_Comm /*comm*/) {
    return call(Collective::neighbor_alltoallw,
                uneven(send, send_counts, send_offsets, MPI_DATATYPE_NULL, send_types),
                uneven(receive, receive_counts, receive_offsets, MPI_DATATYPE_NULL, receive_types));
  }

 private:
  static Arguments call(Collective collective, const Data& send, const Data& receive,
                        MPI_Op op = MPI_OP_NULL, int root = 0) {
    return {collective, CallForm::blocking, root, to_handle(op), send, receive};
  }

  // Every member is named: otherwise GCC clears the whole of Arguments with a slow `rep stos`.
  static Data even(const void* buffer, Count count, MPI_Datatype type) {
    return {buffer,  count,   to_handle(type),        nullptr,
            nullptr, nullptr, buffer == MPI_IN_PLACE, false,
            false,   false};
  }

  template <typename Place = Offset>
  static Data uneven(const void* buffer, const Count* counts, const Place* offsets,
                     MPI_Datatype type, const MPI_Datatype* types = nullptr) {
    return {buffer,
            0,
            to_handle(type),
            counts,
            offsets,
            types,
            buffer == MPI_IN_PLACE,
            sizeof(Count) == 8,
            sizeof(Place) == 8,
            false};
  }
};

}  // namespace tutti::mpi
