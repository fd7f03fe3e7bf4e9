#pragma once

#include <vector>

#include "transport/fabric/choice.hpp"
#include "transport/fabric/library.hpp"

namespace tutti::fabric {

/// What libfabric can do for the protocol on this host.
struct Survey {
  std::vector<Offer> offers;
  std::vector<Library::Info> descriptions;  ///< One for each offer.
};

/// Asks for no hardware provider but the one that is `wanted`, if any.
Survey survey(const Library& library, std::string_view wanted);

/// The bytes of the description's IP address, without the port; empty for other networks.
std::string_view ip_address_of(const fi_info& description);

}  // namespace tutti::fabric
