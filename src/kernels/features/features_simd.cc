#include "kernels/features/corner_rows.h"
#include "kernels/features/flow_windows.h"
#include "kernels/features/hog_rows.h"
#include "kernels/features/region_rows.h"

namespace swath::kernels::SWATH_TIER {
namespace {

constexpr Kernel<FastFamily> kFastRows[] = {
    {"strongest", accepts_only<true>, {measure_fast, find_fast<true>}},
    {"all", accepts_only<false>, {measure_fast, find_fast<false>}},
};

constexpr Kernel<CornerFamily> kCornerRows[] = {
    {"i16", accepts_only<DType::kInt16>, {sum_products<int16_t>, respond, find_peaks}},
    {"f32", accepts_only<DType::kFloat32>, {sum_products<float>, respond, find_peaks}},
};

constexpr Kernel<FlowFamily> kFlowRows[] = {
    {"u8", accepts_all<std::monostate>, {measure_window, correlate_window}},
};

constexpr Kernel<HogFamily> kHogRows[] = {
    {"f32", accepts_all<std::monostate>, {vote, normalize_blocks}},
};

constexpr Kernel<AdaptiveFamily> kAdaptiveRows[] = {
    {"u8", accepts_only<DType::kUInt8>, threshold_at_means<uint8_t>},
    {"f32", accepts_only<DType::kFloat32>, threshold_at_means<float>},
};

constexpr Kernel<PixelRunFamily> kRunRows[] = {
    {"u8", accepts_all<std::monostate>, {find_runs, paint_runs}},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER

SWATH_EXPORT_ROWS(FastFamily, kFastRows);
SWATH_EXPORT_ROWS(CornerFamily, kCornerRows);
SWATH_EXPORT_ROWS(FlowFamily, kFlowRows);
SWATH_EXPORT_ROWS(HogFamily, kHogRows);
SWATH_EXPORT_ROWS(AdaptiveFamily, kAdaptiveRows);
SWATH_EXPORT_ROWS(PixelRunFamily, kRunRows);
