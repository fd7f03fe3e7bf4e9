// A hardware provider keeps buffers registered, so a "monitor" must tell it when their pages are
// freed. libfabric's default one patches the C library's memory calls. Open MPI and UCX patch those
// too, and whoever is overwritten goes on to send from stale pages. So we never let it start.
#pragma once

#include <cstdint>
#include <string_view>

#include "transport/fabric/library.hpp"

namespace tutti::fabric {

/// The name of a monitor that rests on the kernel, and that this user can start with this version
/// of libfabric. Empty if there is none.
std::string_view kernel_monitor(std::uint32_t version);

/// Has providers keep no buffer registered, which needs no monitor. Where the native MPI already
/// has one running, it stays. Throws if libfabric cannot be told.
void forgo_registration_cache(const Library& library);

}  // namespace tutti::fabric
