#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <optional>

#include "transport/fabric/rail.hpp"
#include "transport/fabric/survey.hpp"

namespace tutti::fabric {

/// This process's routes, each opened when a group first tries it. A route's key names the same
/// rail on all ranks, so a pair's messages meet whichever groups they belong to.
/// Any thread may call, and no call waits for another rank.
class Rails {
 public:
  explicit Rails(FabricOptions options) : options_(std::move(options)) {}

  /// The routes that are still worth trying. The first call loads libfabric; if that fails or
  /// gives no route, every call throws the reason.
  Menu menu();
  /// Needs a key that was on a menu.
  Rail& open(std::uint64_t key);
  /// Takes the route, and all that share its interface, off later menus.
  void give_up(std::uint64_t key);

  /// Empty if this host has none. It does not load libfabric.
  [[nodiscard]] std::string fast_nic();

  /// The best route on which all members are confirmed; 0 if there is none.
  [[nodiscard]] std::uint64_t confirmed_for(std::span<const int> members);

  void drain();
  void close();

 private:
  struct Slot {
    Route route;
    std::unique_ptr<Rail> rail;
    bool is_given_up = false;
  };

  void explore();
  Slot& slot_of(std::uint64_t key);
  const Offer& offer_of(const Slot& slot) const { return survey_.offers[slot.route.offer]; }

  FabricOptions options_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::optional<std::string> fast_nic_;
  Library library_{};
  Survey survey_;
  std::vector<Slot> slots_;
};

}  // namespace tutti::fabric
