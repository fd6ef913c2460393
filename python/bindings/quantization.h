// A quantization crosses into Python as (scale, zero_point).
#pragma once

#include <nanobind/stl/pair.h>

#include "casters.h"
#include "swath/quantization.h"

namespace swath::python {

using ScaleAndZeroPoint = std::pair<float, int32_t>;

inline Quantization quantization_of(const ScaleAndZeroPoint& pair) {
  return {pair.first, pair.second};
}

}  // namespace swath::python
