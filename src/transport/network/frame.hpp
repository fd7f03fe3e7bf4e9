#pragma once

#include <cstdint>

#include "transport/transport.hpp"

namespace tutti::network {

enum class Kind : std::uint8_t {
  eager,       ///< The message's bytes follow the frame. It costs credits.
  offer,       ///< They wait in the wire's own rendezvous. It costs credits.
  request,     ///< They wait in their sender for grants.
  grant,       ///< Answers a request: a receive is posted for its next bytes.
  last_grant,  ///< The same, and the receiver wants no more than these.
  credit,      ///< Only returns credits.
  greeting,    ///< Only shows that the network works.
};

/// The start of everything that goes to a standing receive. It has no padding.
struct Frame {
  std::uint64_t job_key = 0;
  Header header;                 ///< A grant has only `tag`, which is the label of its receive.
  std::uint64_t bytes : 40 = 0;  ///< Of the message as the sender has it, or those granted.
  std::uint64_t encoded_bytes : 24 = 0;  ///< Of the message without its zeros; 0 if it has them.
  std::int32_t source = 0;
  std::uint32_t sequence = 0;
  std::uint32_t send_number = 0;  ///< Names an offer or a request among its sender's open ones.
  std::uint32_t credits : 24 = 0;
  Kind kind : 8 = Kind::eager;

  void set_bytes(std::size_t plain, std::size_t encoded = 0) {
    bytes = plain & ((std::uint64_t{1} << 40) - 1);
    encoded_bytes = encoded & ((1U << 24) - 1);
  }
  /// Those that cross the network.
  [[nodiscard]] std::size_t carried_bytes() const {
    return encoded_bytes != 0 ? std::size_t{encoded_bytes} : std::size_t{bytes};
  }
  /// Nothing may wait behind the other kinds: their sender can leave before they are out.
  [[nodiscard]] constexpr bool is_ordered() const { return kind < Kind::credit; }
};

static_assert(sizeof(Frame) == 56);

}  // namespace tutti::network
