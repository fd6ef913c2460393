#pragma once

#include "swath/context.h"

namespace swath {

// A new context from `SWATH_THREADS` and `SWATH_ISA` as they are now. Empty counts as unset.
Context context_from_environment();

}  // namespace swath
