#include "transport/fabric/rails.hpp"

#include <stdexcept>

#include "transport/fabric/machine.hpp"

namespace tutti::fabric {
namespace {

// For libfabric's own use, and to leave the program and the host MPI some.
constexpr std::size_t spare_descriptors = 32;

}  // namespace

void Rails::explore() {
  reserve_descriptors(spare_descriptors);
  library_ = Library::load();
  survey_ = survey(library_, options_.provider);
  const Wishes wishes{options_.provider, options_.interface, options_.is_one_host};
  for (const Route& route : routes_for(survey_.offers, wishes)) {
    slots_.push_back({.route = route});
  }
}

Menu Rails::menu() {
  const std::lock_guard lock(mutex_);
  if (slots_.empty() && !failure_) {
    try {
      explore();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  Menu menu;
  std::size_t count = 0;
  for (const Slot& slot : slots_) {
    if (!slot.is_given_up && count < menu.items.size()) {
      menu.items[count++] = {.key = slot.route.key, .interface = key_of(offer_of(slot).interface)};
    }
  }
  return menu;
}

Rails::Slot& Rails::slot_of(std::uint64_t key) {
  return *std::ranges::find(slots_, key, [](const Slot& slot) { return slot.route.key; });
}

Rail& Rails::open(std::uint64_t key) {
  const std::lock_guard lock(mutex_);
  Slot& slot = slot_of(key);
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

void Rails::give_up(std::uint64_t key) {
  const std::lock_guard lock(mutex_);
  const std::string& interface = offer_of(slot_of(key)).interface;
  for (Slot& slot : slots_) {
    slot.is_given_up |= offer_of(slot).interface == interface;
  }
}

std::string Rails::fast_nic() {
  const std::lock_guard lock(mutex_);
  if (!fast_nic_) {
    fast_nic_ = fabric::fast_nic();
  }
  return *fast_nic_;
}

std::uint64_t Rails::confirmed_for(std::span<const int> members) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      slots_, [&](const Slot& slot) { return slot.rail && slot.rail->is_confirmed(members); });
  return found == slots_.end() ? 0 : found->route.key;
}

void Rails::drain() {
  const std::lock_guard lock(mutex_);
  for (const Slot& slot : slots_) {
    if (slot.rail) {
      slot.rail->drain();
    }
  }
}

void Rails::close() {
  const std::lock_guard lock(mutex_);
  slots_.clear();
  failure_ = std::make_exception_ptr(std::runtime_error("libfabric has been closed"));
}

}  // namespace tutti::fabric
