// Each instruction set's way to multiply bytes, and the table.
#include "kernels/small_weights/float_rows.h"
#include "kernels/small_weights/level_rows.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::strips {
namespace {

using Sums = IntVec[kVectors];
using Quads = ByteVec[kVectors];

HWY_INLINE IntVec quad_of(const int8_t* levels, int quad) {
  return broadcast_four_bytes(reinterpret_cast<const uint8_t*>(levels) + 4 * quad);
}

// Without a dot-product instruction, pairs of products are added in 16 bits. None can overflow,
// since no activation is -128.
template <int kWeightBits>
struct PairDot {
  static constexpr int kBits = kWeightBits, kLower = kBits == 8 ? 128 : 0;
  static constexpr int kRows = kVectorRegisters / 4;

#if SWATH_ON_X86
  // The first operand is unsigned. A whole run of 4-bit products fits 16 bits.
  template <int kQuad>
  static HWY_INLINE void add(Sums& sums, const Quads& weights, const int8_t* levels) {
    const auto a = quad_of(levels, kQuad).raw;
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      const auto w = weights[v].raw;
      if constexpr (kBits == 4) {
        auto sum = SWATH_X86(add_epi16)(sums[v].raw, SWATH_X86(maddubs_epi16)(w, a));
        asm("" : "+v"(sum));  // as in `add_pairs`
        sums[v].raw = sum;
      } else {
#if HWY_TARGET == HWY_AVX3
        const auto signed_a = _mm512_mask_sub_epi8(a, _mm512_movepi8_mask(w), __m512i{}, a);
#else
        const auto signed_a = SWATH_X86(sign_epi8)(a, w);
#endif
        const ShortVec pairs{SWATH_X86(maddubs_epi16)(SWATH_X86(abs_epi8)(w), signed_a)};
        add_pairs(sums[v], pairs, hn::Set(kShorts, 1));
      }
    }
  }
  static HWY_INLINE IntVec total(IntVec sum) {
    return kBits == 4 ? IntVec{SWATH_X86(madd_epi16)(sum.raw, hn::Set(kShorts, 1).raw)} : sum;
  }
#elif SWATH_ON_PORTABLE
  template <int kQuad>
  static HWY_INLINE void add(Sums& sums, const Quads& weights, const int8_t* levels) {
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      for (int i = 0; i < kByteLanes; ++i) {
        sums[v].raw[i / 4] += static_cast<int8_t>(weights[v].raw[i]) * levels[4 * kQuad + i % 4];
      }
    }
  }
  static HWY_INLINE IntVec total(IntVec sum) { return sum; }
#else
  template <int kQuad>
  static HWY_INLINE void add(Sums& sums, const Quads& weights, const int8_t* levels) {
    const int8x16_t a = vreinterpretq_s8_s32(quad_of(levels, kQuad).raw);
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      const int8x16_t w = vreinterpretq_s8_u8(weights[v].raw);
      const int16x8_t pairs =
          vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(a)), vmull_high_s8(w, a));
      sums[v] = IntVec(vpadalq_s16(sums[v].raw, pairs));
    }
  }
  static HWY_INLINE IntVec total(IntVec sum) { return sum; }
#endif
};

#if HWY_TARGET == HWY_AVX3 || SWATH_ON_NEON64
// As assembly, these need no compiler target of their own.
template <int kWeightBits>
struct QuadDot {
  static constexpr int kBits = kWeightBits, kLower = kBits == 8 && SWATH_ON_NEON64 ? 128 : 0;
  static constexpr int kRows = 8;

  template <int kQuad>
  static HWY_INLINE void add(Sums& sums, const Quads& weights, const int8_t* levels) {
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      auto sum = sums[v].raw;  // an operand that is part of an array would keep it in memory
#if SWATH_ON_X86
      asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights[v].raw), "v"(quad_of(levels, kQuad).raw));
#else
      asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.4b[%3]"
          : "+w"(sum)
          : "w"(weights[v].raw), "w"(vld1_s8(levels)), "i"(kQuad));
#endif
      sums[v].raw = sum;
    }
  }
  static HWY_INLINE IntVec total(IntVec sum) { return sum; }
};
#endif

using Problem = SmallWeightsFamily::Problem;
using enum WeightCoding;

template <WeightCoding kCoding, bool kQuantizes = false>
const char* needs(const Problem& problem) {
  return problem.coding == kCoding && problem.quantizes_rows == kQuantizes
             ? nullptr
             : "its own kind of weights and rows";
}

// With AVX-512, looking a level up is quicker than converting it.
const char* needs_table(const Problem& problem) {
  const bool is_quicker = HWY_TARGET == HWY_AVX3 && problem.has_table && !problem.quantizes_rows;
  return problem.coding == kTable4 || is_quicker ? nullptr : "a table of 16 weights";
}

constexpr Kernel<SmallWeightsFamily> kRows[] = {
    {"f32", needs<kFloat32>, kFloatKernel<FloatCode<float>>},
    {"f16", needs<kFloat16>, kFloatKernel<FloatCode<Float16>>},
    {"bf16", needs<kBFloat16>, kFloatKernel<FloatCode<BFloat16>>},
    {"table4", needs_table, kFloatKernel<TableCode>},
    {"u4", needs<kLevels4>, kFloatKernel<LevelCode<4>>},
    {"u8", needs<kLevels8>, kFloatKernel<LevelCode<8>>},
    {"u4_by_i8", needs<kLevels4, true>, kLevelKernel<PairDot<4>>},
    {"u8_by_i8", needs<kLevels8, true>, kLevelKernel<PairDot<8>>},
};

#if HWY_TARGET == HWY_AVX3 || SWATH_ON_NEON64
constexpr Kernel<SmallWeightsFamily> kDotRows[] = {
    {"u4_by_i8", needs<kLevels4, true>, kLevelKernel<QuadDot<4>>},
    {"u8_by_i8", needs<kLevels8, true>, kLevelKernel<QuadDot<8>>},
};
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::strips
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(SmallWeightsFamily, strips::kRows);
#if HWY_TARGET == HWY_AVX3
SWATH_EXPORT_TIER_ROWS(SmallWeightsFamily, kAvx512Vnni, strips::kDotRows);
#elif SWATH_ON_NEON64
SWATH_EXPORT_TIER_ROWS(SmallWeightsFamily, kNeonDot, strips::kDotRows);
#endif
