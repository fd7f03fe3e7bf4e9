// libfabric's variables. They are set once, by `prepare_fabric_environment`, and only checked
// later.
#pragma once

#include "transport/fabric/choice.hpp"

namespace tutti::fabric {

/// Throws if the provider is not safe under the process's variables, and says which to change.
void require_environment_for(const Provider& provider);

}  // namespace tutti::fabric
