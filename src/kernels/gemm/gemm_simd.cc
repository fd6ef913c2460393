#include "kernels/gemm/tiles.h"

namespace swath::kernels::SWATH_TIER::gemm {
namespace {

constexpr Kernel<GemmFamily> kRows[] = {{"f32", accepts_all, kMultiply<FloatLanes>}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::gemm

SWATH_EXPORT_ROWS(GemmFamily, gemm::kRows);
