#pragma once

#include <bit>
#include <cassert>
#include <vector>

#include "runtime/prepare/prepared.hpp"

namespace tutti {

/// The calls that a team has prepared lately. Ranks differ in what they find here, so a miss may
/// cost time but must change nothing else.
class PreparedCalls {
 public:
  using Entry = std::shared_ptr<const Prepared>;

  /// `capacity` is a power of two, and at least 2.
  explicit PreparedCalls(std::size_t capacity) : entries_(capacity), mask_(capacity - 1) {
    assert(capacity >= 2 && std::has_single_bit(capacity));
  }

  /// The entry that has the signature, or else the one that it is to replace. Each signature has
  /// two places, so that two calls which alternate never push each other out.
  [[gnu::always_inline]] Entry& place_of(const Signature& signature, bool& is_found) {
    const std::size_t first = signature.hash() & mask_;
    const auto has_it = [&](const Entry& entry) { return entry && entry->signature == signature; };
    is_found = true;
    if (has_it(entries_[first])) [[likely]] {
      return entries_[first];
    }
    if (has_it(entries_[first ^ 1])) {
      return entries_[first ^ 1];
    }
    is_found = false;
    return entries_[entries_[first] ? first ^ (++misses_ & 1) : first];
  }

 private:
  std::vector<Entry> entries_;
  std::size_t mask_;
  std::size_t misses_ = 0;
};

}  // namespace tutti
