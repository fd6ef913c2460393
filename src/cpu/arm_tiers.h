// The tiers of AArch64. CMake reads their names from the table below.
#pragma once

#include "cpu/feature_set.h"

namespace swath {
namespace arm {

// The words of `os::arm_capabilities`, and one for what follows from the length of vectors.
enum Word : uint8_t { kHwcap, kHwcap2, kLengths };

inline constexpr FeatureSet kCrc = feature(kHwcap, 7);
inline constexpr FeatureSet kAtomics = feature(kHwcap, 8);
inline constexpr FeatureSet kScalarFp16 = feature(kHwcap, 9);
inline constexpr FeatureSet kVectorFp16 = feature(kHwcap, 10);
inline constexpr FeatureSet kRdm = feature(kHwcap, 12);
inline constexpr FeatureSet kDotProduct = feature(kHwcap, 20);
inline constexpr FeatureSet kSve = feature(kHwcap, 22);
inline constexpr FeatureSet kSveI8mm = feature(kHwcap2, 9);
inline constexpr FeatureSet kI8mm = feature(kHwcap2, 13);
inline constexpr FeatureSet kBf16 = feature(kHwcap2, 14);
inline constexpr FeatureSet kSme = feature(kHwcap2, 23);
// SME's outer products of int8, bfloat16 and float32.
inline constexpr FeatureSet kSmeProducts =
    feature(kHwcap2, 26) | feature(kHwcap2, 28) | feature(kHwcap2, 29);
// At NEON's width SVE multiplies no more in a cycle, and NEON's kernels need fewer loads.
inline constexpr FeatureSet kSveIsWiderThanNeon = feature(kLengths, 0);

// What a compiler may use in code that is built for Armv8.2.
inline constexpr FeatureSet kArmv82 = kCrc | kAtomics | kRdm;

// In the order of `Isa`. Highway also compiles for the cryptographic instructions, which some
// boards lack. Only their intrinsics produce them, and no kernel calls those.
inline constexpr TierDefinition kTiers[] = {
    {"portable", "", {}},
    {"neon", "", {}},
    {"neon_dot", "neon", kArmv82 | kDotProduct},
    {"neon_i8mm", "neon_dot", kI8mm},
    {"neon_fp16", "neon", kScalarFp16 | kVectorFp16},
    {"neon_bf16", "neon", kBf16},
    {"sve", "neon_fp16", kArmv82 | kSve | kSveIsWiderThanNeon},
    {"sve_i8mm", "sve", kI8mm | kSveI8mm},
    {"sme", "neon_bf16", kSme | kSmeProducts},
};

}  // namespace arm

enum class Isa : uint8_t {
  kPortable,
  kNeon,
  kNeonDot,
  kNeonI8mm,
  kNeonFp16,
  kNeonBf16,
  kSve,
  kSveI8mm,
  kSme
};
using arm::kTiers;

}  // namespace swath
