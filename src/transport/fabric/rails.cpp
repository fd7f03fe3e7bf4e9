#include "transport/fabric/rails.hpp"

#include "common/text.hpp"
#include "transport/fabric/environment.hpp"
#include "transport/fabric/machine.hpp"

namespace tutti::fabric {
namespace {

// For libfabric's own use, and to leave the program and the host MPI some.
constexpr std::size_t spare_descriptors = 32;

}  // namespace

Menu Rails::explore() {
  reserve_descriptors(spare_descriptors);
  const bool was_loaded = Library::is_loaded();
  library_ = Library::load();
  if (is_hardware(options_.provider)) {
    prepare_for_hardware(library_, was_loaded);
  }
  survey_ = survey(library_, options_.provider);
  const Wishes wishes{options_.provider, options_.interface, options_.is_one_host,
                      options_.place_in_numa_node};
  Menu menu;
  for (const Route& route : routes_for(survey_.offers, wishes)) {
    if (const std::size_t place = slots_.size(); place < menu.items.size()) {
      slots_.push_back({.route = route});
      menu.items[place] = {.key = route.key,
                           .interface = hash_of_text(offer_of(slots_.back()).interface)};
    }
  }
  return menu;
}

Rail& Rails::open(std::uint64_t key) {
  Slot& slot = *std::ranges::find(slots_, key, [](const Slot& any) { return any.route.key; });
  if (!slot.rail) {
    // Connections are made on first use, when it is too late to fall back.
    if (offer_of(slot).provider.is_tcp()) {
      reserve_descriptors(static_cast<std::size_t>(options_.job_size) + spare_descriptors);
    }
    slot.rail = std::make_unique<Rail>(library_, offer_of(slot),
                                       *survey_.descriptions[slot.route.offer], options_);
  }
  return *slot.rail;
}

void Rails::drain() {
  for (const Slot& slot : slots_) {
    if (slot.rail) {
      slot.rail->drain();
    }
  }
}

}  // namespace tutti::fabric
