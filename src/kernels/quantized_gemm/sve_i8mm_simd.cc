// Quantized products with SVE's SMMLA. In each 128 bits, it multiplies two rows of eight int8 by
// two columns.
#include "kernels/simd_target.h"

#if SWATH_ON_NEON64 && !defined(SWATH_CANNOT_BUILD_SVE)
#include "kernels/quantized_gemm/spilled.h"
#include "kernels/sve.h"

SWATH_PUSH_SVE("+i8mm")
#include "kernels/gemm/sve_tiles.h"

namespace swath::kernels::SWATH_TIER::sve {
namespace {

// Pairing two rows takes an instruction, so a tile has three pairs and is eight vectors wide.
struct SquareProduct {
  static constexpr int kStepBytes = 8, kRowsPerVector = 2, kVectors = 8;

  static HWY_INLINE svint32_t zero() { return svdup_s32(0); }
  static HWY_INLINE svuint64_t broadcast(const uint8_t* const* starts, int64_t k) {
    return svzip1(svdup_u64(lane_at<uint64_t>(starts[0] + k)),
                  svdup_u64(lane_at<uint64_t>(starts[1] + k)));
  }
  static HWY_INLINE svint32_t add(svint32_t sums, svuint64_t rows, svuint8_t weights) {
    return svmmla(sums, svreinterpret_s8(rows), svreinterpret_s8(weights));
  }
  // The rows take turns every two columns.
  static HWY_INLINE void spill(svint32_t sums, int32_t* to, int64_t columns) {
    const svbool_t inside =
        svwhilelt_b32(int64_t{0}, std::min(columns, columns_per_vector<SquareProduct>()));
    const svint64_t pairs = svreinterpret_s64(sums);
    svst1(inside, to, svreinterpret_s32(svuzp1(pairs, pairs)));
    svst1(inside, to + kPanelColumns, svreinterpret_s32(svuzp2(pairs, pairs)));
  }
};

// The speed is that at 256 bits.
constexpr Kernel<QuantizedGemmFamily> kRows[] = {
    {"squares", accepts_all,
     spilling_level_kernel<SpillingUnit<SquareProduct>>(LevelForm::kSigned, 8, 112)}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::sve
HWY_POP_ATTRIBUTES

SWATH_EXPORT_TIER_ROWS(QuantizedGemmFamily, kSveI8mm, sve::kRows);
#endif
