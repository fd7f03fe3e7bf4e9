#include "transport/fabric/endpoint.hpp"

#include <fmt/format.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "transport/fabric/environment.hpp"

#include "common/limits.hpp"

namespace tutti::fabric {
namespace {

using network::Context;
using network::Tag;

static_assert(sizeof(Context) >= sizeof(fi_context2));

std::uint64_t bits_of(Tag tag) {
  return static_cast<std::uint64_t>(tag.lane) << Tag::label_bits | tag.label;
}

/// A held send goes on this much later. A tick that finds nothing to do takes microseconds.
constexpr std::chrono::milliseconds tick_interval{5};

/// cxi and opx find their keys in variables, and the other providers have none.
void set_job_key(fi_info& info, const Provider& provider, std::uint64_t job_key) {
  if (provider.name == "psm3" && std::getenv("FI_PSM3_UUID") == nullptr) {
    const std::array<std::uint64_t, 2> key{job_key, ~job_key};
    void* copy = std::malloc(sizeof key);  // For fi_freeinfo to free.
    if (copy == nullptr) {
      throw std::bad_alloc();
    }
    std::free(info.ep_attr->auth_key);
    info.ep_attr->auth_key = static_cast<std::uint8_t*>(std::memcpy(copy, key.data(), sizeof key));
    info.ep_attr->auth_key_size = sizeof key;
  }
}

}  // namespace

template <typename Object, typename Open>
void Endpoint::open(Owned<Object>& object, const char* call, Open open_into) {
  Object* opened = nullptr;
  check(open_into(&opened), call);
  object.reset(opened);
}

Endpoint::Endpoint(const Library& library, const fi_info& description, const Provider& provider,
                   std::uint64_t job_key)
    : library_(library), info_(library.copy(&description)), is_tcp_(provider.is_tcp()) {
  require_environment_for(provider);
  if (!provider.is_tcp()) {
    info_->tx_attr->op_flags |= FI_TRANSMIT_COMPLETE;
  }
  set_job_key(*info_, provider, job_key);
  fi_cq_attr queue_attributes{
      .size = most_operations, .format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_NONE};
  fi_av_attr address_attributes{.type = info_->domain_attr->av_type};
  open(fabric_, "fi_fabric",
       [&](fid_fabric** out) { return library_.fabric(info_->fabric_attr, out, nullptr); });
  open(domain_, "fi_domain",
       [&](fid_domain** out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
  open(queue_, "fi_cq_open",
       [&](fid_cq** out) { return fi_cq_open(domain_.get(), &queue_attributes, out, nullptr); });
  open(addresses_, "fi_av_open",
       [&](fid_av** out) { return fi_av_open(domain_.get(), &address_attributes, out, nullptr); });
  open_endpoint();
  if (provider.delivery == Delivery::thread) {
    // A read of no entries moves the provider, and leaves its completions to the next poll.
    ticker_.emplace(tick_interval, [this] { fi_cq_read(queue_.get(), nullptr, 0); });
  }
}

std::unique_lock<std::mutex> Endpoint::pause_ticker() {
  return ticker_ ? ticker_->pause() : std::unique_lock<std::mutex>();
}

/// An endpoint that fails half-way is leaked: closing it crashes libfabric 1.17.
void Endpoint::open_endpoint() {
  fid_ep* endpoint = nullptr;
  check(fi_endpoint(domain_.get(), info_.get(), &endpoint, nullptr), "fi_endpoint");
  check(fi_ep_bind(endpoint, &addresses_->fid, 0), "fi_ep_bind");
  check(fi_ep_bind(endpoint, &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  check(fi_enable(endpoint), "fi_enable");
  endpoint_.reset(endpoint);
}

void Endpoint::check(ssize_t result, const char* call) const {
  if (result < 0) {
    throw std::runtime_error(fmt::format("libfabric's {} failed for {} on {}: {}", call,
                                         info_->fabric_attr->prov_name, info_->domain_attr->name,
                                         library_.strerror(static_cast<int>(-result))));
  }
}

bool Endpoint::is_taken(ssize_t result, const char* call) const {
  if (result == -FI_EAGAIN) {
    return false;
  }
  check(result, call);
  return true;
}

Endpoint::Name Endpoint::name() {
  const auto paused = pause_ticker();
  Name name{};
  std::size_t bytes = name.size();
  check(fi_getname(&endpoint_->fid, name.data(), &bytes), "fi_getname");
  return name;
}

void Endpoint::insert(int rank, const Name& name) {
  if (!peers_.contains(rank)) {
    const auto paused = pause_ticker();
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(addresses_.get(), name.data(), 1, &address, 0, nullptr);
    check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
    peers_.emplace(rank, address);
  }
}

Endpoint::Limits Endpoint::limits() const {
  return {.eager_bytes = is_tcp_ ? fabric_eager_bytes : hardware_eager_bytes,
          .piece_bytes = piece_bytes_of(*info_),
          .small_buffers = 32,
          .large_buffers = is_tcp_ ? 8U : 32U,
          .most_receives = info_->rx_attr->size,
          // opx has no call that gathers, whatever it says here.
          .can_gather = is_tcp_ && info_->tx_attr->iov_limit >= 2};
}

bool Endpoint::send(int peer, Tag tag, std::span<const std::byte> head,
                    std::span<const std::byte> body, Context& context) {
  const auto paused = pause_ticker();
  if (body.empty()) {
    return is_taken(fi_tsend(endpoint_.get(), head.data(), head.size(), nullptr, peers_.at(peer),
                             bits_of(tag), &context),
                    "fi_tsend");
  }
  const std::array<iovec, 2> parts{{{const_cast<std::byte*>(head.data()), head.size()},
                                    {const_cast<std::byte*>(body.data()), body.size()}}};
  return is_taken(fi_tsendv(endpoint_.get(), parts.data(), nullptr, parts.size(), peers_.at(peer),
                            bits_of(tag), &context),
                  "fi_tsendv");
}

/// A label names one receive among all peers', so the source need not be matched.
bool Endpoint::receive(int /*peer*/, Tag tag, std::span<std::byte> buffer, Context& context) {
  const auto paused = pause_ticker();
  return is_taken(fi_trecv(endpoint_.get(), buffer.data(), buffer.size(), nullptr, FI_ADDR_UNSPEC,
                           bits_of(tag), 0, &context),
                  "fi_trecv");
}

std::span<const Endpoint::Completion> Endpoint::poll() {
  std::array<fi_cq_tagged_entry, std::tuple_size_v<decltype(completions_)>> entries;
  const auto paused = pause_ticker();
  const ssize_t result = fi_cq_read(queue_.get(), entries.data(), entries.size());
  if (result == -FI_EAVAIL) {
    return read_error();
  }
  const std::size_t count = is_taken(result, "fi_cq_read") ? static_cast<std::size_t>(result) : 0;
  for (std::size_t index = 0; index < count; ++index) {
    const fi_cq_tagged_entry& entry = entries[index];
    completions_[index] = {.context = static_cast<Context*>(entry.op_context), .bytes = entry.len};
  }
  return {completions_.data(), count};
}

std::span<const Endpoint::Completion> Endpoint::read_error() {
  // Later versions of libfabric have a longer entry.
  struct {
    fi_cq_err_entry entry;
    std::array<std::uint64_t, 8> growth;
  } error{};
  if (!is_taken(fi_cq_readerr(queue_.get(), &error.entry, 0), "fi_cq_readerr")) {
    return {};
  }
  if (error.entry.op_context == nullptr) {
    check(-std::max(error.entry.err, 1), "fi_cq_read");
  }
  error_ = library_.strerror(error.entry.err);
  // No rank of the job sends more than a receive holds.
  const bool is_from_stranger = error.entry.err == FI_ETRUNC;
  completions_[0] = {.context = static_cast<Context*>(error.entry.op_context),
                     .error = is_from_stranger ? nullptr : error_.c_str()};
  return {completions_.data(), 1};
}

}  // namespace tutti::fabric
