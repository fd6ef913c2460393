// Under OMP_PROC_BIND and its kin, an OpenMP runtime pins the main thread to one "place", usually a
// core, often as soon as it is loaded. The system then cannot tell that from `taskset`, and only
// the runtime still knows which cores the process was given.
#pragma once

#include "os/threads.h"

namespace swath::os {

// If `cores` is a place of a loaded OpenMP runtime, the cores that it started with. Otherwise
// `cores`.
Cores before_openmp_pinned(const Cores& cores);

}  // namespace swath::os
