// The floating-point mode that kernels run in, whatever the caller's is.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__) && !defined(SWATH_ARM32)
#include <cfenv>
#endif

#include "os/math_mode.h"

namespace swath {

// Matrix kernels flush denormals, which can slow a multiplication a hundredfold.
enum class Denormals : bool { kKeep, kFlush };

// Rounds to nearest with no traps until the end of the scope, then puts the caller's mode back.
#if defined(__x86_64__) || defined(__aarch64__) || defined(SWATH_ARM32)
class FloatMode {
 public:
  explicit FloatMode(Denormals denormals) : saved_(read()) {
    const Register wanted = kStandard | (denormals == Denormals::kFlush ? kFlushBits : 0);
    changed_ = (saved_ & kControlBits) != wanted;
    if (changed_) write(wanted | (saved_ & ~kControlBits));
  }
  ~FloatMode() {
    if (changed_) write(saved_);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
#if defined(__x86_64__)
  using Register = uint32_t;  // MXCSR
  static constexpr Register kControlBits = 0xffc0;
  static constexpr Register kStandard = 0x1f80;
  static constexpr Register kFlushBits = 0x8040;
  static Register read() { return _mm_getcsr(); }
  static void write(Register value) { _mm_setcsr(value); }
#elif defined(SWATH_ARM32)
  using Register = uint32_t;  // FPSCR, which rules scalars only: NEON always rounds and flushes
  static constexpr Register kControlBits = 0x07ff9f00;
  static constexpr Register kStandard = 0;
  static constexpr Register kFlushBits = 1 << 24;
  static Register read() {
    Register value = 0;
    asm volatile("vmrs %0, fpscr" : "=r"(value));
    return value;
  }
  static void write(Register value) { asm volatile("vmsr fpscr, %0" : : "r"(value) : "memory"); }
#else
  using Register = uint64_t;  // FPCR
  static constexpr Register kControlBits = ~Register{0};
  static constexpr Register kStandard = 0;
  static constexpr Register kFlushBits = 1 << 24;
  static Register read() {
    Register value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void write(Register value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#endif

  Register saved_;
  bool changed_;
  [[maybe_unused]] os::MathMode math_mode_;
};
#else
// Standard C++ has no way to flush denormals, so they are kept.
class FloatMode {
 public:
  explicit FloatMode(Denormals) {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~FloatMode() { std::fesetenv(&saved_); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  std::fenv_t saved_;
};
#endif

}  // namespace swath
