#pragma once

#include <mpi.h>

#include <list>
#include <map>
#include <mutex>
#include <set>

#include "runtime/ballot.hpp"

namespace tutti::mpi {

/// Letters by the native MPI's point-to-point calls, which move on wherever in MPI a rank waits.
class NativePost final : public Post {
 public:
  NativePost(MPI_Comm comm, int tag) : comm_(comm), tag_(tag) {}
  /// Before the communicator is freed.
  void close();

  void send(int rank, std::uint64_t key, Letter letter) override;
  void collect() override;
  std::optional<Letter> take(int rank, std::uint64_t key) override;
  void forget(int rank, std::uint64_t key) override;

 private:
  using Address = std::pair<int, std::uint64_t>;
  struct Sent {
    Letter letter;  ///< It ends in its key.
    MPI_Request request = MPI_REQUEST_NULL;
  };

  MPI_Comm comm_;
  int tag_;
  std::mutex mutex_;
  std::list<Sent> sent_;
  std::map<Address, Letter> arrived_;
  std::set<Address> unwanted_;
};

}  // namespace tutti::mpi
