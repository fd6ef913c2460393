// Highway, set up for the one tier that this file is being compiled for, and the helpers that its
// older versions lack or get wrong. Only `*_simd.cc` files and their own headers include this.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/built_rows.h"
#include "kernels/highway.h"
#include "kernels/selection.h"
#include "kernels/simd_target.h"
#include "swath/tensor.h"

#if SWATH_ON_NEON32 || SWATH_ON_PORTABLE
#include "kernels/simd_repairs.h"
#endif

// Highway falls back to a lower target without a word when flags are wrong.
#if defined(SWATH_HWY_TARGET)
static_assert(HWY_TARGET == SWATH_HWY_TARGET);
#else
static_assert(HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128 && !HWY_HAVE_SCALABLE);
#endif

// Ends a `*_simd.cc` file, after HWY_AFTER_NAMESPACE: any CPU may list the table.
#define SWATH_EXPORT_ROWS(Family, array) SWATH_EXPORT_TIER_ROWS(Family, SWATH_TIER_ISA, array)

// The same for the rows of an add-on tier.
#define SWATH_EXPORT_TIER_ROWS(Family, isa, array)                                            \
  swath::kernels::Rows<swath::kernels::Family> swath::kernels::rows(Family, Tier<Isa::isa>) { \
    static constexpr auto kBuilt = built_rows<Family, SWATH_TIER::array>();                   \
    return kBuilt;                                                                            \
  }                                                                                           \
  static_assert(true)

// Before a loop with a constant count, so that arrays of vectors become registers.
#define SWATH_UNROLL _Pragma("GCC unroll 64")

// After the parameters of a lambda that takes vectors and is called from more than one place.
#define SWATH_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

#if SWATH_ON_X86 || SWATH_ON_NEON64
namespace hn = hwy::HWY_NAMESPACE;
#endif

using Floats = hn::ScalableTag<float>;
using FloatVec = hn::Vec<Floats>;
inline constexpr Floats kFloats;

// Every tier has vectors of a fixed size.
template <class D>
inline constexpr int kLanesOf = static_cast<int>(hn::MaxLanes(D()));
inline constexpr int kLanes = kLanesOf<Floats>;
inline constexpr int kVectorRegisters = SWATH_ON_NEON64 || HWY_TARGET == HWY_AVX3 ? 32 : 16;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE FloatVec splat(float value) { return hn::Set(kFloats, value); }

// Between Highway's vectors and the compiler's own, which have the attribute `vector_size`.
template <class From>
HWY_INLINE auto as_builtin(From from) {
  using To [[gnu::vector_size(sizeof from)]] = hn::TFromV<From>;
#if SWATH_ON_PORTABLE
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
#else
  return reinterpret_cast<To>(from.raw);
#endif
}

template <class To, class From>
HWY_INLINE To from_builtin(From from) {
#if SWATH_ON_PORTABLE
  return std::bit_cast<To>(from);
#else
  return To{reinterpret_cast<decltype(To::raw)>(from)};
#endif
}

// Reads `count` lanes, at most a vector's, and no byte more. The other lanes are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const hn::TFromD<D>* from, int64_t count) {
  using T = hn::TFromD<D>;
  if constexpr (HWY_TARGET == HWY_AVX3 && !HWY_IS_ASAN) {
    return hn::MaskedLoad(hn::FirstN(d, count), d, from);
  } else {
    HWY_ALIGN T lanes[kLanesOf<D>] = {};
    std::memcpy(lanes, from, count * sizeof(T));
    return hn::Load(d, lanes);
  }
}

template <class D>
HWY_INLINE void store_first(hn::Vec<D> value, D d, hn::TFromD<D>* to, int64_t count) {
  using T = hn::TFromD<D>;
  if constexpr (HWY_TARGET == HWY_AVX3 && !HWY_IS_ASAN) {
    hn::BlendedStore(value, hn::FirstN(d, count), d, to);
  } else {
    HWY_ALIGN T lanes[kLanesOf<D>];
    hn::Store(value, d, lanes);
    std::memcpy(to, lanes, count * sizeof(T));
  }
}

// Bytes whose 128-bit block `b` comes from `starts[b] + offset`.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* const* starts, int64_t offset) {
  if constexpr (kLanesOf<D> == 16) {
    return hn::LoadU(d, reinterpret_cast<const uint8_t*>(starts[0] + offset));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, starts + kLanesOf<D> / 16 / 2, offset),
                       load_blocks(half, starts, offset));
  }
}

// min(max(x, low), high), except that NaN in `x` comes through on every tier.
HWY_INLINE FloatVec clamp(FloatVec x, FloatVec low, FloatVec high) {
#if SWATH_ON_NEON
  return FloatVec(vminq_f32(vmaxq_f32(x.raw, low.raw), high.raw));
#else
  return hn::Min(high, hn::Max(low, x));  // these return the second operand if either is NaN
#endif
}

// load_floats and store_floats move float32 lanes from and to any of the three storage types.

template <class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const float* from) {
  return hn::LoadU(d, from);
}

template <class D>
HWY_INLINE void store_floats(hn::Vec<D> value, D d, float* to) {
  hn::StoreU(value, d, to);
}

template <class D, class Half>
HWY_INLINE auto load_half_bits(D, const Half* from) {
  return hn::LoadU(hn::Rebind<uint16_t, D>(), reinterpret_cast<const uint16_t*>(from));
}

template <class D, class Bits, class Half>
HWY_INLINE void store_half_bits(Bits bits, D, Half* to) {
  const hn::Rebind<uint16_t, D> d16;
  hn::StoreU(hn::DemoteTo(d16, hn::BitCast(hn::RebindToSigned<D>(), bits)), d16,
             reinterpret_cast<uint16_t*>(to));
}

template <class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const BFloat16* from) {
  const auto bits = hn::PromoteTo(hn::RebindToUnsigned<D>(), load_half_bits(d, from));
  return hn::BitCast(d, hn::ShiftLeft<16>(bits));
}

template <class D>
HWY_INLINE void store_floats(hn::Vec<D> value, D d, BFloat16* to) {
  const hn::RebindToUnsigned<D> du;
  const auto bits = hn::BitCast(du, value);
  const auto upper = hn::ShiftRight<16>(bits);
  const auto rounded = hn::ShiftRight<16>(bits + hn::Set(du, 0x7fff) + (upper & hn::Set(du, 1)));
  const auto is_nan = hn::RebindMask(du, hn::IsNaN(value));
  store_half_bits(hn::IfThenElse(is_nan, upper | hn::Set(du, 0x40), rounded), d, to);
}

template <class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const Float16* from) {
#if HWY_TARGET == HWY_SSE4 || SWATH_ON_PORTABLE
  const hn::RebindToSigned<D> di;
  const auto bits = hn::PromoteTo(di, load_half_bits(d, from));
  const auto magnitude = bits & hn::Set(di, 0x7fff);
  const auto rebias = hn::IfThenElse(magnitude > hn::Set(di, 0x7bff), hn::Set(di, (255 - 31) << 23),
                                     hn::Set(di, (127 - 15) << 23));
  const auto normal = hn::ShiftLeft<13>(magnitude) + rebias;
  const auto subnormal = hn::BitCast(di, hn::ConvertTo(d, magnitude) * hn::Set(d, 0x1p-24F));
  return hn::BitCast(d, hn::IfThenElse(magnitude < hn::Set(di, 0x400), subnormal, normal) |
                            hn::ShiftLeft<16>(bits ^ magnitude));
#else
  const hn::Rebind<hwy::float16_t, D> d16;
  return hn::PromoteTo(d, hn::LoadU(d16, reinterpret_cast<const hwy::float16_t*>(from)));
#endif
}

template <class D>
HWY_INLINE void store_floats(hn::Vec<D> value, D d, Float16* to) {
#if HWY_TARGET == HWY_SSE4 || SWATH_ON_PORTABLE
  const hn::RebindToSigned<D> di;
  const auto bits = hn::BitCast(di, hn::Abs(value));
  const auto odd = hn::ShiftRight<13>(bits) & hn::Set(di, 1);
  const auto normal = hn::ShiftRight<13>(bits + hn::Set(di, 0xfff - ((127 - 15) << 23)) + odd);
  // Adding 0.5 leaves a subnormal's bits, correctly rounded, at the bottom of the sum.
  const auto half = hn::Set(d, 0.5F);
  const auto subnormal = hn::BitCast(di, hn::Abs(value) + half) - hn::BitCast(di, half);
  auto result = hn::IfThenElse(bits < hn::Set(di, (127 - 14) << 23), subnormal,
                               hn::Min(normal, hn::Set(di, 0x7c00)));
  result = hn::IfThenElse(bits > hn::Set(di, 0x7f800000), hn::Set(di, 0x7e00), result);
  store_half_bits(result | (hn::ShiftRight<16>(hn::BitCast(di, value)) & hn::Set(di, 0x8000)), d,
                  to);
#else
  const hn::Rebind<hwy::float16_t, decltype(d)> d16;
  hn::StoreU(hn::DemoteTo(d16, value), d16, reinterpret_cast<hwy::float16_t*>(to));
#endif
}

// The same for the first `count` lanes only.
template <class T>
HWY_INLINE FloatVec load_first_floats(const T* from, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    return load_first(kFloats, from, count);
  } else {
    T lanes[kLanes] = {};
    std::memcpy(lanes, from, count * sizeof(T));
    return load_floats(kFloats, lanes);
  }
}

template <class T>
HWY_INLINE void store_first_floats(FloatVec value, T* to, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    store_first(value, kFloats, to, count);
  } else {
    T lanes[kLanes];
    store_floats(value, kFloats, lanes);
    std::memcpy(to, lanes, count * sizeof(T));
  }
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
