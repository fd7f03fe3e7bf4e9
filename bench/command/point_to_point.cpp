#include "command/point_to_point.hpp"

namespace tutti::bench {

PointToPoint::PointToPoint(const Case& shape, int window, MPI_Comm comm)
    : comm_(comm),
      type_(mpi_type_of(shape.element, false)),
      rank_(rank_in(comm)),
      last_(size_of(comm) - 1),
      window_(window),
      values_{.element = shape.element, .bits = Values::bits_of_any_element},
      count_(mpi_count_of(shape.bytes, values_.element_bytes(), 1)),
      outgoing_(shape.bytes),
      incoming_(shape.bytes),
      requests_(static_cast<std::size_t>(window)) {
  refresh();
}

void PointToPoint::refresh() {
  ++values_.generation;
  values_.fill(outgoing_.data(), rank_, 0, static_cast<std::size_t>(count_));
}

void PointToPoint::call(Side /*side*/) {
  if (rank_ != 0 && rank_ != last_) {
    return;
  }
  const int peer = last_ - rank_;
  const int reply_count = is_ping_pong() ? count_ : 0;
  if (is_ping_pong() && rank_ == 0) {
    PMPI_Send(outgoing_.data(), count_, type_, peer, 0, comm_);
  } else if (is_ping_pong()) {
    PMPI_Recv(incoming_.data(), count_, type_, peer, 0, comm_, MPI_STATUS_IGNORE);
  } else {
    // As in OSU's benchmark, the messages of a window share one buffer.
    for (MPI_Request& request : requests_) {
      rank_ == 0 ? PMPI_Isend(outgoing_.data(), count_, type_, peer, 0, comm_, &request)
                 : PMPI_Irecv(incoming_.data(), count_, type_, peer, 0, comm_, &request);
    }
    for (MPI_Request& request : requests_) {
      PMPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  }
  rank_ == 0 ? PMPI_Recv(incoming_.data(), reply_count, type_, peer, 0, comm_, MPI_STATUS_IGNORE)
             : PMPI_Send(outgoing_.data(), reply_count, type_, peer, 0, comm_);
}

bool PointToPoint::is_right() const {
  const bool receives = rank_ == last_ || (rank_ == 0 && is_ping_pong());
  return !receives ||
         values_.match(incoming_.data(), last_ - rank_, 1, 0, static_cast<std::size_t>(count_));
}

}  // namespace tutti::bench
