// Which element types this build has kernels for: all but CMake's SWATH_WITHOUT_TYPES.
#pragma once

#include <string_view>

#include "swath/tensor.h"

namespace swath {

constexpr bool is_left_out([[maybe_unused]] DType dtype) {
#ifdef SWATH_WITHOUT_TYPES
  constexpr std::string_view kLeftOut[] = {SWATH_WITHOUT_TYPES};
  for (const std::string_view name : kLeftOut) {
    if (name == names_of(dtype).values[static_cast<size_t>(dtype)]) return true;
  }
#endif
  return false;
}

// Refuses a type that is left out, by name. `require_dtype` does this too.
void require_built(std::string_view op, std::string_view argument, DType dtype);

}  // namespace swath
