// What the floating-point mode does on this thread.
#pragma once

#include <limits>

namespace swath::test {

// Other architectures keep denormals even where a kernel asks for them to be flushed.
#if defined(__x86_64__) || defined(__aarch64__) || defined(SWATH_ARM32)
inline constexpr bool kCanFlushDenormals = true;
#else
inline constexpr bool kCanFlushDenormals = false;
#endif

// Armv7's NEON flushes them in every mode. Its tests assume that `neon` is the only tier.
#if defined(SWATH_ARM32)
inline constexpr bool kVectorsFlushDenormals = true;
#else
inline constexpr bool kVectorsFlushDenormals = false;
#endif

inline bool rounds_upward() {
  const volatile float tiny = 1e-30F;
  const volatile float sum = 1 + tiny;
  return sum > 1;
}

inline bool flushes_denormals() {
  const volatile float least = std::numeric_limits<float>::min();
  const volatile float half = least / 2;
  return half == 0;
}

}  // namespace swath::test
