// What travels beside a message's bytes. It fits the wire's tag and header, so that no message
// needs a copy or a second buffer, and a control message has no bytes at all.
//
//   tag:     lane (2)  source (22)  label (24)
//   header:  kind (3)  is_deferred (1)  credits (12)  sequence (16)
#pragma once

#include <cstdint>

namespace tutti::fabric {

/// Which receives a message can match: one of the two pools, or the one that was posted for it.
enum class Lane : std::uint8_t { small, large, direct };

enum class Kind : std::uint8_t {
  eager,        ///< A short message with its bytes, paid for in credits.
  request,      ///< A short message whose sender had no credits, and waits for a grant.
  short_grant,  ///< Answers the oldest request with this tag.
  long_grant,   ///< Invites the oldest long message with this tag, be it started or not.
  coming,       ///< Follows a deferred grant: the bytes are right behind.
  credit,       ///< Only returns credits.
  greeting,     ///< Only shows that the network works.
};

inline constexpr int label_bits = 24;
inline constexpr int source_bits = 22;
inline constexpr std::uint32_t label_mask = (1U << label_bits) - 1;
inline constexpr std::uint64_t all_but_lane = (std::uint64_t{1} << (label_bits + source_bits)) - 1;
inline constexpr std::uint32_t most_credits = 4095;

constexpr std::uint64_t wire_tag(Lane lane, int source, std::uint32_t label) {
  return static_cast<std::uint64_t>(lane) << (label_bits + source_bits) |
         static_cast<std::uint64_t>(source) << label_bits | (label & label_mask);
}

constexpr int source_of(std::uint64_t tag) {
  return static_cast<int>((tag & all_but_lane) >> label_bits);
}

struct Envelope {
  Kind kind = Kind::eager;
  std::uint32_t label = 0;   ///< The transfer's tag; of `coming`, the grant's number.
  bool is_deferred = false;  ///< Of a grant: no receive is posted yet, so announce the bytes.
  std::uint32_t credits = 0;
  std::uint16_t sequence = 0;

  /// Nothing may wait behind the other kinds: their sender can leave before they are out.
  [[nodiscard]] constexpr bool is_ordered() const { return kind < Kind::credit; }

  [[nodiscard]] constexpr std::uint32_t header() const {
    return static_cast<std::uint32_t>(kind) << 29 | static_cast<std::uint32_t>(is_deferred) << 28 |
           credits << 16 | sequence;
  }

  static constexpr Envelope from(std::uint64_t tag, std::uint32_t header) {
    return {.kind = static_cast<Kind>(header >> 29),
            .label = static_cast<std::uint32_t>(tag & label_mask),
            .is_deferred = (header >> 28 & 1) != 0,
            .credits = header >> 16 & most_credits,
            .sequence = static_cast<std::uint16_t>(header)};
  }
};

}  // namespace tutti::fabric
