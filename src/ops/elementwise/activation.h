#pragma once

#include "swath/activation.h"

namespace swath::ops {

// Float64 has no vector kernel.
double activate_double(double x, const Activation& activation);

}  // namespace swath::ops
