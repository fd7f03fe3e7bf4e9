#include "transport/fabric/choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "common/text.hpp"

namespace tutti::fabric {
namespace {

template <typename Name>
std::string names_in(std::span<const Offer> offers, std::span<const std::size_t> indices,
                     Name name_of) {
  std::vector<std::string_view> names;
  for (const std::size_t index : indices) {
    if (const std::string_view name = name_of(offers[index]);
        std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string hardware_names() {
  std::vector<std::string_view> names;
  for (const Provider& provider : providers) {
    if (!provider.is_tcp()) {
      names.push_back(provider.name);
    }
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::vector<std::size_t> wished_for(std::span<const Offer> offers, const Wishes& wishes) {
  std::vector<std::size_t> kept(offers.size());
  std::iota(kept.begin(), kept.end(), 0);
  const auto keep = [&](auto is_wanted) {
    std::erase_if(kept, [&](std::size_t index) { return !is_wanted(offers[index]); });
    return !kept.empty();
  };
  if (!keep([&](const Offer& offer) { return may_use(offer.provider, wishes.provider); })) {
    throw std::runtime_error("libfabric has no provider that is fast and reliable enough");
  }
  const std::string provider_names =
      names_in(offers, kept, [](const Offer& offer) { return offer.provider.name; });
  if (!wishes.provider.empty() &&
      !keep([&](const Offer& offer) { return is_called(offer.provider, wishes.provider); })) {
    if (is_hardware(wishes.provider)) {
      throw InputError(fmt::format(
          "the provider \"{}\" is not in this libfabric, or finds no device that suits Tutti (see "
          "`fi_info`); these work here: {}",
          wishes.provider, provider_names));
    }
    throw InputError(
        fmt::format("TUTTI_PROVIDER: there is no provider \"{}\"; use one of: {}; or, where "
                    "libfabric has them and finds their hardware: {}",
                    wishes.provider, provider_names, hardware_names()));
  }
  const std::string interface_names =
      names_in(offers, kept, [](const Offer& offer) { return std::string_view(offer.interface); });
  if (wishes.interface.empty()) {
    if (!keep([&](const Offer& offer) { return wishes.is_one_host || !offer.is_loopback; })) {
      throw std::runtime_error("libfabric finds no interface but the loopback");
    }
  } else if (!keep([&](const Offer& offer) {
               return same_name(offer.interface, wishes.interface);
             })) {
    throw InputError(fmt::format("TUTTI_INTERFACE: there is no interface \"{}\"; use one of: {}",
                                 wishes.interface, interface_names));
  }
  return kept;
}

auto inferiority(const Offer& offer) {
  const auto place = std::ranges::find(providers, offer.provider.name, &Provider::name);
  return std::tuple(place - providers.begin(), !offer.is_loopback, -offer.speed, offer.distance,
                    offer.is_ipv6);
}

}  // namespace

bool is_called(const Provider& provider, std::string_view wanted) {
  return same_name(provider.name, wanted) ||
         same_name(provider.name.substr(0, provider.name.find(';')), wanted);
}

bool is_hardware(std::string_view wanted) {
  return std::ranges::any_of(providers, [=](const Provider& provider) {
    return !provider.is_tcp() && is_called(provider, wanted);
  });
}

bool may_use(const Provider& provider, std::string_view wanted) {
  return provider.is_tcp() || is_called(provider, wanted);
}

std::vector<Route> routes_for(std::span<const Offer> offers, const Wishes& wishes) {
  std::vector<std::size_t> order = wished_for(offers, wishes);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t index) { return inferiority(offers[index]); });
  for (auto first = order.begin(); first != order.end();) {
    const auto last = std::find_if(first, order.end(), [&](std::size_t index) {
      return inferiority(offers[index]) != inferiority(offers[*first]);
    });
    std::rotate(first, first + wishes.turn % (last - first), last);
    first = last;
  }
  std::vector<Route> routes;
  for (const std::size_t index : order) {
    const Offer& offer = offers[index];
    for (const std::string& place : {"in " + offer.network, "on " + offer.interface}) {
      const std::uint64_t key =
          hash_of_text(fmt::format("{} {} {}", offer.provider.name, offer.dialect, place));
      if (std::ranges::find(routes, key, &Route::key) == routes.end()) {
        routes.push_back({.key = key, .offer = index});
      }
    }
  }
  return routes;
}

std::vector<Menu::Item> common_items(std::span<const Menu> menus) {
  std::vector<Menu::Item> common;
  for (const Menu::Item& item : menus.front().items) {
    const auto has_it = [&item](const Menu& menu) {
      return std::ranges::find(menu.items, item.key, &Menu::Item::key) != menu.items.end();
    };
    if (item.key != 0 && std::ranges::all_of(menus, has_it)) {
      common.push_back(item);
    }
  }
  return common;
}

bool is_address_on_two_hosts(std::vector<Listener> listeners) {
  std::ranges::sort(listeners, {}, &Listener::address);
  return std::ranges::adjacent_find(listeners, [](const Listener& one, const Listener& other) {
           return one.address != 0 && one.address == other.address && one.host != other.host;
         }) != listeners.end();
}

}  // namespace tutti::fabric
