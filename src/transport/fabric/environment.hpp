// libfabric's variables. It reads them once, when it is first asked for anything.
#pragma once

#include "transport/fabric/choice.hpp"
#include "transport/fabric/library.hpp"

namespace tutti::fabric {

/// Before we ask anything of the library, but after the native MPI has started: what suits us need
/// not suit that. If it had loaded the library, variables come too late.
void prepare_for_hardware(const Library& library, bool was_loaded);

/// Throws if the provider is not safe under the process's variables, and says which to change.
void require_environment_for(const Provider& provider);

}  // namespace tutti::fabric
