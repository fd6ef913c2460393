#pragma once

#include "reference/array.h"
#include "swath/activation.h"

namespace swath::reference {

double activate_one(double x, const Activation& activation);

// `x` carries the error of whatever computed it, which the function passes on.
Expected activate(const Expected& x, const Activation& activation);

}  // namespace swath::reference
