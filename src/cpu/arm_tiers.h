// The tiers of AArch64. CMake reads their names from the table below.
#pragma once

#include "cpu/feature_set.h"

namespace swath {
namespace arm {

// The words of `os::arm_capabilities`.
enum Word : uint8_t { kHwcap, kHwcap2 };

inline constexpr FeatureSet kCrc = feature(kHwcap, 7);
inline constexpr FeatureSet kAtomics = feature(kHwcap, 8);
inline constexpr FeatureSet kScalarFp16 = feature(kHwcap, 9);
inline constexpr FeatureSet kVectorFp16 = feature(kHwcap, 10);
inline constexpr FeatureSet kRdm = feature(kHwcap, 12);
inline constexpr FeatureSet kDotProduct = feature(kHwcap, 20);
inline constexpr FeatureSet kI8mm = feature(kHwcap2, 13);

// What a compiler may use in code that is built for Armv8.2.
inline constexpr FeatureSet kArmv82 = kCrc | kAtomics | kRdm;

// In the order of `Isa`. Highway also compiles for the cryptographic instructions, which some
// boards lack. Only their intrinsics produce them, and no kernel calls those.
inline constexpr TierDefinition kTiers[] = {
    {"neon", "", {}},
    {"neon_dot", "neon", kArmv82 | kDotProduct},
    {"neon_i8mm", "neon_dot", kI8mm},
    {"neon_fp16", "neon", kScalarFp16 | kVectorFp16},
};

}  // namespace arm

enum class Isa : uint8_t { kNeon, kNeonDot, kNeonI8mm, kNeonFp16 };
using arm::kTiers;

}  // namespace swath
