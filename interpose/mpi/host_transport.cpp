#include <climits>

#include "common/locking.hpp"
#include "mpi/host.hpp"

namespace tutti::mpi {

template <typename Start>
void HostTransport::start(Transfer& transfer, std::size_t bytes, Start start_request) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (bytes <= INT_MAX) {
    start_request(static_cast<int>(bytes), MPI_BYTE, &request);
  } else {
    constexpr int piece_bytes = 1 << 30;
    MPI_Datatype piece = MPI_DATATYPE_NULL;
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    PMPI_Type_contiguous(piece_bytes, MPI_BYTE, &piece);
    const auto rest = static_cast<int>(bytes % piece_bytes);
    std::array counts = {static_cast<int>(bytes / piece_bytes), rest};
    std::array displacements = {MPI_Aint{0}, static_cast<MPI_Aint>(bytes) - rest};
    std::array<MPI_Datatype, 2> types = {piece, MPI_BYTE};
    PMPI_Type_create_struct(2, counts.data(), displacements.data(), types.data(), &whole);
    PMPI_Type_commit(&whole);
    start_request(1, whole, &request);
    PMPI_Type_free(&whole);
    PMPI_Type_free(&piece);
  }
  const auto lock = lock_if(is_threaded_, mutex_);
  requests_.push_back(request);
  transfers_.push_back(&transfer);
}

void HostTransport::send(Transfer& transfer) {
  start(transfer, transfer.bytes, [&](int count, MPI_Datatype type, MPI_Request* request) {
    require_success(PMPI_Isend(transfer.data, count, type, transfer.peer,
                               static_cast<int>(transfer.tag), comm_, request),
                    "MPI_Isend");
  });
}

void HostTransport::receive(Transfer& transfer) {
  start(transfer, transfer.capacity, [&](int count, MPI_Datatype type, MPI_Request* request) {
    require_success(PMPI_Irecv(transfer.data, count, type, transfer.peer,
                               static_cast<int>(transfer.tag), comm_, request),
                    "MPI_Irecv");
  });
}

void HostTransport::progress() {
  std::unique_lock lock{mutex_, std::defer_lock};
  // Whoever holds the lock is moving our messages along too.
  if ((is_threaded_ && !lock.try_lock()) || requests_.empty()) {
    return;
  }
  int count = 0;
  finished_.resize(requests_.size());
  MPI_Status* volatile ignored = MPI_STATUSES_IGNORE;  // GCC takes MPICH's for an empty array.
  require_success(PMPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                                finished_.data(), ignored),
                  "MPI_Testsome");
  if (count <= 0) {
    return;
  }
  std::size_t kept = 0;
  for (std::size_t index = 0; index < requests_.size(); ++index) {
    if (requests_[index] == MPI_REQUEST_NULL) {
      transfers_[index]->done.store(true, std::memory_order_release);
    } else {
      requests_[kept] = requests_[index];
      transfers_[kept++] = transfers_[index];
    }
  }
  requests_.resize(kept);
  transfers_.resize(kept);
}

}  // namespace tutti::mpi
