#include "mpi/native_wire.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <vector>

#include "abi/abi.hpp"
#include "common/limits.hpp"
#include "transport/network/protocol.hpp"

namespace tutti::mpi {
namespace {

class NativeWire final : public network::Wire {
 public:
  explicit NativeWire(MPI_Comm comm) : comm_(comm) {}
  NativeWire(const NativeWire&) = delete;
  NativeWire& operator=(const NativeWire&) = delete;

  ~NativeWire() override {
    for (std::size_t index = 0; index < requests_.size(); ++index) {
      close(requests_[index], operations_[index]);
    }
    discard_late_credits();
  }

  [[nodiscard]] Limits limits() const override {
    return {.eager_bytes = native_eager_bytes,
            .piece_bytes = 1 << 30,
            .small_buffers = 12,
            .large_buffers = 4,
            .most_receives = most_operations,
            .offer_labels = least_tag_bound - first_tag - static_cast<int>(network::Lane::offered)};
  }

  bool send(int peer, network::Tag tag, std::span<const std::byte> head,
            std::span<const std::byte> /*body*/, network::Context& context) override {
    // A plain send could finish with no receive, and so both free its label and flood the peer.
    const auto start = tag.lane == network::Lane::offered ? PMPI_Issend : PMPI_Isend;
    check(start(head.data(), static_cast<int>(head.size()), MPI_BYTE, peer, native_tag(tag), comm_,
                &add({.context = &context, .is_send = true, .is_frame = tag.is_standing()})),
          "MPI_Isend");
    return true;
  }

  bool receive(int peer, network::Tag tag, std::span<std::byte> buffer,
               network::Context& context) override {
    check(PMPI_Irecv(buffer.data(), static_cast<int>(buffer.size()), MPI_BYTE,
                     tag.is_standing() ? MPI_ANY_SOURCE : peer, native_tag(tag), comm_,
                     &add({.context = &context, .is_send = false, .is_frame = tag.is_standing()})),
          "MPI_Irecv");
    return true;
  }

  std::span<const Completion> poll() override {
    // The engine gives up the processor itself, once it has used what a poll has brought.
    const bool yields = abi::set_yielding(false);
    int count = test_all();
    if (count == 0) {
      // Open MPI reads the network only after it has found nothing done. One request that is done
      // keeps it from reading again.
      PMPI_Irecv(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, first_tag, comm_, &add({}));
      count = test_all();
    }
    if (yields) {
      abi::set_yielding(true);
    }
    completions_.clear();
    for (std::size_t place = 0; place < static_cast<std::size_t>(std::max(count, 0)); ++place) {
      const Open& operation = operations_[static_cast<std::size_t>(indices_[place])];
      int bytes = 0;
      if (operation.is_frame && !operation.is_send) {
        PMPI_Get_count(&statuses_[place], MPI_BYTE, &bytes);
      }
      if (operation.context != nullptr) {
        completions_.push_back(
            {.context = operation.context, .bytes = static_cast<std::size_t>(bytes)});
      }
    }
    forget_finished();
    return completions_;
  }

 private:
  static constexpr int first_tag = 8;
  static constexpr int least_tag_bound = 32767;  ///< Every MPI has the tags up to this.

  struct Open {
    network::Context* context;
    bool is_send;
    bool is_frame;
  };

  /// Granted messages need no label: a peer sends them in the order of their receives.
  static int native_tag(network::Tag tag) {
    return first_tag + static_cast<int>(tag.lane) +
           (tag.lane == network::Lane::offered ? static_cast<int>(tag.label) : 0);
  }

  static void check(int code, const char* function) {
    if (code != MPI_SUCCESS) {
      std::array<char, MPI_MAX_ERROR_STRING> text{};
      int length = 0;
      PMPI_Error_string(code, text.data(), &length);
      throw std::runtime_error(fmt::format("the native {} failed: {}", function, text.data()));
    }
  }

  MPI_Request& add(const Open& operation) {
    operations_.push_back(operation);
    return requests_.emplace_back(MPI_REQUEST_NULL);
  }

  int test_all() {
    if (indices_.size() < requests_.size()) {
      indices_.resize(requests_.size());
      statuses_.resize(requests_.size());
    }
    int count = 0;
    check(PMPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                        indices_.data(), statuses_.data()),
          "MPI_Testsome");
    return count;
  }

  /// Keeps the order, so that a peer's frames mostly complete in turn.
  void forget_finished() {
    std::size_t kept = 0;
    for (std::size_t index = 0; index < requests_.size(); ++index) {
      if (requests_[index] != MPI_REQUEST_NULL) {
        requests_[kept] = requests_[index];
        operations_[kept++] = operations_[index];
      }
    }
    requests_.resize(kept);
    operations_.resize(kept);
  }

  /// A frame's buffer is about to be freed, so it is waited for. Once all transfers are done, the
  /// only frames left to send are credits, which are too short to need a receive.
  static void close(MPI_Request& request, const Open& operation) {
    if (request == MPI_REQUEST_NULL) {
      return;
    }
    if (!operation.is_send) {
      PMPI_Cancel(&request);
    }
    if (operation.is_frame) {
      PMPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
      PMPI_Request_free(&request);
    }
  }

  /// UCX warns of messages that nobody has received.
  void discard_late_credits() const {
    std::vector<char> buffer;
    for (;;) {
      int is_found = 0;
      int bytes = 0;
      MPI_Status status;
      if (PMPI_Iprobe(MPI_ANY_SOURCE, first_tag, comm_, &is_found, &status) != MPI_SUCCESS ||
          is_found == 0) {
        return;
      }
      PMPI_Get_count(&status, MPI_BYTE, &bytes);
      buffer.resize(static_cast<std::size_t>(bytes));
      PMPI_Recv(buffer.data(), bytes, MPI_BYTE, status.MPI_SOURCE, first_tag, comm_, &status);
    }
  }

  MPI_Comm comm_;
  std::vector<MPI_Request> requests_;
  std::vector<Open> operations_;  ///< One for each request.
  std::vector<int> indices_;
  std::vector<MPI_Status> statuses_;
  std::vector<Completion> completions_;
};

}  // namespace

std::unique_ptr<Transport> open_native_transport(MPI_Comm comm, std::uint64_t job_key) {
  network::Protocol::Job job{.key = job_key};
  PMPI_Comm_rank(comm, &job.own_rank);
  PMPI_Comm_size(comm, &job.size);
  return std::make_unique<network::Protocol>(std::make_unique<NativeWire>(comm), job);
}

}  // namespace tutti::mpi
