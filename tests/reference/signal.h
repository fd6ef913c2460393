#pragma once

#include "reference/array.h"
#include "swath/signal.h"

namespace swath::reference {

// The defining sum. The axis counts from the front, and the length must be given.
Expected fft(const Array& x, const FftOptions& options, double epsilon);

}  // namespace swath::reference
