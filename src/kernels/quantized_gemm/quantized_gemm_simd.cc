// Quantized products on CPUs without a dot-product instruction, and staging for all of them.
#include "base/arithmetic.h"
#include "kernels/opaque.h"
#include "kernels/quantized_gemm/finish.h"

HWY_BEFORE_NAMESPACE();
#include "kernels/quantized_gemm/depthwise_pixels.h"
#include "kernels/quantized_gemm/tiles.h"
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
#include "kernels/quantized_gemm/byte_pairs.h"
#endif

namespace swath::kernels::SWATH_TIER {
namespace {

#if !SWATH_ON_NEON

// Both sides are widened to 16 bits, where no sum can saturate: the rows when they are staged, and
// the weights as they are loaded.
//
// 6 x 2 sums, two vectors of weights, a broadcast and a product fill 16 registers.
struct WidePairs {
  static constexpr LevelForm kForm = LevelForm::kWide;
  static constexpr int kRows = SWATH_ON_PORTABLE ? 2 : 6, kVectors = kVectorRegisters / 8;
  static constexpr int kGroup = 2, kStep = 4;
  static constexpr int kSpeed = 3 * kLanes;

  template <int kR, int kV>
  static HWY_INLINE void step(IntVec (&sums)[kR][kV], const uint8_t* const (&rows)[kR], int64_t k,
                              const int8_t* weights) {
    const hn::Rebind<int8_t, hn::ScalableTag<int16_t>> narrow;
    SWATH_UNROLL
    for (int pair = 0; pair < kStep / 2; ++pair) {
      ShortVec columns[kV];
      SWATH_UNROLL
      for (int v = 0; v < kV; ++v) {
        columns[v] =
            hn::PromoteTo(kShorts, hn::LoadU(narrow, weights + (pair * kV + v) * 2 * kLanes));
      }
      SWATH_UNROLL
      for (int r = 0; r < kR; ++r) {
        const ShortVec levels = hn::BitCast(kShorts, broadcast_four_bytes(rows[r] + k + 4 * pair));
        SWATH_UNROLL
        for (int v = 0; v < kV; ++v) add_pairs(sums[r][v], levels, columns[v]);
      }
    }
  }
};

struct WideTaps {
  static constexpr LevelForm kForm = LevelForm::kUnsigned;
  static constexpr int kGroup = 2;
  using Weight = int16_t;

  static HWY_INLINE void step(IntVec (&sums)[4], const ByteVec (&levels)[2],
                              const int16_t* weights) {
    ShortVec halves[2];
    zip_bytes(levels[0], levels[1], halves);
    SWATH_UNROLL
    for (int half = 0; half < 2; ++half) {
      ShortVec pairs[2];
      zip_bytes(hn::BitCast(kBytes, halves[half]), hn::Zero(kBytes), pairs);
      SWATH_UNROLL
      for (int v = 2 * half; v < 2 * half + 2; ++v) {
        add_pairs(sums[v], pairs[v % 2], hn::Load(kShorts, weights + v * 2 * kLanes));
      }
    }
  }
};

constexpr Kernel<QuantizedGemmFamily> kRows[] = {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    {"byte_pairs", byte_pairs::declines, byte_pairs::kKernel},
#endif
    {"wide", accepts_all, kMatrixKernel<WidePairs>}};

#else

// Bytes multiply into 16 bits, and neighbours are then added into 32. Two products fit 16 bits
// unless both are -128 x -128, so weights without -128 save every other addition.
template <bool kTwoProducts>
struct LongPairs {
  static constexpr LevelForm kForm = LevelForm::kSigned;
  static constexpr int kRows = 4, kVectors = kVectorRegisters / 8, kGroup = 2, kStep = 4,
                       kSpeed = 6;

  template <int kR, int kV>
  static HWY_INLINE void step(IntVec (&sums)[kR][kV], const uint8_t* const (&rows)[kR], int64_t k,
                              const int8_t* weights) {
    int8x8_t columns[2][kV];
    SWATH_UNROLL
    for (int i = 0; i < 2 * kV; ++i) columns[i / kV][i % kV] = vld1_s8(weights + 8 * i);
    SWATH_UNROLL
    for (int r = 0; r < kR; ++r) {
      int16_t pairs[2];
      std::memcpy(&pairs[0], rows[r] + k, 2);
      std::memcpy(&pairs[1], rows[r] + k + 2, 2);
      const int8x8_t first = vreinterpret_s8_s16(vdup_n_s16(pairs[0]));
      const int8x8_t second = vreinterpret_s8_s16(vdup_n_s16(pairs[1]));
      SWATH_UNROLL
      for (int v = 0; v < kV; ++v) {
        int32x4_t& sum = sums[r][v].raw;
        const int16x8_t products = vmull_s8(first, columns[0][v]);
        sum = kTwoProducts
                  ? vpadalq_s16(sum, vmlal_s8(products, second, columns[1][v]))
                  : vpadalq_s16(vpadalq_s16(sum, products), vmull_s8(second, columns[1][v]));
      }
    }
  }
};

struct WideTaps {
  static constexpr LevelForm kForm = LevelForm::kSigned;
  static constexpr int kGroup = 1;
  using Weight = int16_t;

  static HWY_INLINE void step(IntVec (&sums)[4], const ByteVec (&levels)[1],
                              const int16_t* weights) {
    const int8x16_t bytes = vreinterpretq_s8_u8(levels[0].raw);
    const int16x8_t halves[2] = {vmovl_s8(vget_low_s8(bytes)), vmovl_high_s8(bytes)};
    SWATH_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int16x8_t factors = vld1q_s16(weights + 8 * half);
      int32x4_t& low = sums[2 * half].raw;
      int32x4_t& high = sums[2 * half + 1].raw;
      low = vmlal_s16(low, vget_low_s16(halves[half]), vget_low_s16(factors));
      high = vmlal_high_s16(high, halves[half], factors);
    }
  }
};

const char* needs_no_minus_128(const WeightTraits& weights) {
  return weights.has_minus_128 ? "weights above -128" : nullptr;
}

constexpr Kernel<QuantizedGemmFamily> kRows[] = {
    {"two_products", needs_no_minus_128, kMatrixKernel<LongPairs<true>>},
    {"one_product", accepts_all, kMatrixKernel<LongPairs<false>>},
};

#endif

constexpr Kernel<QuantizedDepthwiseFamily> kDepthwiseRows[] = {
    {"wide", accepts_all, kDepthwiseKernel<WideTaps>}};

void stage(const StagingBlock& block) {
  StagingBlock b = block;
  if (b.from_stride == b.count && b.to_stride == (b.widen ? 2 : 1) * b.count) {
    b.count *= std::exchange(b.rows, 1);
  }
  const ByteVec flip = hn::Set(kBytes, b.flip);
  const hn::Half<hn::ScalableTag<uint8_t>> half;
  for (int64_t row = 0; row < b.rows; ++row, b.from += b.from_stride, b.to += b.to_stride) {
    for (int64_t i = 0; i < b.count; i += kByteLanes) {
      const int64_t left = b.count - i;
      const ByteVec levels = hn::Xor(load_bytes(b.from + i, left), flip);
      if (!b.widen) {
        store_bytes(levels, b.to + i, left);
        continue;
      }
      store_bytes(hn::BitCast(kBytes, hn::PromoteTo(kShorts, hn::LowerHalf(half, levels))),
                  b.to + 2 * i, 2 * left);
      if (2 * left <= kByteLanes) break;
      store_bytes(hn::BitCast(kBytes, hn::PromoteTo(kShorts, hn::UpperHalf(half, levels))),
                  b.to + 2 * i + kByteLanes, 2 * left - kByteLanes);
    }
  }
}

constexpr Kernel<StagingFamily> kStagingRows[] = {{"rows", accepts_all, stage}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(QuantizedGemmFamily, kRows);
SWATH_EXPORT_ROWS(QuantizedDepthwiseFamily, kDepthwiseRows);
SWATH_EXPORT_ROWS(StagingFamily, kStagingRows);
