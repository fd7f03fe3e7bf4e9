#include "runtime/watch/stacks.hpp"

#include <unwind.h>

namespace tutti {
namespace {

/// Recursion, and arrays of changing size on the stack, bring ever new depths.
constexpr std::size_t most_sightings = 8192;

std::size_t bucket_of(const void* caller, const void* depth) {
  const auto bits =
      reinterpret_cast<std::uintptr_t>(caller) + reinterpret_cast<std::uintptr_t>(depth);
  return bits * 0x9e3779b97f4a7c15 >> 54;
}

}  // namespace

struct Stacks::Unwinding {
  Stack stack;
  Sighting sighting;
  const void* const* inner_frame = nullptr;

  __attribute__((no_sanitize("address", "thread"))) bool add_frame(_Unwind_Context* context) {
    const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(context));
    const auto* const* frame = reinterpret_cast<const void* const*>(_Unwind_GetCFA(context));
    if (!stack.return_addresses.empty() && address != nullptr) {
      stack.return_addresses.push_back(address);
      // The function that returns there has saved the address in its frame: on x86, at the top.
      for (const void* const* place = frame - 1; place >= inner_frame; --place) {
        if (*place == address) {
          sighting.saved.push_back({place, address});
          break;
        }
      }
    } else if (address == sighting.caller) {
      stack.return_addresses.push_back(address);
    }
    inner_frame = frame;
    return stack.return_addresses.size() < most_frames;
  }
};

__attribute__((no_sanitize("address", "thread"))) bool Stacks::Sighting::is_on_stack() const {
  // NOLINTNEXTLINE(readability-use-anyofallof): a sanitizer would watch the library's loop.
  for (const SavedAddress& address : saved) {
    if (*address.place != address.value) {
      return false;
    }
  }
  return true;
}

std::size_t Stacks::number_of_current(const char* symbol, const void* caller) {
  // The places are absolute, so they are sure to lie on this stack only at the very same depth.
  const void* depth = __builtin_frame_address(0);
  for (const Sighting* seen = buckets_[bucket_of(caller, depth)]; seen != nullptr;
       seen = seen->next) {
    if (seen->caller == caller && seen->depth == depth && seen->symbol == symbol &&
        seen->is_on_stack()) {
      return seen->number;
    }
  }
  return unwind(symbol, caller, depth).number;
}

[[gnu::noinline]] const Stacks::Sighting& Stacks::unwind(const char* symbol, const void* caller,
                                                         const void* depth) {
  Unwinding unwinding{{symbol}, {.symbol = symbol, .caller = caller, .depth = depth}};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* state) {
        return static_cast<Unwinding*>(state)->add_frame(context) ? _URC_NO_REASON
                                                                  : _URC_END_OF_STACK;
      },
      &unwinding);
  Stack& stack = unwinding.stack;
  if (stack.return_addresses.empty() ||
      (numbers_.size() >= most_whole_stacks && !numbers_.contains(stack))) {
    stack.return_addresses = {caller};
  }
  const auto [known, is_new] = numbers_.try_emplace(stack, numbers_.size());
  if (is_new) {
    by_number_.push_back(&known->first);
  }
  if (sightings_.size() == most_sightings) {
    sightings_.clear();
    buckets_ = {};
  }
  const Sighting*& bucket = buckets_[bucket_of(caller, depth)];
  unwinding.sighting.number = known->second;
  unwinding.sighting.next = bucket;
  return *(bucket = &sightings_.emplace_back(std::move(unwinding.sighting)));
}

}  // namespace tutti
