#include "kernels/gemm/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::gemm {
namespace {

constexpr Kernel<GemmFamily> kRows[] = {{"f32", accepts_all, kMultiply<FloatLanes>}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::gemm
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(GemmFamily, gemm::kRows);
