// Quantized products with Arm's SDOT, which adds four int8 x int8 products to each lane.
#include "kernels/opaque.h"
#include "kernels/quantized_gemm/finish.h"

#if SWATH_ON_NEON64
#if HWY_COMPILER_CLANG
HWY_PUSH_ATTRIBUTES("+crypto+dotprod")
#else
HWY_PUSH_ATTRIBUTES("arch=armv8.2-a+crypto+dotprod")
#endif
#include "kernels/quantized_gemm/depthwise_pixels.h"
#include "kernels/quantized_gemm/tiles.h"

namespace swath::kernels::SWATH_TIER {
namespace {

// 4 x 4 sums, four vectors of weights and four rows take 24 of 32 registers.
struct Quads {
  static constexpr LevelForm kForm = LevelForm::kSigned;
  static constexpr int kRows = 4, kVectors = 4, kGroup = 4, kStep = 8, kSpeed = 28;

  // For each lane of the rows from kLane to kEnd.
  template <int kEnd, int kLane = 0, int kR, int kV>
  static HWY_INLINE void add_lanes(IntVec (&sums)[kR][kV], const int8x16_t (&levels)[kR],
                                   const int8_t*& weights) {
    int8x16x4_t columns;
    if constexpr (kV == 4) {
      columns = vld1q_s8_x4(weights);
    } else {
      SWATH_UNROLL
      for (int v = 0; v < kV; ++v) columns.val[v] = vld1q_s8(weights + 16 * v);
    }
    weights = opaque(weights + 16 * kV);
    SWATH_UNROLL
    for (int v = 0; v < kV; ++v) {
      SWATH_UNROLL
      for (int r = 0; r < kR; ++r) {
        sums[r][v].raw = vdotq_laneq_s32(sums[r][v].raw, columns.val[v], levels[r], kLane);
      }
    }
    if constexpr (kLane + 1 < kEnd) add_lanes<kEnd, kLane + 1>(sums, levels, weights);
  }

  template <int kR, int kV>
  static HWY_INLINE void step(IntVec (&sums)[kR][kV], const uint8_t* const (&rows)[kR], int64_t k,
                              const int8_t* weights) {
    int8x16_t levels[kR];
    SWATH_UNROLL
    for (int r = 0; r < kR; ++r) {
      levels[r] = vreinterpretq_s8_u8(vcombine_u8(vld1_u8(rows[r] + k), vdup_n_u8(0)));
    }
    add_lanes<2>(sums, levels, weights);
  }

  template <int kR, int kV>
  static HWY_INLINE void two_steps(IntVec (&sums)[kR][kV], const uint8_t* const (&rows)[kR],
                                   int64_t k, const int8_t*& weights) {
    int8x16_t levels[kR];
    SWATH_UNROLL
    for (int r = 0; r < kR; ++r) levels[r] = vreinterpretq_s8_u8(vld1q_u8(rows[r] + k));
    add_lanes<4>(sums, levels, weights);
  }
};

struct FourTaps {
  static constexpr LevelForm kForm = LevelForm::kSigned;
  static constexpr int kGroup = 4;
  using Weight = int8_t;

  static HWY_INLINE void step(IntVec (&sums)[4], const ByteVec (&levels)[4],
                              const int8_t* weights) {
    IntVec quads[4];
    zip_bytes(levels[0], levels[1], levels[2], levels[3], quads);
    SWATH_UNROLL
    for (int v = 0; v < 4; ++v) {
      sums[v].raw =
          vdotq_s32(sums[v].raw, vreinterpretq_s8_s32(quads[v].raw), vld1q_s8(weights + 16 * v));
    }
  }
};

constexpr Kernel<QuantizedGemmFamily> kRows[] = {{"dot", accepts_all, kMatrixKernel<Quads>}};

constexpr Kernel<QuantizedDepthwiseFamily> kDepthwiseRows[] = {
    {"dot", needs_symmetric_weights, kDepthwiseKernel<FourTaps>}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_POP_ATTRIBUTES

SWATH_EXPORT_TIER_ROWS(QuantizedGemmFamily, kNeonDot, kRows);
SWATH_EXPORT_TIER_ROWS(QuantizedDepthwiseFamily, kNeonDot, kDepthwiseRows);
#endif
