#pragma once

#include "back_end.h"

namespace tutti::mpi {

/// The back end's `tutti_watcher`.
int watch(const tutti_watched_call* call);

}  // namespace tutti::mpi
