// Matrix products in bfloat16 on AVX-512, and in float16 on Arm.
#include "kernels/gemm/tiles.h"

#if HWY_TARGET == HWY_AVX3
#include "kernels/gemm/narrow.h"
#endif

#if HWY_TARGET == HWY_AVX3 || SWATH_ON_NEON64
HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::half_gemm {
namespace {

#if SWATH_ON_X86
// Each lane of an operand holds two steps of depth, and each lane of a sum one float32.
struct BFloat16Lanes : FloatLanes {
  using Operand = BFloat16;

  static HWY_INLINE void add_product(FloatVec& sum, FloatVec a, FloatVec b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
};

constexpr Kernel<GemmFamily> kRows[] = {[] {
  Kernel<GemmFamily> row = gemm::row_for<BFloat16Lanes>("bf16", {.group = 2}, 4 * kLanes);
  row.function = gemm::with_narrowing<2>(row.function);
  return row;
}()};
#else
constexpr Kernel<GemmFamily> kRows[] = {gemm::row_for<Float16Lanes>("f16", {}, 4 * kLanes)};
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::half_gemm
HWY_AFTER_NAMESPACE();

#if SWATH_ON_X86
SWATH_EXPORT_TIER_ROWS(GemmFamily, kAvx512Bf16, half_gemm::kRows);
#else
SWATH_EXPORT_TIER_ROWS(GemmFamily, kNeonFp16, half_gemm::kRows);
#endif
#endif
