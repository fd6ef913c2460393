// Loads and stores that walk a pointer along evenly spaced vectors. For `*_simd.cc` files.
//
// Given a stride, GCC works out every address ahead of a loop and spills them. These keep one
// pointer, and on AArch64 its step is part of the load or store.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// The 32-bit lanes at `from`, whatever they hold. The step is in bytes.
template <class T>
HWY_INLINE FloatVec load_and_step(const T*& from, int64_t step) {
#if SWATH_ON_NEON64
  float32x4_t raw;
  asm("ld1 {%0.4s}, [%1], %2"
      : "=w"(raw), "+r"(from)
      : "r"(step), "Q"(*reinterpret_cast<const char(*)[16]>(from)));
  return FloatVec(raw);
#else
  FloatVec value = hn::LoadU(kFloats, reinterpret_cast<const float*>(from));
  from = reinterpret_cast<const T*>(reinterpret_cast<const char*>(from) + step);
#if SWATH_ON_X86
  // Naming the value too stops each instruction that uses it from loading it again.
  asm("" : "+r"(from), "+v"(value.raw));
#else
  asm("" : "+r"(from));
#endif
  return value;
#endif
}

template <class T>
HWY_INLINE void store_and_step(FloatVec value, T*& to, int64_t step) {
#if SWATH_ON_NEON64
  asm volatile("st1 {%2.4s}, [%0], %3"
               : "+r"(to), "=Q"(*reinterpret_cast<char(*)[16]>(to))
               : "w"(value.raw), "r"(step));
#else
  hn::StoreU(value, kFloats, reinterpret_cast<float*>(to));
  to = reinterpret_cast<T*>(reinterpret_cast<char*>(to) + step);
  asm("" : "+r"(to));
#endif
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
