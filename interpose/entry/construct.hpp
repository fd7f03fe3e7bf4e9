#pragma once

#include "back_end.h"

namespace tutti::mpi {

/// Runs a constructor of communicators, and tells `communicator_made`. Returns its error code.
int construct(const tutti_construction* call);

}  // namespace tutti::mpi
