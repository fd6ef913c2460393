// The tiers of 32-bit Arm with NEON. CMake reads their names from the table below.
#pragma once

#include "cpu/feature_set.h"

namespace swath {

// In the order of `Isa`. The whole library is compiled for NEON, so there is nothing to detect.
inline constexpr TierDefinition kTiers[] = {
    {"portable", "", {}},
    {"neon", "", {}},
};

enum class Isa : uint8_t { kPortable, kNeon };

}  // namespace swath
