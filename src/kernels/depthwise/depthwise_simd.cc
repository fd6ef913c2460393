#include "kernels/depthwise/rows.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::depthwise {
namespace {

void spread(const SpreadRow& given) {
  const SpreadRow row = given;
  const hn::RebindToSigned<Floats> di;
  const auto to_stride = std::ssize(row.sources);
  for (int64_t channel = 0; channel < to_stride; channel += kLanes) {
    const int32_t* sources = &row.sources[channel];
    const auto first =
        static_cast<int32_t>(std::min<int64_t>(sources[0], row.from_channels - kLanes));
    float* to = row.to + channel;
    if (first >= 0 && sources[kLanes - 1] - first < kLanes) {
      const auto lanes = hn::IndicesFromVec(kFloats, hn::LoadU(di, sources) - hn::Set(di, first));
      for (int64_t p = 0; p < row.pixels; ++p) {
        const FloatVec near = hn::LoadU(kFloats, row.from + p * row.from_pixel_stride + first);
        hn::Store(hn::TableLookupLanes(near, lanes), kFloats, to + p * to_stride);
      }
      continue;
    }
    for (int64_t p = 0; p < row.pixels; ++p) {
      const float* from = row.from + p * row.from_pixel_stride;
      for (int i = 0; i < kLanes; ++i) to[p * to_stride + i] = from[sources[i]];
    }
  }
}

constexpr auto& kRows = kTable<DepthwiseFamily, FloatLanes, spread>;
#if HWY_ARCH_ARM
constexpr auto& kHalfRows = kTable<HalfDepthwiseFamily, Float16Lanes, nullptr>;
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::depthwise
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(DepthwiseFamily, depthwise::kRows);

#if HWY_ARCH_ARM
#undef SWATH_TIER_ISA
#define SWATH_TIER_ISA kNeonFp16
SWATH_EXPORT_ROWS(HalfDepthwiseFamily, depthwise::kHalfRows);
#endif
