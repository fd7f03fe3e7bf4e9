#pragma once

#include <rdma/fi_endpoint.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "transport/fabric/choice.hpp"
#include "transport/fabric/library.hpp"
#include "transport/fabric/ticker.hpp"
#include "transport/network/wire.hpp"

namespace tutti::fabric {

/// A reliable, unconnected libfabric endpoint.
class Endpoint final : public network::Wire {
 public:
  using Name = std::array<char, 128>;

  static constexpr int tag_bits = network::Tag::label_bits + 2;
  /// A hardware provider copies a message that it sends ahead at both ends, as we do at one. So all
  /// but those of one packet wait for their receive, and cross from buffer to buffer.
  static constexpr std::size_t hardware_eager_bytes = 8 << 10;

  /// The longest message that we send over such an endpoint.
  static std::size_t piece_bytes_of(const fi_info& description) {
    return std::min<std::size_t>(description.ep_attr->max_msg_size, 256 << 20);
  }

  /// Throws if a step fails. `job_key` keeps jobs apart on the fabrics that have keys.
  Endpoint(const Library& library, const fi_info& description, const Provider& provider,
           std::uint64_t job_key);

  [[nodiscard]] Name name();
  /// Does nothing if the rank is known already.
  void insert(int rank, const Name& name);

  [[nodiscard]] Limits limits() const override;
  [[nodiscard]] bool send(int peer, network::Tag tag, std::span<const std::byte> head,
                          std::span<const std::byte> body, network::Context& context) override;
  [[nodiscard]] bool receive(int peer, network::Tag tag, std::span<std::byte> buffer,
                             network::Context& context) override;
  std::span<const Completion> poll() override;

 private:
  struct Close {
    /// Once only, whatever comes of it: a second try is a double free in libfabric 1.17.
    void operator()(auto* object) const { fi_close(&object->fid); }
  };
  template <typename Object>
  using Owned = std::unique_ptr<Object, Close>;

  template <typename Object, typename Open>
  void open(Owned<Object>& object, const char* call, Open open_into);
  void open_endpoint();
  [[nodiscard]] std::unique_lock<std::mutex> pause_ticker();
  void check(ssize_t result, const char* call) const;
  [[nodiscard]] bool is_taken(ssize_t result, const char* call) const;
  std::span<const Completion> read_error();

  Library library_;
  Library::Info info_;
  bool is_tcp_;
  // They close from the last to the first.
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_cq> queue_;
  Owned<fid_av> addresses_;
  Owned<fid_ep> endpoint_;
  std::unordered_map<int, fi_addr_t> peers_;
  std::array<Completion, 32> completions_;
  std::string error_;
  std::optional<Ticker> ticker_;  ///< The last, so that it stops first.
};

}  // namespace tutti::fabric
