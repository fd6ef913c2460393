// The floating-point mode of the system's math library, where that has one apart from the kernels'.
#pragma once

#include <cstdint>

namespace swath::os {

#if defined(__MINGW32__) && defined(__x86_64__)
// MinGW's `lrint`, `exp` and the rest run on the x87 unit, whose precision also depends on who
// started the thread. This rounds to nearest at full precision until the end of the scope.
class MathMode {
 public:
  MathMode() {
    asm volatile("fnstcw %0" : "=m"(saved_));
    if (saved_ != kStandard) write(kStandard);
  }
  ~MathMode() {
    if (saved_ != kStandard) write(saved_);
  }
  MathMode(const MathMode&) = delete;
  MathMode& operator=(const MathMode&) = delete;

 private:
  static constexpr uint16_t kStandard = 0x037f;
  // An exception that was flagged while it was masked would otherwise trap once it is not.
  static void write(uint16_t word) { asm volatile("fnclex\n\tfldcw %0" : : "m"(word) : "memory"); }

  uint16_t saved_;
};
#else
struct MathMode {};
#endif

}  // namespace swath::os
