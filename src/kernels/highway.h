// Highway's own header, after what must come before it.
#pragma once

// On Armv7, GCC's intrinsics that order floats compare one lane at a time in the scalar unit, since
// NEON would take denormals for zero. These take their place.
#if defined(__arm__) && defined(__ARM_NEON) && !defined(__clang__)
#include <arm_neon.h>

namespace swath::kernels {

[[gnu::always_inline]] inline uint32x4_t lanes_below(float32x4_t a, float32x4_t b) {
  uint32x4_t mask;
  asm("vcgt.f32 %q0, %q2, %q1" : "=w"(mask) : "w"(a), "w"(b));
  return mask;
}

[[gnu::always_inline]] inline uint32x4_t lanes_at_most(float32x4_t a, float32x4_t b) {
  uint32x4_t mask;
  asm("vcge.f32 %q0, %q2, %q1" : "=w"(mask) : "w"(a), "w"(b));
  return mask;
}

}  // namespace swath::kernels

// Highway writes the other two orders in terms of these.
#define vcltq_f32 swath::kernels::lanes_below
#define vcleq_f32 swath::kernels::lanes_at_most
#endif

#include <hwy/highway.h>
