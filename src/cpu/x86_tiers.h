// The tiers of x86-64. CMake reads their names from the table below.
#pragma once

#include "cpu/feature_set.h"

namespace swath {
namespace x86 {

// CPUID's answers, by leaf and register, and XCR0, which says what the system saves for a thread.
enum Word : uint8_t { kLeaf1Ecx, kLeaf7Ebx, kLeaf7Ecx, kLeaf7Edx, kLeaf7Sub1Eax, kXcr0 };

inline constexpr FeatureSet kSse3 = feature(kLeaf1Ecx, 0);
inline constexpr FeatureSet kSsse3 = feature(kLeaf1Ecx, 9);
inline constexpr FeatureSet kFma = feature(kLeaf1Ecx, 12);
inline constexpr FeatureSet kSse41 = feature(kLeaf1Ecx, 19);
inline constexpr FeatureSet kSse42 = feature(kLeaf1Ecx, 20);
inline constexpr FeatureSet kPopcnt = feature(kLeaf1Ecx, 23);
inline constexpr FeatureSet kXcr0IsReadable = feature(kLeaf1Ecx, 27);
inline constexpr FeatureSet kAvx = feature(kLeaf1Ecx, 28);
inline constexpr FeatureSet kF16c = feature(kLeaf1Ecx, 29);
inline constexpr FeatureSet kBmi1 = feature(kLeaf7Ebx, 3);
inline constexpr FeatureSet kAvx2 = feature(kLeaf7Ebx, 5);
inline constexpr FeatureSet kBmi2 = feature(kLeaf7Ebx, 8);
inline constexpr FeatureSet kAvx512F = feature(kLeaf7Ebx, 16);
inline constexpr FeatureSet kAvx512Dq = feature(kLeaf7Ebx, 17);
inline constexpr FeatureSet kAvx512Cd = feature(kLeaf7Ebx, 28);
inline constexpr FeatureSet kAvx512Bw = feature(kLeaf7Ebx, 30);
inline constexpr FeatureSet kAvx512Vl = feature(kLeaf7Ebx, 31);
inline constexpr FeatureSet kAvx512Vbmi = feature(kLeaf7Ecx, 1);
inline constexpr FeatureSet kAvx512Vnni = feature(kLeaf7Ecx, 11);
inline constexpr FeatureSet kAmxBf16 = feature(kLeaf7Edx, 22);
inline constexpr FeatureSet kAmxTile = feature(kLeaf7Edx, 24);
inline constexpr FeatureSet kAmxInt8 = feature(kLeaf7Edx, 25);
inline constexpr FeatureSet kAvxVnni = feature(kLeaf7Sub1Eax, 4);
inline constexpr FeatureSet kAvx512Bf16 = feature(kLeaf7Sub1Eax, 5);
inline constexpr FeatureSet kSavesYmm = feature(kXcr0, 1) | feature(kXcr0, 2);
inline constexpr FeatureSet kSavesZmm = feature(kXcr0, 5) | feature(kXcr0, 6) | feature(kXcr0, 7);
inline constexpr FeatureSet kSavesTiles = feature(kXcr0, 17) | feature(kXcr0, 18);

// In the order of `Isa`.
inline constexpr TierDefinition kTiers[] = {
    {"portable", "", {}},
    {"sse4", "", kSse3 | kSsse3 | kSse41 | kSse42 | kPopcnt},
    {"avx2", "sse4", kAvx | kAvx2 | kFma | kF16c | kBmi1 | kBmi2 | kSavesYmm},
    {"avx_vnni", "avx2", kAvxVnni},
    {"avx512", "avx2", kAvx512F | kAvx512Cd | kAvx512Dq | kAvx512Bw | kAvx512Vl | kSavesZmm},
    {"avx512_vnni", "avx512", kAvx512Vnni},
    {"avx512_vbmi", "avx512", kAvx512Vbmi},
    {"avx512_bf16", "avx512", kAvx512Bf16},
    {"amx", "avx512_bf16", kAmxTile | kAmxInt8 | kAmxBf16 | kSavesTiles},
};

}  // namespace x86

enum class Isa : uint8_t {
  kPortable,
  kSse4,
  kAvx2,
  kAvxVnni,
  kAvx512,
  kAvx512Vnni,
  kAvx512Vbmi,
  kAvx512Bf16,
  kAmx
};
using x86::kTiers;

}  // namespace swath
