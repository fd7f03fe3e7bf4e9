#include "transport/fabric/survey.hpp"

#include <fmt/format.h>
#include <netinet/in.h>

#include <bit>
#include <cstring>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "transport/fabric/close_on_exec.hpp"
#include "transport/fabric/endpoint.hpp"
#include "transport/fabric/machine.hpp"

namespace tutti::fabric {
namespace {

Library::Info hints_for(const Library& library, const Provider& provider) {
  Library::Info hints = library.copy(nullptr);
  hints->caps = FI_TAGGED | FI_SEND | FI_RECV;
  // TCP reaches both anyway, and would leave out the loopback if asked for remote peers.
  hints->caps |= provider.is_tcp() ? 0 : FI_LOCAL_COMM | FI_REMOTE_COMM;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  // We register nothing, so any rules for regions will do. Without FI_MR_LOCAL, the providers that
  // need buffers registered do it themselves, and notice when pages are freed.
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  hints->fabric_attr->prov_name = strndup(provider.name.data(), provider.name.size());
  return hints;
}

bool suits_protocol(const fi_info& info, const Provider& provider) {
  return provider.name == info.fabric_attr->prov_name &&
         std::bit_width(info.ep_attr->mem_tag_format) >= Endpoint::tag_bits &&
         info.ep_attr->max_msg_size >= 2 * fabric_eager_bytes &&
         info.rx_attr->size >= Endpoint::least_receives;
}

/// Such an IPv6 address means nothing without the sender's own name for the link.
bool is_link_local(std::string_view ip) {
  return ip.size() == sizeof(in6_addr) && ip.starts_with("\xfe\x80");
}

int speed_of(const fi_info& info) {
  const int speed = interface_speed(info.domain_attr->name);
  return speed == 0 && info.nic != nullptr && info.nic->link_attr != nullptr
             ? static_cast<int>(info.nic->link_attr->speed / 1'000'000)
             : speed;
}

Offer offer_of(const fi_info& info, const Provider& provider, int numa_node) {
  const std::string interface = info.domain_attr->name;
  return {.provider = provider,
          .interface = interface,
          .network = info.fabric_attr->name,
          .dialect = hash_of_text(fmt::format("{} {} {} {}", info.ep_attr->protocol,
                                              info.ep_attr->protocol_version, info.addr_format,
                                              Endpoint::piece_bytes_of(info))),
          .speed = speed_of(info),
          .distance = nic_distance(interface, numa_node),
          .is_loopback = interface == "lo",
          .is_ipv6 = ip_address_of(info).size() == sizeof(in6_addr)};
}

template <typename Address>
std::string_view bytes_of(const Address& address) {
  return {reinterpret_cast<const char*>(&address), sizeof address};
}

}  // namespace

std::string_view ip_address_of(const fi_info& description) {
  if (description.src_addr != nullptr && description.addr_format == FI_SOCKADDR_IN) {
    return bytes_of(static_cast<const sockaddr_in*>(description.src_addr)->sin_addr);
  }
  if (description.src_addr != nullptr && description.addr_format == FI_SOCKADDR_IN6) {
    return bytes_of(static_cast<const sockaddr_in6*>(description.src_addr)->sin6_addr);
  }
  return {};
}

Survey survey(const Library& library, std::string_view wanted) {
  const auto version = std::min<std::uint32_t>(library.version(), FI_VERSION(1, 17));
  const int numa_node = own_numa_node();
  Survey found;
  for (const Provider& provider : providers) {
    fi_info* first = nullptr;
    if (!may_use(provider, wanted) ||
        library.getinfo(version, nullptr, nullptr, 0, hints_for(library, provider).get(), &first) !=
            0) {
      continue;
    }
    const Library::Info list(first, library.freeinfo);
    for (const fi_info* info = first; info != nullptr; info = info->next) {
      if (suits_protocol(*info, provider) && !is_link_local(ip_address_of(*info))) {
        found.offers.push_back(offer_of(*info, provider, numa_node));
        found.descriptions.push_back(library.copy(info));
      }
    }
  }
  make_descriptors_close_on_exec();  // The first question has loaded the providers' own files.
  return found;
}

}  // namespace tutti::fabric
