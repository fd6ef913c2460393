// Which tiers this build has kernels for: CMake's SWATH_TIERS.
#pragma once

#include <string_view>

#include "cpu/features.h"

namespace swath {

constexpr bool is_built(Isa isa) {
  constexpr std::string_view kBuilt[] = {SWATH_BUILT_TIERS};
  for (const std::string_view name : kBuilt) {
    if (name == names_of(isa).values[static_cast<size_t>(isa)]) return true;
  }
  return false;
}

}  // namespace swath
