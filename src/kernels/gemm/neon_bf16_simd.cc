// Products with Arm's BFMMLA, which multiplies two rows of four bfloat16 by two columns.
#include "kernels/simd_target.h"

#if SWATH_ON_NEON64 && !defined(SWATH_CANNOT_BUILD_NEON_BF16)
#include "kernels/accepts_only.h"
#include "kernels/gemm/narrow.h"
#include "kernels/gemm/spilled.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::bfmmla {
namespace {

// A register of sums is a 2 x 2 square. For 6 rows and 16 columns there are 24, which leaves room
// for three pairs of rows and the weights.
struct Squares {
  static constexpr int kRows = 6, kColumns = 16;

  // Narrowed rows have one tap. A tile that is short repeats its last row.
  template <int kPairs, int kWidth>
  static void sum_tile(const FloatRuns<BFloat16>& runs, int64_t first_row, int64_t rows,
                       const uint8_t* panel, float* sums) {
    const uint8_t* starts[2 * kPairs];
    SWATH_UNROLL for (int r = 0; r < 2 * kPairs; ++r) {
      starts[r] = runs.start(first_row + std::min<int64_t>(r, rows - 1), 0);
    }
    float32x4_t squares[kPairs][kWidth / 2] = {};
    const int64_t bytes = runs.bytes();
    for (int64_t k = 0; k < bytes; k += 8, panel += 8 * kWidth) {
      uint8x16_t pairs[kPairs];
      SWATH_UNROLL for (int p = 0; p < kPairs; ++p) {
        pairs[p] = vcombine_u8(vld1_u8(starts[2 * p] + k), vld1_u8(starts[2 * p + 1] + k));
      }
      SWATH_UNROLL for (int i = 0; i < kWidth / 2; ++i) {
        const uint8x16_t columns = vld1q_u8(panel + 16 * i);
        SWATH_UNROLL for (int p = 0; p < kPairs; ++p) {
          float32x4_t square = squares[p][i];  // an operand in an array would keep it in memory
          asm(".arch_extension bf16\n\tbfmmla %0.4s, %1.8h, %2.8h"
              : "+w"(square)
              : "w"(pairs[p]), "w"(columns));
          squares[p][i] = square;
        }
      }
    }
    SWATH_UNROLL for (int p = 0; p < kPairs; ++p) {
      SWATH_UNROLL for (int i = 0; i < kWidth / 2; i += 2) {
        const FloatVec left(squares[p][i]), right(squares[p][i + 1]);
        float* to = sums + 2 * (p * kColumns + i);
        hn::Store(hn::ConcatLowerLower(kFloats, right, left), kFloats, to);
        hn::Store(hn::ConcatUpperUpper(kFloats, right, left), kFloats, to + kColumns);
      }
    }
  }

  static void sum(const FloatRuns<BFloat16>& runs, int64_t first_row, int64_t rows,
                  const uint8_t* panel, int64_t width, float* sums) {
    static constexpr decltype(&sum_tile<1, 4>) kTiles[2][4] = {
        {sum_tile<1, 4>, sum_tile<1, 8>, sum_tile<1, 12>, sum_tile<1, 16>},
        {sum_tile<3, 4>, sum_tile<3, 8>, sum_tile<3, 12>, sum_tile<3, 16>}};
    kTiles[rows > 2 ? 1 : 0][width / kLanes - 1](runs, first_row, rows, panel, sums);
  }
};

constexpr Kernel<GemmFamily> kRows[] = {
    {"bf16", accepts_only<gemm_types(DType::kBFloat16)>,
     gemm::with_narrowing<4>(gemm::spilling_kernel<Squares, BFloat16>(28))}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::bfmmla
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_TIER_ROWS(GemmFamily, kNeonBf16, bfmmla::kRows);
#endif
