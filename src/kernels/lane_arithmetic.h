// What the matrix and depthwise kernels do to a vector. They move data in 32-bit lanes whatever is
// in those, so that one source serves float32 and pairs of 16-bit floats.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

struct FloatLanes {
  // The numbers in a lane of a sum.
  static constexpr int kPerLane = 1;

  static HWY_INLINE FloatVec all(float value) { return splat(value); }
  static HWY_INLINE FloatVec add(FloatVec a, FloatVec b) { return a + b; }
  static HWY_INLINE void add_product(FloatVec& sum, FloatVec a, FloatVec b) {
    sum = hn::MulAdd(a, b, sum);
  }

  // The halves of `clamp`.
#if HWY_ARCH_X86
  static HWY_INLINE FloatVec at_least(FloatVec x, FloatVec low) { return hn::Max(low, x); }
  static HWY_INLINE FloatVec at_most(FloatVec x, FloatVec high) { return hn::Min(high, x); }
#else
  static HWY_INLINE FloatVec at_least(FloatVec x, FloatVec low) {
    return FloatVec(vmaxq_f32(x.raw, low.raw));
  }
  static HWY_INLINE FloatVec at_most(FloatVec x, FloatVec high) {
    return FloatVec(vminq_f32(x.raw, high.raw));
  }

  // Multiplies all of `b` by one number of `a`.
  template <int kNumber>
  static HWY_INLINE void add_multiple(FloatVec& sum, FloatVec a, FloatVec b) {
    sum.raw = vfmaq_laneq_f32(sum.raw, b.raw, a.raw, kNumber);
  }
#endif
};

#if HWY_ARCH_ARM
// As assembly, these need no compiler target, which would have to include Highway's own.
#define SWATH_FP16(instruction) ".arch_extension fp16\n\t" instruction

// Two float16 numbers to a lane, for the `neon_fp16` tier.
struct Float16Lanes {
  static constexpr int kPerLane = 2;

  static HWY_INLINE FloatVec all(float value) {
    const float16x4_t half = vcvt_f16_f32(vdupq_n_f32(value));
    return FloatVec(vreinterpretq_f32_f16(vcombine_f16(half, half)));
  }
  static HWY_INLINE FloatVec add(FloatVec a, FloatVec b) {
    asm(SWATH_FP16("fadd %0.8h, %0.8h, %1.8h") : "+w"(a.raw) : "w"(b.raw));
    return a;
  }
  static HWY_INLINE void add_product(FloatVec& sum, FloatVec a, FloatVec b) {
    float32x4_t raw = sum.raw;  // an operand that is part of an array would keep it in memory
    asm(SWATH_FP16("fmla %0.8h, %1.8h, %2.8h") : "+w"(raw) : "w"(a.raw), "w"(b.raw));
    sum = FloatVec(raw);
  }
  static HWY_INLINE FloatVec at_least(FloatVec x, FloatVec low) {
    asm(SWATH_FP16("fmax %0.8h, %0.8h, %1.8h") : "+w"(x.raw) : "w"(low.raw));
    return x;
  }
  static HWY_INLINE FloatVec at_most(FloatVec x, FloatVec high) {
    asm(SWATH_FP16("fmin %0.8h, %0.8h, %1.8h") : "+w"(x.raw) : "w"(high.raw));
    return x;
  }
  template <int kNumber>
  static HWY_INLINE void add_multiple(FloatVec& sum, FloatVec a, FloatVec b) {
    float32x4_t raw = sum.raw;
    asm(SWATH_FP16("fmla %0.8h, %1.8h, %2.h[%3]")
        : "+w"(raw)
        : "w"(b.raw), "x"(a.raw), "i"(kNumber));
    sum = FloatVec(raw);
  }
};

#undef SWATH_FP16
#endif

template <class Lanes>
HWY_INLINE FloatVec clamp_lanes(FloatVec x, FloatVec low, FloatVec high) {
  return Lanes::at_most(Lanes::at_least(x, low), high);
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
