#pragma once

#include <memory>

#include "transport/fabric/rail.hpp"
#include "transport/fabric/survey.hpp"

namespace tutti::fabric {

/// This process's routes, each opened when the job tries it. A route's key names the same rail on
/// all ranks. No call waits for another rank.
class Rails {
 public:
  explicit Rails(FabricOptions options) : options_(std::move(options)) {}

  /// Loads libfabric and lists the routes, once. Throws if that fails or gives no route.
  Menu explore();
  /// Needs a key that was on the menu.
  Rail& open(std::uint64_t key);

  void drain();
  void close() { slots_.clear(); }

 private:
  struct Slot {
    Route route;
    std::unique_ptr<Rail> rail;
  };

  [[nodiscard]] const Offer& offer_of(const Slot& slot) const {
    return survey_.offers[slot.route.offer];
  }

  FabricOptions options_;
  Library library_{};
  Survey survey_;
  std::vector<Slot> slots_;
};

}  // namespace tutti::fabric
