// What the matrix and depthwise kernels do to a vector. A register is a `FloatVec` whatever its
// 32-bit lanes hold, so that one source serves float32 and pairs of 16-bit numbers.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// For loading or storing a register, which takes the bits as they are.
HWY_INLINE const float* lanes_at(const void* numbers) { return static_cast<const float*>(numbers); }
HWY_INLINE float* lanes_at(void* numbers) { return static_cast<float*>(numbers); }

// The 32 bits at `numbers`, in every lane.
template <class T>
HWY_INLINE FloatVec splat_lane(const T* numbers) {
  float lane;
  std::memcpy(&lane, numbers, sizeof lane);
  return splat(lane);
}

struct FloatLanes {
  using Operand = float;
  using Sum = float;
  // The numbers in a lane of a sum.
  static constexpr int kPerLane = 1;

  static HWY_INLINE FloatVec all(float value) { return splat(value); }
  static HWY_INLINE FloatVec add(FloatVec a, FloatVec b) { return a + b; }
  static HWY_INLINE void add_product(FloatVec& sum, FloatVec a, FloatVec b) {
#if SWATH_ON_X86
    // Left alone, GCC puts off a tile's products and moves its sums about, until it spills them.
    auto raw = sum.raw;
#if HWY_TARGET == HWY_SSE4
    raw = hn::MulAdd(a, b, sum).raw;
    asm("" : "+v"(raw));
#else
    asm("vfmadd231ps %2, %1, %0" : "+v"(raw) : "v"(a.raw), "v"(b.raw));
#endif
    sum.raw = raw;
#else
    sum = hn::MulAdd(a, b, sum);
#endif
  }
  static HWY_INLINE FloatVec scaled(FloatVec sum, FloatVec scale, FloatVec bias) {
    return hn::MulAdd(sum, scale, bias);
  }

  // The halves of `clamp`.
#if !SWATH_ON_NEON
  static HWY_INLINE FloatVec at_least(FloatVec x, FloatVec low) { return hn::Max(low, x); }
  static HWY_INLINE FloatVec at_most(FloatVec x, FloatVec high) { return hn::Min(high, x); }
#else
  static HWY_INLINE FloatVec at_least(FloatVec x, FloatVec low) {
    return FloatVec(vmaxq_f32(x.raw, low.raw));
  }
  static HWY_INLINE FloatVec at_most(FloatVec x, FloatVec high) {
    return FloatVec(vminq_f32(x.raw, high.raw));
  }
#endif

#if SWATH_ON_NEON32
  // Armv7 takes a single number from half a register only, and has no fused form for it.
  template <int kNumber>
  static HWY_INLINE float32x2_t half_with(FloatVec a) {
    return kNumber < 2 ? vget_low_f32(a.raw) : vget_high_f32(a.raw);
  }
  template <int kNumber>
  static HWY_INLINE void add_multiple(FloatVec& sum, FloatVec a, FloatVec b) {
    sum = FloatVec(vmlaq_lane_f32(sum.raw, b.raw, half_with<kNumber>(a), kNumber % 2));
  }
#elif SWATH_ON_NEON64
  // Multiplies all of `b` by one number of `a`. With the intrinsic, GCC 12 keeps a copy of the
  // number in every lane between its uses, and spills the tile to make room.
  template <int kNumber>
  static HWY_INLINE void add_multiple(FloatVec& sum, FloatVec a, FloatVec b) {
    float32x4_t raw = sum.raw;
    asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(raw) : "w"(b.raw), "w"(a.raw), "i"(kNumber));
    sum = FloatVec(raw);
  }
#endif
};

#if SWATH_ON_NEON64
// As assembly, these need no compiler target, which would have to include Highway's own.
#define SWATH_FP16(instruction) ".arch_extension fp16\n\t" instruction

// Two float16 numbers to a lane, for the `neon_fp16` tier.
struct Float16Lanes {
  using Operand = Float16;
  using Sum = Float16;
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
  static HWY_INLINE FloatVec scaled(FloatVec sum, FloatVec scale, FloatVec bias) {
    add_product(bias, sum, scale);
    return bias;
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
