// Products in float32 and int8 with SVE, whose instructions for them differ in little but name.
#include "kernels/simd_target.h"

#if SWATH_ON_NEON64 && !defined(SWATH_CANNOT_BUILD_SVE)
#include "kernels/accepts_only.h"
#include "kernels/gemm/runs.h"
#include "kernels/quantized_gemm/spilled.h"
#include "kernels/sve.h"

SWATH_PUSH_SVE("")
#include "kernels/gemm/sve_tiles.h"

namespace swath::kernels::SWATH_TIER::sve {
namespace {

// Each lane of a sum is one column of one row. 6 x 4 sums, four vectors of weights and a broadcast
// take 29 of 32 registers.
struct LaneProduct {
  static constexpr int kStepBytes = 4, kRowsPerVector = 1, kVectors = 4;

  static HWY_INLINE svuint32_t broadcast(const uint8_t* const* starts, int64_t k) {
    return svdup_u32(lane_at<uint32_t>(starts[0] + k));
  }
};

struct FloatProduct : LaneProduct {
  static HWY_INLINE svfloat32_t zero() { return svdup_f32(0); }
  static HWY_INLINE svfloat32_t add(svfloat32_t sums, svuint32_t rows, svuint8_t weights) {
    return svmla_m(svptrue_b8(), sums, svreinterpret_f32(rows), svreinterpret_f32(weights));
  }
};

struct QuadProduct : LaneProduct {
  static HWY_INLINE svint32_t zero() { return svdup_s32(0); }
  static HWY_INLINE svint32_t add(svint32_t sums, svuint32_t rows, svuint8_t weights) {
    return svdot(sums, svreinterpret_s8(rows), svreinterpret_s8(weights));
  }
  static HWY_INLINE void spill(svint32_t sums, int32_t* to, int64_t columns) {
    svst1(svwhilelt_b32(int64_t{0}, columns), to, sums);
  }
};

struct FloatEpilogue {
  HWY_INLINE void operator()(svfloat32_t sums, int64_t row, int64_t column) const {
    const svbool_t inside = svwhilelt_b32(column, block.columns);
    if (block.scales != nullptr) {
      sums = svmul_x(inside, sums, svld1(inside, static_cast<const float*>(block.scales) + column));
    }
    if (block.bias != nullptr) {
      sums = svadd_x(inside, sums, svld1(inside, static_cast<const float*>(block.bias) + column));
    }
    if (block.addend != nullptr) {
      const float* addend = static_cast<const float*>(block.addend) + row * block.addend_stride;
      sums = svadd_x(inside, sums, svld1(inside, addend + column));
    }
    svst1(inside, static_cast<float*>(block.c) + row * block.c_stride + column,
          svmin_x(inside, svmax_x(inside, sums, block.low), block.high));
  }

  GemmBlock block;
};

void multiply_floats(const GemmBlock& block) {
  const int64_t width = (block.columns + kLanes - 1) / kLanes * kLanes;
  sum_strips<FloatProduct>(FloatRuns<float>(block.a), 0, block.a.count,
                           static_cast<const uint8_t*>(block.b), width, FloatEpilogue{block});
}

// The speeds are those at 256 bits.
constexpr Kernel<GemmFamily> kRows[] = {
    {"f32",
     accepts_only<GemmTypes{}>,
     {multiply_floats, kLanes, kPanelColumns / kLanes, kTileRows, 1, {}, 16}}};

constexpr Kernel<QuantizedGemmFamily> kLevelRows[] = {
    {"dot", accepts_all,
     spilling_level_kernel<SpillingUnit<QuadProduct>>(LevelForm::kSigned, 4, 56)}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::sve
HWY_POP_ATTRIBUTES

SWATH_EXPORT_TIER_ROWS(GemmFamily, kSve, sve::kRows);
SWATH_EXPORT_TIER_ROWS(QuantizedGemmFamily, kSve, sve::kLevelRows);
#endif
