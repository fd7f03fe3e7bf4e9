#include "mpi/native_post.hpp"

#include "mpi/native.hpp"

namespace tutti::mpi {

void NativePost::close() {
  collect();
  for (Sent& sent : sent_) {
    PMPI_Request_free(&sent.request);
  }
}

void NativePost::send(int rank, std::uint64_t key, Letter letter) {
  letter.push_back(static_cast<std::int64_t>(key));
  const std::lock_guard lock{mutex_};
  Sent& sent = sent_.emplace_back(Sent{std::move(letter)});
  require_success(PMPI_Isend(sent.letter.data(), static_cast<int>(sent.letter.size()), MPI_INT64_T,
                             rank, tag_, comm_, &sent.request),
                  "MPI_Isend");
}

void NativePost::collect() {
  const std::lock_guard lock{mutex_};
  // A probe may look at what has come before it lets more in, so one vain probe proves nothing.
  for (int vain_probes = 0; vain_probes < 2;) {
    int is_found = 0;
    MPI_Status status;
    require_success(PMPI_Iprobe(MPI_ANY_SOURCE, tag_, comm_, &is_found, &status), "MPI_Iprobe");
    if (is_found == 0) {
      ++vain_probes;
      continue;
    }
    int count = 0;
    PMPI_Get_count(&status, MPI_INT64_T, &count);
    Letter letter(static_cast<std::size_t>(count));
    require_success(PMPI_Recv(letter.data(), count, MPI_INT64_T, status.MPI_SOURCE, tag_, comm_,
                              MPI_STATUS_IGNORE),
                    "MPI_Recv");
    const Address address{status.MPI_SOURCE, static_cast<std::uint64_t>(letter.back())};
    letter.pop_back();
    if (unwanted_.erase(address) == 0) {
      arrived_[address] = std::move(letter);
    }
  }
  for (auto sent = sent_.begin(); sent != sent_.end();) {
    sent = test(sent->request) ? sent_.erase(sent) : std::next(sent);
  }
}

std::optional<Post::Letter> NativePost::take(int rank, std::uint64_t key) {
  const std::lock_guard lock{mutex_};
  auto node = arrived_.extract({rank, key});
  return node ? std::optional{std::move(node.mapped())} : std::nullopt;
}

void NativePost::forget(int rank, std::uint64_t key) {
  const std::lock_guard lock{mutex_};
  if (arrived_.erase({rank, key}) == 0) {
    unwanted_.emplace(rank, key);
  }
}

}  // namespace tutti::mpi
