// Quantized products with Arm's SMMLA, which multiplies two rows of eight int8 by two columns.
#include "kernels/quantized_gemm/finish.h"

#if SWATH_ON_NEON64
#if HWY_COMPILER_CLANG
HWY_PUSH_ATTRIBUTES("+crypto+dotprod+i8mm")
#else
HWY_PUSH_ATTRIBUTES("arch=armv8.2-a+crypto+dotprod+i8mm")
#endif
#include "kernels/quantized_gemm/tiles.h"

namespace swath::kernels::SWATH_TIER {
namespace {

// A register of sums is a 2 x 2 square. For rows r and r + 1, sums[r][v] has the first two columns
// of vector v, and sums[r + 1][v] the last two. 6 x 4 of them leave room for three pairs of rows
// and the weights.
struct Squares {
  static constexpr LevelForm kForm = LevelForm::kSigned;
  static constexpr int kRows = 6, kVectors = 4, kGroup = 8, kStep = 8, kSpeed = 56;

  template <int kR, int kV>
  static HWY_INLINE void add_pairs(IntVec (&sums)[kR][kV], const uint64x2_t (&pairs)[kR / 2],
                                   const int8_t* weights) {
    SWATH_UNROLL
    for (int i = 0; i < 2 * kV; ++i) {
      const int8x16_t columns = vld1q_s8(weights + 16 * i);
      SWATH_UNROLL
      for (int r = 0; r < kR; r += 2) {
        int32x4_t& square = sums[r + i % 2][i / 2].raw;
        square = vmmlaq_s32(square, vreinterpretq_s8_u64(pairs[r / 2]), columns);
      }
    }
  }

  template <int kR, int kV>
  static HWY_INLINE void step(IntVec (&sums)[kR][kV], const uint8_t* const (&rows)[kR], int64_t k,
                              const int8_t* weights) {
    uint64x2_t pairs[kR / 2];
    SWATH_UNROLL
    for (int r = 0; r < kR; r += 2) {
      pairs[r / 2] =
          vreinterpretq_u64_u8(vcombine_u8(vld1_u8(rows[r] + k), vld1_u8(rows[r + 1] + k)));
    }
    add_pairs(sums, pairs, weights);
  }

  template <int kR, int kV>
  static HWY_INLINE void two_steps(IntVec (&sums)[kR][kV], const uint8_t* const (&rows)[kR],
                                   int64_t k, const int8_t*& weights) {
    uint64x2_t first[kR / 2], second[kR / 2];
    SWATH_UNROLL
    for (int r = 0; r < kR; r += 2) {
      const uint64x2_t upper = vreinterpretq_u64_u8(vld1q_u8(rows[r] + k));
      const uint64x2_t lower = vreinterpretq_u64_u8(vld1q_u8(rows[r + 1] + k));
      first[r / 2] = vzip1q_u64(upper, lower);
      second[r / 2] = vzip2q_u64(upper, lower);
    }
    add_pairs(sums, first, weights);
    add_pairs(sums, second, weights + 32 * kV);
    weights += 64 * kV;
  }

  template <int kR, int kV>
  static HWY_INLINE void rearrange(IntVec (&sums)[kR][kV]) {
    SWATH_UNROLL
    for (int r = 0; r < kR; r += 2) {
      SWATH_UNROLL
      for (int v = 0; v < kV; ++v) {
        const IntVec lower = hn::ConcatLowerLower(kInts, sums[r + 1][v], sums[r][v]);
        sums[r + 1][v] = hn::ConcatUpperUpper(kInts, sums[r + 1][v], sums[r][v]);
        sums[r][v] = lower;
      }
    }
  }
};

constexpr Kernel<QuantizedGemmFamily> kRows[] = {{"squares", accepts_all, kMatrixKernel<Squares>}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_POP_ATTRIBUTES

SWATH_EXPORT_TIER_ROWS(QuantizedGemmFamily, kNeonI8mm, kRows);
#endif
