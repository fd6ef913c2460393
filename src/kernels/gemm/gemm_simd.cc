#include "kernels/gemm/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::gemm {
namespace {

struct FloatStep {
  static HWY_INLINE void add(FloatVec& sum, FloatVec a, FloatVec b) { sum = hn::MulAdd(a, b, sum); }
};

constexpr Kernel<GemmFamily> kRows[] = {{"f32", accepts_all, kMultiply<FloatSums<FloatStep>>}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::gemm
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(GemmFamily, gemm::kRows);
