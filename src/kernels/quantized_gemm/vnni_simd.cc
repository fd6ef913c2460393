// Quantized products with VNNI, which adds four uint8 x int8 products to each lane.
#include "kernels/quantized_gemm/finish.h"
#include "kernels/vnni.h"

#if defined(SWATH_VNNI)
HWY_BEFORE_NAMESPACE();
#include "kernels/quantized_gemm/depthwise_pixels.h"
#include "kernels/quantized_gemm/tiles.h"

namespace swath::kernels::SWATH_TIER {
namespace {

// With the intrinsic, GCC 12 copies each sum to another register and back at every step.
HWY_INLINE void add_quads(IntVec& sums, IntVec levels, IntVec weights) {
  auto sum = sums.raw;  // an operand that is a member would keep the whole tile in memory
  asm(SWATH_VNNI("vpdpbusd %2, %1, %0") : "+v"(sum) : "v"(levels.raw), "v"(weights.raw));
  sums.raw = sum;
}

HWY_INLINE IntVec load_weights(const int8_t* weights, int vector) {
  return hn::BitCast(kInts, hn::Load(hn::ScalableTag<int8_t>(), weights + vector * kByteLanes));
}

// 6 x 4 sums, four vectors of weights and a broadcast take 29 of 32 registers. With 16
// registers, 6 x 2 take 15.
struct Quads {
  static constexpr LevelForm kForm = LevelForm::kUnsigned;
  static constexpr int kRows = 6, kVectors = kVectorRegisters / 8, kGroup = 4, kStep = 4;
  static constexpr int kSpeed = 25 * kLanes / 4;

  template <int kR, int kV>
  static HWY_INLINE void step(IntVec (&sums)[kR][kV], const uint8_t* const (&rows)[kR], int64_t k,
                              const int8_t* weights) {
    IntVec columns[kV];
    SWATH_UNROLL
    for (int v = 0; v < kV; ++v) columns[v] = load_weights(weights, v);
    SWATH_UNROLL
    for (int r = 0; r < kR; ++r) {
      const IntVec levels = broadcast_four_bytes(rows[r] + k);
      SWATH_UNROLL
      for (int v = 0; v < kV; ++v) add_quads(sums[r][v], levels, columns[v]);
    }
  }
};

struct FourTaps {
  static constexpr LevelForm kForm = LevelForm::kUnsigned;
  static constexpr int kGroup = 4;
  using Weight = int8_t;

  static HWY_INLINE void step(IntVec (&sums)[4], const ByteVec (&levels)[4],
                              const int8_t* weights) {
    IntVec quads[4];
    zip_bytes(levels[0], levels[1], levels[2], levels[3], quads);
    SWATH_UNROLL
    for (int v = 0; v < 4; ++v) add_quads(sums[v], quads[v], load_weights(weights, v));
  }
};

constexpr Kernel<QuantizedGemmFamily> kRows[] = {{"dot", accepts_all, kMatrixKernel<Quads>}};

constexpr Kernel<QuantizedDepthwiseFamily> kDepthwiseRows[] = {
    {"dot", needs_symmetric_weights, kDepthwiseKernel<FourTaps>}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_TIER_ROWS(QuantizedGemmFamily, SWATH_VNNI_ISA, kRows);
SWATH_EXPORT_TIER_ROWS(QuantizedDepthwiseFamily, SWATH_VNNI_ISA, kDepthwiseRows);
#endif
