// The one hand-written path: a collective as a single exchange of flags through shared memory.
#pragma once

#include "execute/call.hpp"
#include "execute/channel.hpp"

namespace tutti {

/// Runs the catalogue's `short` entries. All ranks of the communicator are neighbours. Where they
/// share no size, it moves just the blocks of at most `short_block_bytes`.
using ShortExchange = void (*)(const Call& call, const Channel& channel);

ShortExchange find_short_exchange(Collective collective, int rank_count);

inline std::size_t short_block_bytes(Collective collective, int rank_count) {
  return sends_to_each(collective)
             ? static_cast<unsigned>(short_message_bytes) / static_cast<unsigned>(rank_count - 1)
             : short_message_bytes;
}

}  // namespace tutti
