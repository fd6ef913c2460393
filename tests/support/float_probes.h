// What the floating-point mode does on this thread.
#pragma once

#include <limits>

namespace swath::test {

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
