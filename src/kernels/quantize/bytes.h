// Between one vector of 8-bit levels and four vectors of 32-bit lanes.
//
// x86 packs and unpacks within 128-bit blocks. So in "block order", which costs no other shuffle,
// vector v holds bytes 4v to 4v + 3 of every block. With 128-bit vectors that is the plain order.
#pragma once

#include "kernels/quantize/quantize.h"
#include "kernels/simd.h"

// The x86 intrinsic of this name for the tier's width, where Highway 1.0.3 has no equal.
#if HWY_TARGET == HWY_AVX3
#define SWATH_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define SWATH_X86(name) _mm256_##name
#elif SWATH_ON_X86
#define SWATH_X86(name) _mm_##name
#endif

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

inline constexpr hn::ScalableTag<uint8_t> kBytes;
inline constexpr hn::ScalableTag<int16_t> kShorts;
inline constexpr hn::ScalableTag<int32_t> kInts;
using ByteVec = hn::Vec<hn::ScalableTag<uint8_t>>;
using ShortVec = hn::Vec<hn::ScalableTag<int16_t>>;
using IntVec = hn::Vec<hn::ScalableTag<int32_t>>;
inline constexpr int kByteLanes = 4 * kLanes;

// Two vectors' bytes taken in turn: first from the low halves of the blocks, then from the high.
HWY_INLINE void zip_bytes(ByteVec a, ByteVec b, ShortVec (&pairs)[2]) {
  pairs[0] = hn::BitCast(kShorts, hn::InterleaveLower(kBytes, a, b));
  pairs[1] = hn::BitCast(kShorts, hn::InterleaveUpper(kBytes, a, b));
}

// Lanes, in block order, that each hold one byte of a, b, c and d, from low to high.
HWY_INLINE void zip_bytes(ByteVec a, ByteVec b, ByteVec c, ByteVec d, IntVec (&quads)[4]) {
  ShortVec low[2], high[2];
  zip_bytes(a, b, low);
  zip_bytes(c, d, high);
  SWATH_UNROLL
  for (int half = 0; half < 2; ++half) {
    quads[2 * half] = hn::BitCast(kInts, hn::InterleaveLower(kShorts, low[half], high[half]));
    quads[2 * half + 1] = hn::BitCast(kInts, hn::InterleaveUpper(kShorts, low[half], high[half]));
  }
}

// Adds to each lane the products of its two halves of `a` and `b`.
#if SWATH_ON_X86
HWY_INLINE void add_pairs(IntVec& sums, ShortVec a, ShortVec b) {
  // Left alone, GCC puts off the additions and moves the sums about, until it spills them.
  auto sum = sums.raw;
  const auto products = SWATH_X86(madd_epi16)(a.raw, b.raw);
#if HWY_TARGET == HWY_SSE4
  asm("paddd %1, %0" : "+x"(sum) : "x"(products));
#else
  asm("vpaddd %1, %0, %0" : "+v"(sum) : "v"(products));
#endif
  sums.raw = sum;
}
#elif SWATH_ON_PORTABLE
HWY_INLINE void add_pairs(IntVec& sums, ShortVec a, ShortVec b) {
  IntVec even, odd;
  for (int i = 0; i < kLanes; ++i) {
    even.raw[i] = a.raw[2 * i] * b.raw[2 * i];
    odd.raw[i] = a.raw[2 * i + 1] * b.raw[2 * i + 1];
  }
  sums += even + odd;
}
#endif

// Moves bytes so that the four vectors of lanes are in plain order, and not in block order: before
// they are widened, or after they were narrowed.
template <bool kBefore>
HWY_INLINE ByteVec swapped_order(ByteVec bytes) {
  if constexpr (kLanes == 4) return bytes;
  static constexpr auto kSources = [] {
    constexpr int kAcross = kBefore ? 4 : kLanes / 4;
    std::array<int32_t, kLanes> sources{};
    for (int i = 0; i < kLanes; ++i) sources[i] = i % kAcross * (kLanes / kAcross) + i / kAcross;
    return sources;
  }();
  return hn::BitCast(kBytes, hn::TableLookupLanes(hn::BitCast(kInts, bytes),
                                                  hn::SetTableIndices(kInts, kSources.data())));
}

// Turns steps from the zero point into levels: rounds to even, adds the zero point and clamps.
class Narrower {
 public:
  HWY_INLINE explicit Narrower(ByteCoding coding)
      : ceiling_(splat(static_cast<float>(coding.high - coding.zero_point))),
        zero_point_(hn::Set(kShorts, coding.zero_point)),
        low_(hn::Set(kBytes, coding.low)),
        flip_(hn::Set(kBytes, coding.flip)) {}

  HWY_INLINE ByteVec from_block_order(FloatVec a, FloatVec b, FloatVec c, FloatVec d) const {
    const ShortVec low = hn::SaturatedAdd(rounded(a, b), zero_point_);
    const ShortVec high = hn::SaturatedAdd(rounded(c, d), zero_point_);
#if SWATH_ON_X86
    const ByteVec levels{SWATH_X86(packus_epi16)(low.raw, high.raw)};
#elif SWATH_ON_NEON64
    const ByteVec levels(vqmovun_high_s16(vqmovun_s16(low.raw), high.raw));
#else
    const hn::Half<hn::ScalableTag<uint8_t>> half;
    const ByteVec levels = hn::Combine(kBytes, hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
    return hn::Xor(hn::Max(levels, low_), flip_);
  }

  HWY_INLINE ByteVec from_plain_order(FloatVec a, FloatVec b, FloatVec c, FloatVec d) const {
    return swapped_order<false>(from_block_order(a, b, c, d));
  }

 private:
  // NaN becomes the ceiling on every tier. Far below the range, each step saturates.
  HWY_INLINE ShortVec rounded(FloatVec a, FloatVec b) const {
#if SWATH_ON_X86
    return ShortVec{SWATH_X86(packs_epi32)(SWATH_X86(cvtps_epi32)(hn::Min(a, ceiling_).raw),
                                           SWATH_X86(cvtps_epi32)(hn::Min(b, ceiling_).raw))};
#elif SWATH_ON_NEON64
    return ShortVec(vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(vminnmq_f32(a.raw, ceiling_.raw))),
                                    vcvtnq_s32_f32(vminnmq_f32(b.raw, ceiling_.raw))));
#else
    return hn::ReorderDemote2To(kShorts, hn::NearestInt(hn::Min(a, ceiling_)),
                                hn::NearestInt(hn::Min(b, ceiling_)));
#endif
  }

  FloatVec ceiling_;
  ShortVec zero_point_;
  ByteVec low_, flip_;
};

// Levels less their zero point, in block order. A byte under the bits of 2^23 is the float
// 2^23 + byte, which saves a conversion.
HWY_INLINE void widen(ByteVec levels, ByteCoding coding, FloatVec (&steps)[4]) {
  IntVec quads[4];
  zip_bytes(hn::Xor(levels, hn::Set(kBytes, coding.flip)), hn::Zero(kBytes), hn::Zero(kBytes),
            hn::Set(kBytes, 0x4b), quads);
  const FloatVec origin = splat(0x1p23F + static_cast<float>(coding.zero_point));
  SWATH_UNROLL
  for (int v = 0; v < 4; ++v) steps[v] = hn::BitCast(kFloats, quads[v]) - origin;
}

template <bool kMultiply>
HWY_INLINE ByteVec combined(ByteVec a, ByteVec b, const ByteArithmetic& how,
                            const Narrower& narrow) {
  FloatVec left[4], right[4];
  widen(a, how.a, left);
  widen(b, how.b, right);
  SWATH_UNROLL
  for (int v = 0; v < 4; ++v) {
    left[v] = kMultiply ? left[v] * right[v] * splat(how.a_factor)
                        : left[v] * splat(how.a_factor) + right[v] * splat(how.b_factor);
  }
  return narrow.from_block_order(left[0], left[1], left[2], left[3]);
}

// Copies fewer bytes than a vector holds.
HWY_INLINE void copy_few_bytes(const uint8_t* from, uint8_t* to, int64_t count) {
  int64_t done = 0;
  SWATH_UNROLL
  for (int piece = kByteLanes / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    std::memcpy(to + done, from + done, piece);
    done += piece;
  }
}

// Like `store_first`, but with no call of memcpy, for tails that come once in every pixel.
HWY_INLINE void store_bytes(ByteVec bytes, uint8_t* to, int64_t count) {
  if (count >= kByteLanes) return hn::StoreU(bytes, kBytes, to);
  if constexpr (HWY_TARGET == HWY_AVX3) return store_first(bytes, kBytes, to, count);
  HWY_ALIGN uint8_t lanes[kByteLanes];
  hn::Store(bytes, kBytes, lanes);
  copy_few_bytes(lanes, to, count);
}

HWY_INLINE IntVec broadcast_four_bytes(const uint8_t* from) {
  int32_t four;
  std::memcpy(&four, from, sizeof four);
  return hn::Set(kInts, four);
}

HWY_INLINE ByteVec load_bytes(const uint8_t* from, int64_t count) {
  if (count >= kByteLanes) return hn::LoadU(kBytes, from);
  if (HWY_TARGET != HWY_AVX3 && 2 * count == kByteLanes) {
    return hn::ZeroExtendVector(kBytes, hn::LoadU(hn::Half<hn::ScalableTag<uint8_t>>(), from));
  }
  if constexpr (HWY_TARGET == HWY_AVX3) return load_first(kBytes, from, count);
  HWY_ALIGN uint8_t lanes[kByteLanes] = {};
  copy_few_bytes(from, lanes, count);
  return hn::Load(kBytes, lanes);
}

// Two rows of up to half a vector each share one vector.
HWY_INLINE ByteVec load_halves(const uint8_t* first, const uint8_t* second, int64_t count) {
  const hn::Half<hn::ScalableTag<uint8_t>> half;
  if (2 * count == kByteLanes)
    return hn::Combine(kBytes, hn::LoadU(half, second), hn::LoadU(half, first));
  return hn::ConcatLowerLower(kBytes, load_bytes(second, count), load_bytes(first, count));
}

HWY_INLINE void store_halves(ByteVec bytes, uint8_t* first, uint8_t* second, int64_t count) {
  const hn::Half<hn::ScalableTag<uint8_t>> half;
  if (2 * count == kByteLanes) {
    hn::StoreU(hn::LowerHalf(half, bytes), half, first);
    hn::StoreU(hn::UpperHalf(half, bytes), half, second);
  } else {
    store_bytes(bytes, first, count);
    store_bytes(hn::ConcatUpperUpper(kBytes, bytes, bytes), second, count);
  }
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
