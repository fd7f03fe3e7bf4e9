// The choice of provider and interface, as pure functions of what each rank has.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::fabric {

struct Provider {
  std::string_view name;
  bool is_tcp;
};

/// The best first. Those that are missing here are slower than any host MPI.
inline constexpr std::array<Provider, 8> providers{{{"cxi", false},
                                                    {"efa", false},
                                                    {"opx", false},
                                                    {"psm3", false},
                                                    {"verbs;ofi_rxm", false},
                                                    {"tcp", true},
                                                    {"net", true},
                                                    {"tcp;ofi_rxm", true}}};

/// Whether a user who typed `wanted` means this provider: "verbs" stands for "verbs;ofi_rxm" too.
bool is_called(const Provider& provider, std::string_view wanted);

/// One way for this rank to open an endpoint.
struct Offer {
  Provider provider;
  std::string interface;      ///< libfabric's domain.
  std::string network;        ///< libfabric's fabric: for TCP, the subnet.
  std::uint64_t dialect = 0;  ///< Ranks can only talk if theirs are equal.
  int speed = 0;              ///< In Mbit/s; 0 if unknown.
  bool is_loopback = false;
  bool is_ipv6 = false;
};

struct Wishes {
  std::string provider;
  std::string interface;
  bool is_one_host = false;
};

/// An offer under a key that is equal on the ranks that may reach each other through it.
struct Route {
  std::uint64_t key = 0;
  std::size_t offer = 0;
};

/// The routes that meet the wishes, the best first. An offer has two: one to the ranks in its
/// subnet, and one to those whose interface has the same name, as routers may lie between.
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

/// Never 0, and the same on every host.
std::uint64_t key_of(std::string_view text);

}  // namespace tutti::fabric
