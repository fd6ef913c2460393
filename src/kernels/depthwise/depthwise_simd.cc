#include "kernels/depthwise/tiles.h"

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

template <class Lanes>
const char* needs_type(const DepthwiseFamily::Problem& problem) {
  return problem.dtype == dtype_of<typename Lanes::Sum>() ? nullptr : "its own type";
}

template <class Lanes>
const char* needs_a_vector(const DepthwiseFamily::Problem& problem) {
  return problem.channels >= kChannels<Lanes> ? needs_type<Lanes>(problem)
                                              : "a whole vector of channels";
}

template <class Lanes, int kKernel, int kStride, bool kGroups>
const char* needs(const DepthwiseFamily::Problem& problem) {
  if (kGroups && (problem.group < 2 || kLanes % problem.group != 0))
    return "groups that fill a vector";
  if (problem.kernel != kKernel || problem.stride != kStride) return "its own width and stride";
  return needs_a_vector<Lanes>(problem);
}

template <int kKernel, int kStride, bool kGroups = false>
constexpr Kernel<DepthwiseFamily> row(const char* name) {
  return {name,
          needs<FloatLanes, kKernel, kStride, kGroups>,
          {convolve<FloatLanes, kKernel, kStride, kGroups>, spread, kLanes, kGroups}};
}

constexpr Kernel<DepthwiseFamily> kRows[] = {
    row<3, 1, true>("k3_s1_groups"),
    row<3, 2, true>("k3_s2_groups"),
    row<3, 1>("k3_s1"),
    row<3, 2>("k3_s2"),
    row<5, 1>("k5_s1"),
    row<5, 2>("k5_s2"),
    row<7, 1>("k7_s1"),
    row<7, 2>("k7_s2"),
    {"any_window", needs_a_vector<FloatLanes>, {convolve_any<FloatLanes, true>, spread, kLanes}},
    {"few_channels", needs_type<FloatLanes>, {convolve_any<FloatLanes, false>, spread, kLanes}},
};

#if SWATH_ON_NEON64
template <int kKernel, int kStride>
constexpr Kernel<DepthwiseFamily> half_row(const char* name) {
  return {name,
          needs<Float16Lanes, kKernel, kStride, false>,
          {convolve<Float16Lanes, kKernel, kStride, false>, nullptr, 2 * kLanes}};
}

constexpr Kernel<DepthwiseFamily> kHalfRows[] = {
    half_row<3, 1>("f16_k3_s1"),
    half_row<3, 2>("f16_k3_s2"),
    half_row<5, 1>("f16_k5_s1"),
    half_row<5, 2>("f16_k5_s2"),
    half_row<7, 1>("f16_k7_s1"),
    half_row<7, 2>("f16_k7_s2"),
    {"f16_any_window",
     needs_a_vector<Float16Lanes>,
     {convolve_any<Float16Lanes, true>, nullptr, 2 * kLanes}},
    {"f16_few_channels",
     needs_type<Float16Lanes>,
     {convolve_any<Float16Lanes, false>, nullptr, 2 * kLanes}},
};
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::depthwise
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(DepthwiseFamily, depthwise::kRows);

#if SWATH_ON_NEON64
SWATH_EXPORT_TIER_ROWS(DepthwiseFamily, kNeonFp16, depthwise::kHalfRows);
#endif
