#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

namespace tutti {

/// Numbers the chains of callers through which a program makes its MPI calls.
///
/// Unwinding a stack takes microseconds. So it remembers where on the stack each return address
/// lay, and a later call at the same depth only checks that they are all there again.
class Stacks {
 public:
  static constexpr std::size_t most_frames = 8;
  /// Further ones are cut to their first frame.
  static constexpr std::size_t most_whole_stacks = 1000;

  struct Stack {
    const char* symbol;
    std::vector<const void*> return_addresses;  ///< The innermost first.

    // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
    friend auto operator<=>(const Stack&, const Stack&) = default;
  };

  /// From within the call of `symbol` that returns to `caller`. Numbers count up from 0. For one
  /// thread at a time.
  std::size_t number_of_current(const char* symbol, const void* caller);
  [[nodiscard]] const Stack& at(std::size_t number) const { return *by_number_[number]; }

 private:
  struct SavedAddress {
    const void* const* place;
    const void* value;
  };
  struct Sighting {
    const Sighting* next = nullptr;
    const char* symbol = nullptr;
    const void* caller = nullptr;
    const void* depth = nullptr;
    std::size_t number = 0;
    std::vector<SavedAddress> saved;  ///< Of the frames beyond the caller's.

    [[nodiscard]] bool is_on_stack() const;
  };
  struct Unwinding;

  const Sighting& unwind(const char* symbol, const void* caller, const void* depth);

  std::array<const Sighting*, 1024> buckets_{};
  std::deque<Sighting> sightings_;
  std::map<Stack, std::size_t> numbers_;
  std::vector<const Stack*> by_number_;
};

}  // namespace tutti
