// Highway as `hn`, for Armv7 and the portable tier. Some of its functions there are only close to
// those of other targets, and bytes must agree on every CPU. The ones below hide them.
#pragma once

#include <type_traits>

#include "kernels/highway.h"
#include "kernels/opaque.h"
#include "kernels/simd_target.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace hn {

using namespace hwy::HWY_NAMESPACE;
namespace own = hwy::HWY_NAMESPACE;

// As on x86, the second if either is NaN. Armv7 would give NaN, which no clamp could remove.
template <class V>
HWY_INLINE V Min(V a, V b) {
  if constexpr (hwy::IsFloat<TFromV<V>>()) return IfThenElse(a < b, a, b);
  return own::Min(a, b);
}

template <class V>
HWY_INLINE V Max(V a, V b) {
  if constexpr (hwy::IsFloat<TFromV<V>>()) return IfThenElse(a > b, a, b);
  return own::Max(a, b);
}

// Highway's roundings lose the sign of zero, and its portable ones take 0.49999997 up to 1.
template <size_t kCount>
HWY_INLINE Vec128<float, kCount> Round(Vec128<float, kCount> x) {
  const auto size = Abs(x), all_whole = Set(DFromV<decltype(x)>(), 0x1p23F);
  return CopySignToAbs(IfThenElse(size < all_whole, size + all_whole - all_whole, size), x);
}

template <size_t kCount>
HWY_INLINE Vec128<int32_t, kCount> NearestInt(Vec128<float, kCount> x) {
  return ConvertTo(RebindToSigned<DFromV<decltype(x)>>(), hn::Round(x));
}

template <size_t kCount>
HWY_INLINE Vec128<float, kCount> Floor(Vec128<float, kCount> x) {
  const DFromV<decltype(x)> d;
  const RebindToSigned<decltype(d)> di;
  const auto nearest = hn::Round(x);
  // The two have one sign. Comparing their bits tells a denormal from zero, which Armv7 cannot.
  const auto flip = ShiftRight<31>(BitCast(di, x));
  const auto went_up = (BitCast(di, nearest) ^ flip) > (BitCast(di, x) ^ flip);
  return nearest - IfThenElseZero(RebindMask(d, went_up), Set(d, 1.0F));
}

template <size_t kCount>
HWY_INLINE Vec128<float, kCount> Ceil(Vec128<float, kCount> x) {
  return Neg(hn::Floor(Neg(x)));
}

#if SWATH_ON_PORTABLE
// Where GCC 12 sees this pattern, it packs the lanes into a word and multiplies them as one number.
HWY_INLINE Vec128<uint16_t> MulHigh(Vec128<uint16_t> a, Vec128<uint16_t> b) {
  for (int i = 0; i < 8; ++i) a.raw[i] = opaque(uint32_t{a.raw[i]} * b.raw[i]) >> 16;
  return a;
}
#endif

#if SWATH_ON_NEON32
// Not fused, since a product by one lane cannot be, and kernels of both kinds must agree.
template <class V>
HWY_INLINE V MulAdd(V a, V b, V sum) {
  if constexpr (std::is_same_v<V, Vec128<float>>) return V(vmlaq_f32(sum.raw, a.raw, b.raw));
  return a * b + sum;
}

template <class V>
HWY_INLINE V NegMulAdd(V a, V b, V sum) {
  if constexpr (std::is_same_v<V, Vec128<float>>) return V(vmlsq_f32(sum.raw, a.raw, b.raw));
  return sum - a * b;
}

// Highway 1.0.3 swaps the halves.
HWY_INLINE Vec128<int16_t> ReorderDemote2To(Full128<int16_t>, Vec128<int32_t> lower,
                                            Vec128<int32_t> upper) {
  return Vec128<int16_t>(vcombine_s16(vqmovn_s32(lower.raw), vqmovn_s32(upper.raw)));
}

// NEON only estimates roots and quotients. The scalar unit, which shares its registers, is exact.
HWY_INLINE Vec128<float> Sqrt(Vec128<float> x) {
  const auto root = [](float lane) HWY_ATTR {
    asm("vsqrt.f32 %0, %0" : "+t"(lane));  // std::sqrt would add a call, to set errno
    return lane;
  };
  return Vec128<float>(float32x4_t{root(x.raw[0]), root(x.raw[1]), root(x.raw[2]), root(x.raw[3])});
}
#endif

}  // namespace hn

#if SWATH_ON_NEON32
// This beats Highway's template for `a / b`, but not for `a /= b`, which kernels must avoid.
HWY_INLINE hn::Vec128<float> operator/(hn::Vec128<float> a, hn::Vec128<float> b) {
  return hn::Vec128<float>(float32x4_t{a.raw[0] / b.raw[0], a.raw[1] / b.raw[1],
                                       a.raw[2] / b.raw[2], a.raw[3] / b.raw[3]});
}

// AArch64's names for what Armv7 does with the halves of a register.
HWY_INLINE int16x8_t vmovl_high_s8(int8x16_t a) { return vmovl_s8(vget_high_s8(a)); }
HWY_INLINE int16x8_t vmull_high_s8(int8x16_t a, int8x16_t b) {
  return vmull_s8(vget_high_s8(a), vget_high_s8(b));
}
HWY_INLINE int32x4_t vmlal_high_s16(int32x4_t sum, int16x8_t a, int16x8_t b) {
  return vmlal_s16(sum, vget_high_s16(a), vget_high_s16(b));
}
HWY_INLINE int16x8_t vpaddq_s16(int16x8_t a, int16x8_t b) {
  return vcombine_s16(vpadd_s16(vget_low_s16(a), vget_high_s16(a)),
                      vpadd_s16(vget_low_s16(b), vget_high_s16(b)));
}
#endif

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
