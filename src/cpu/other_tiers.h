// The one tier of any other architecture. CMake reads its name from the table below.
#pragma once

#include "cpu/feature_set.h"

namespace swath {

inline constexpr TierDefinition kTiers[] = {{"portable", "", {}}};

enum class Isa : uint8_t { kPortable };

}  // namespace swath
