// Each collective's C signature, and where its arguments go.
#pragma once

#include <mpi.h>

#include "mpi/serve.hpp"

namespace tutti::mpi {

/// `Count` and `Offset` are int, or MPI_Count and MPI_Aint in the large-count calls.
template <typename Count, typename Offset>
struct Signatures {
  static Arguments allgather(const void* send, Count send_count, MPI_Datatype send_type,
                             void* receive, Count receive_count, MPI_Datatype receive_type,
                             MPI_Comm comm) {
    return {Collective::allgather, comm, even(send, send_count, send_type),
            even(receive, receive_count, receive_type)};
  }

  static Arguments allgatherv(const void* send, Count send_count, MPI_Datatype send_type,
                              void* receive, const Count* receive_counts,
                              const Offset* receive_offsets, MPI_Datatype receive_type,
                              MPI_Comm comm) {
    return {Collective::allgatherv, comm, even(send, send_count, send_type),
            uneven(receive, receive_counts, receive_offsets, receive_type)};
  }

  static Arguments allreduce(const void* send, void* receive, Count count, MPI_Datatype type,
                             MPI_Op op, MPI_Comm comm) {
    return {Collective::allreduce, comm, even(send, count, type), even(receive, count, type), op};
  }

  static Arguments alltoall(const void* send, Count send_count, MPI_Datatype send_type,
                            void* receive, Count receive_count, MPI_Datatype receive_type,
                            MPI_Comm comm) {
    return {Collective::alltoall, comm, even(send, send_count, send_type),
            even(receive, receive_count, receive_type)};
  }

  static Arguments alltoallv(const void* send, const Count* send_counts, const Offset* send_offsets,
                             MPI_Datatype send_type, void* receive, const Count* receive_counts,
                             const Offset* receive_offsets, MPI_Datatype receive_type,
                             MPI_Comm comm) {
    return {Collective::alltoallv, comm, uneven(send, send_counts, send_offsets, send_type),
            uneven(receive, receive_counts, receive_offsets, receive_type)};
  }

  static Arguments barrier(MPI_Comm comm) { return {Collective::barrier, comm}; }

  static Arguments bcast(void* buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm) {
    return {Collective::bcast,         comm,        even(buffer, count, type),
            even(buffer, count, type), MPI_OP_NULL, root};
  }

  static Arguments exscan(const void* send, void* receive, Count count, MPI_Datatype type,
                          MPI_Op op, MPI_Comm comm) {
    return {Collective::exscan, comm, even(send, count, type), even(receive, count, type), op};
  }

  static Arguments gather(const void* send, Count send_count, MPI_Datatype send_type, void* receive,
                          Count receive_count, MPI_Datatype receive_type, int root, MPI_Comm comm) {
    return {Collective::gather,
            comm,
            even(send, send_count, send_type),
            even(receive, receive_count, receive_type),
            MPI_OP_NULL,
            root};
  }

  static Arguments gatherv(const void* send, Count send_count, MPI_Datatype send_type,
                           void* receive, const Count* receive_counts,
                           const Offset* receive_offsets, MPI_Datatype receive_type, int root,
                           MPI_Comm comm) {
    return {Collective::gatherv,
            comm,
            even(send, send_count, send_type),
            uneven(receive, receive_counts, receive_offsets, receive_type),
            MPI_OP_NULL,
            root};
  }

  static Arguments reduce(const void* send, void* receive, Count count, MPI_Datatype type,
                          MPI_Op op, int root, MPI_Comm comm) {
    return {Collective::reduce,         comm, even(send, count, type),
            even(receive, count, type), op,   root};
  }

  static Arguments reduce_scatter(const void* send, void* receive, const Count* counts,
                                  MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    return {Collective::reduce_scatter, comm, even(send, 0, type),
            uneven<Offset>(receive, counts, nullptr, type), op};
  }

  static Arguments reduce_scatter_block(const void* send, void* receive, Count count,
                                        MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    return {Collective::reduce_scatter_block, comm, even(send, count, type),
            even(receive, count, type), op};
  }

  static Arguments scan(const void* send, void* receive, Count count, MPI_Datatype type, MPI_Op op,
                        MPI_Comm comm) {
    return {Collective::scan, comm, even(send, count, type), even(receive, count, type), op};
  }

  static Arguments scatter(const void* send, Count send_count, MPI_Datatype send_type,
                           void* receive, Count receive_count, MPI_Datatype receive_type, int root,
                           MPI_Comm comm) {
    return {Collective::scatter,
            comm,
            even(send, send_count, send_type),
            even(receive, receive_count, receive_type),
            MPI_OP_NULL,
            root};
  }

  static Arguments scatterv(const void* send, const Count* send_counts, const Offset* send_offsets,
                            MPI_Datatype send_type, void* receive, Count receive_count,
                            MPI_Datatype receive_type, int root, MPI_Comm comm) {
    return {Collective::scatterv,
            comm,
            uneven(send, send_counts, send_offsets, send_type),
            even(receive, receive_count, receive_type),
            MPI_OP_NULL,
            root};
  }

  static EdgeArguments alltoallw(const void* send, const Count* send_counts,
                                 const Offset* send_offsets, const MPI_Datatype* send_types,
                                 void* receive, const Count* receive_counts,
                                 const Offset* receive_offsets, const MPI_Datatype* receive_types,
                                 MPI_Comm comm) {
    return {
        {Collective::alltoallw, comm, uneven(send, send_counts, send_offsets, MPI_DATATYPE_NULL),
         uneven(receive, receive_counts, receive_offsets, MPI_DATATYPE_NULL)},
        send_types,
        receive_types};
  }

  static EdgeArguments neighbor_allgather(const void* send, Count send_count,
                                          MPI_Datatype send_type, void* receive,
                                          Count receive_count, MPI_Datatype receive_type,
                                          MPI_Comm comm) {
    return {{Collective::neighbor_allgather, comm, even(send, send_count, send_type),
             even(receive, receive_count, receive_type)}};
  }

  static EdgeArguments neighbor_allgatherv(const void* send, Count send_count,
                                           MPI_Datatype send_type, void* receive,
                                           const Count* receive_counts,
                                           const Offset* receive_offsets, MPI_Datatype receive_type,
                                           MPI_Comm comm) {
    return {{Collective::neighbor_allgatherv, comm, even(send, send_count, send_type),
             uneven(receive, receive_counts, receive_offsets, receive_type)}};
  }

  static EdgeArguments neighbor_alltoall(const void* send, Count send_count, MPI_Datatype send_type,
                                         void* receive, Count receive_count,
                                         MPI_Datatype receive_type, MPI_Comm comm) {
    return {{Collective::neighbor_alltoall, comm, even(send, send_count, send_type),
             even(receive, receive_count, receive_type)}};
  }

  static EdgeArguments neighbor_alltoallv(const void* send, const Count* send_counts,
                                          const Offset* send_offsets, MPI_Datatype send_type,
                                          void* receive, const Count* receive_counts,
                                          const Offset* receive_offsets, MPI_Datatype receive_type,
                                          MPI_Comm comm) {
    return {{Collective::neighbor_alltoallv, comm,
             uneven(send, send_counts, send_offsets, send_type),
             uneven(receive, receive_counts, receive_offsets, receive_type)}};
  }

  static EdgeArguments neighbor_alltoallw(const void* send, const Count* send_counts,
                                          const MPI_Aint* send_offsets,
                                          const MPI_Datatype* send_types, void* receive,
                                          const Count* receive_counts,
                                          const MPI_Aint* receive_offsets,
                                          const MPI_Datatype* receive_types, MPI_Comm comm) {
    return {{Collective::neighbor_alltoallw, comm,
             uneven(send, send_counts, send_offsets, MPI_DATATYPE_NULL),
             uneven(receive, receive_counts, receive_offsets, MPI_DATATYPE_NULL)},
            send_types,
            receive_types};
  }

 private:
  // Every member is named: otherwise GCC clears the whole of Arguments with a slow `rep stos`.
  static Data even(const void* buffer, Count count, MPI_Datatype type) {
    return {buffer, count, type, {nullptr, false}, {nullptr, false}};
  }

  template <typename Place = Offset>
  static Data uneven(const void* buffer, const Count* counts, const Place* offsets,
                     MPI_Datatype type) {
    return {buffer, 0, type, {counts, sizeof(Count) == 8}, {offsets, sizeof(Place) == 8}};
  }
};

}  // namespace tutti::mpi
