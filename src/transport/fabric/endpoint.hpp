#pragma once

#include <rdma/fi_endpoint.h>

#include <array>
#include <memory>
#include <string>

#include "transport/fabric/choice.hpp"
#include "transport/fabric/library.hpp"
#include "transport/fabric/wire.hpp"

namespace tutti::fabric {

/// A reliable, unconnected libfabric endpoint.
class Endpoint final : public Wire {
 public:
  using Name = std::array<char, 128>;

  /// Throws if a step fails. `job_key` keeps jobs apart on the fabrics that have keys.
  Endpoint(const Library& library, const fi_info& description, const Provider& provider,
           std::uint64_t job_key);

  [[nodiscard]] Name name() const;
  Address insert(const Name& name);

  [[nodiscard]] std::size_t most_receives() const override { return info_->rx_attr->size; }
  [[nodiscard]] bool send(Address to, std::span<const std::byte> data, std::uint64_t tag,
                          std::uint32_t header, Context& context) override;
  [[nodiscard]] bool receive(std::span<std::byte> buffer, std::uint64_t tag,
                             std::uint64_t ignored_bits, Context& context) override;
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
  void check(ssize_t result, const char* call) const;
  [[nodiscard]] bool is_taken(ssize_t result, const char* call) const;
  std::span<const Completion> read_error();

  Library library_;
  Library::Info info_;
  // They close from the last to the first.
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_cq> queue_;
  Owned<fid_av> addresses_;
  Owned<fid_ep> endpoint_;
  std::array<Completion, 32> completions_;
  std::string error_;
};

}  // namespace tutti::fabric
