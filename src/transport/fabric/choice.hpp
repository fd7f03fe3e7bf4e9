// The choice of provider and interface, as pure functions of what each rank has.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::fabric {

/// What sees to it that a finished send arrives, if its sender makes no further call.
enum class Delivery : std::uint8_t {
  kernel,    ///< The bytes are in a TCP socket.
  provider,  ///< It honours FI_TRANSMIT_COMPLETE.
  thread,    ///< It may not, so a thread of ours has to keep it moving.
};

struct Provider {
  std::string_view name;
  Delivery delivery;

  /// The others are made for hardware, though psm3 also runs without.
  [[nodiscard]] constexpr bool is_tcp() const { return delivery == Delivery::kernel; }
};

/// TCP's are in order, the best first. Those that are missing here are slower than any native MPI.
inline constexpr std::array<Provider, 8> providers{{{"tcp", Delivery::kernel},
                                                    {"net", Delivery::kernel},
                                                    {"tcp;ofi_rxm", Delivery::kernel},
                                                    {"cxi", Delivery::provider},
                                                    {"efa", Delivery::thread},
                                                    {"opx", Delivery::thread},
                                                    {"psm3", Delivery::thread},
                                                    {"verbs;ofi_rxm", Delivery::provider}}};

/// Whether a user who typed `wanted` means this provider: "verbs" stands for "verbs;ofi_rxm" too.
bool is_called(const Provider& provider, std::string_view wanted);

/// Whether the user means a provider that is made for hardware.
bool is_hardware(std::string_view wanted);

/// A provider that nobody has timed is no default: one for hardware has to be `wanted` by name.
bool may_use(const Provider& provider, std::string_view wanted);

/// One way for this rank to open an endpoint.
struct Offer {
  Provider provider;
  std::string interface;      ///< libfabric's domain.
  std::string network;        ///< libfabric's fabric: for TCP, the subnet.
  std::uint64_t dialect = 0;  ///< Ranks can only talk if theirs are equal.
  int speed = 0;              ///< In Mbit/s; 0 if unknown.
  int distance = 0;           ///< From this rank; see `nic_distance`.
  bool is_loopback = false;
  bool is_ipv6 = false;
};

struct Wishes {
  std::string provider;
  std::string interface;
  bool is_one_host = false;
  int turn = 0;  ///< Ranks that have the same NICs near them take those in turn.
};

/// An offer under a key that is equal on the ranks that may reach each other through it.
struct Route {
  std::uint64_t key = 0;
  std::size_t offer = 0;
};

/// The routes that meet the wishes, the best first. An offer has two: one to the ranks in its
/// subnet, and one to those whose interface has the same name, as routers may lie between. So in
/// a network that several of a host's NICs share, each rank gets its nearest.
/// If there is none, throws an error that lists what could be wished for.
std::vector<Route> routes_for(std::span<const Offer> offers, const Wishes& wishes);

/// What a rank tells the others of its routes.
struct Menu {
  struct Item {
    std::uint64_t key = 0;  ///< 0 ends the menu.
    std::uint64_t interface = 0;
  };
  std::array<Item, 24> items{};
};

/// The items that are on all menus, in the order of the first.
std::vector<Menu::Item> common_items(std::span<const Menu> menus);

/// Where a rank listens. `address` is 0 unless it is an IP address.
struct Listener {
  std::uint64_t host = 0;
  std::uint64_t address = 0;
};

/// An address that two hosts have, as with docker0, cannot lead from one to the other.
bool is_address_on_two_hosts(std::vector<Listener> listeners);

}  // namespace tutti::fabric
