#include "kernels/remap/remap.h"

#include "kernels/remap/locate.h"
#include "kernels/remap/sample_blocks.h"
#include "kernels/remap/sample_bytes.h"
#include "kernels/remap/sample_floats.h"
#if HWY_TARGET == HWY_AVX3
#include "kernels/remap/sample_windows.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using namespace remap;

const char* needs_affine(const bool& perspective) {
  return perspective ? "a matrix without perspective" : nullptr;
}

constexpr Kernel<RemapProjectFamily> kProjectRows[] = {
    {"affine", needs_affine, project<false>},
    {"perspective", accepts_all, project<true>},
};

template <Interpolation kInterpolation, Phase kPhase>
const char* needs_phase(const Sampling& sampling) {
  if (sampling.interpolation != kInterpolation) return "its own interpolation";
  return sampling.phase() == kPhase ? nullptr : "uint8";
}

template <Interpolation kInterpolation, Phase kPhase>
constexpr Kernel<RemapLocateFamily> locate_row(const char* name) {
  return {name, needs_phase<kInterpolation, kPhase>, {locate<kInterpolation, kPhase>, classify}};
}

constexpr Kernel<RemapLocateFamily> kLocateRows[] = {
    locate_row<Interpolation::kLinear, Phase::kSteps>("linear_u8"),
    locate_row<Interpolation::kLinear, Phase::kFractions>("linear"),
    locate_row<Interpolation::kCubic, Phase::kFractions>("cubic"),
    locate_row<Interpolation::kNearest, Phase::kNone>("nearest"),
    locate_row<Interpolation::kFloor, Phase::kNone>("floor"),
};

// In the three predicates below, a count of zero accepts any number.

template <int kChannels>
const char* needs_steps(const Sampling& sampling) {
  if (sampling.phase() != Phase::kSteps) return "linear interpolation of uint8";
  return kChannels == 0 || sampling.channels == kChannels ? nullptr : "its number of channels";
}

template <int kPiece>
const char* needs_copy(const Sampling& sampling) {
  if (sampling.phase() != Phase::kNone) return "floor or nearest interpolation";
  return kPiece == 0 || sampling.pixel_bytes() <= kPiece ? nullptr : "smaller pixels";
}

template <class T, int kSide, int kLeastChannels>
const char* needs_fractions(const Sampling& sampling) {
  if (sampling.cell_side() != kSide) return "its own interpolation";
  if (sampling.dtype != dtype_of<T>()) return "its element type";
  return sampling.channels >= kLeastChannels ? nullptr : "more channels";
}

template <int kPiece>
constexpr Kernel<RemapFamily> copy_row(const char* name) {
  return {name, needs_copy<kPiece>, {copy_small_pixels<kPiece>, kPiece}};
}

template <class T, int kSide, class D = hn::Full128<float>, int kLeastChannels = 2>
constexpr Kernel<RemapFamily> channels_row(const char* name) {
  return {name,
          needs_fractions<T, kSide, kLeastChannels>,
          {across_channels<T, kSide, D>, kLanesOf<D> * sizeof(T)}};
}

template <class T, int kSide>
constexpr Kernel<RemapFamily> grey_row(const char* name) {
  return {name, needs_fractions<T, kSide, 0>, {across_pixels<T, kSide>, sizeof(T)}};
}

const char* needs_windows(const Sampling& sampling) {
  if (const char* lack = needs_steps<1>(sampling)) return lack;
  const bool fits = sampling.source.height < 1 << 15 && sampling.source.width < kPlaceRowStride;
  return fits ? nullptr : "under 32,768 rows and 65,536 columns";
}

const char* needs_blocks(const Sampling& sampling) {
  if (const char* lack = needs_windows(sampling)) return lack;
  return std::min(sampling.source.height, sampling.source.width) >= kBlockBytes ? nullptr
                                                                                : "a larger source";
}

constexpr Kernel<RemapFamily> kSampleRows[] = {
    {"linear_u8_c1_blocks", needs_blocks, {linear_grey_blocks, 1, true}},
    {"linear_u8_c1", needs_steps<1>, {linear_grey, 1}},
    {"linear_u8_c2", needs_steps<2>, {linear_packed<2>, 2}},
    {"linear_u8_c3", needs_steps<3>, {linear_packed<3>, 4}},
    {"linear_u8_c4", needs_steps<4>, {linear_packed<4>, 4}},
    {"linear_u8", needs_steps<0>, {linear_channels, 8}},
    copy_row<1>("copy_1"),
    copy_row<2>("copy_2"),
    copy_row<4>("copy_4"),
    copy_row<8>("copy_8"),
    copy_row<16>("copy_16"),
    {"copy", needs_copy<0>, {copy_large_pixels, 1}},
    channels_row<float, 2, Floats, std::max(kLanes, 8)>("linear_f32_deep"),
    channels_row<float, 2>("linear_f32"),
    grey_row<float, 2>("linear_f32_c1"),
    channels_row<uint16_t, 2>("linear_u16"),
    grey_row<uint16_t, 2>("linear_u16_c1"),
    channels_row<Float16, 2>("linear_f16"),
    grey_row<Float16, 2>("linear_f16_c1"),
    channels_row<uint8_t, 4>("cubic_u8"),
    grey_row<uint8_t, 4>("cubic_u8_c1"),
    channels_row<float, 4, Floats, std::max(kLanes, 8)>("cubic_f32_deep"),
    channels_row<float, 4>("cubic_f32"),
    grey_row<float, 4>("cubic_f32_c1"),
    channels_row<uint16_t, 4>("cubic_u16"),
    grey_row<uint16_t, 4>("cubic_u16_c1"),
    channels_row<Float16, 4>("cubic_f16"),
    grey_row<Float16, 4>("cubic_f16_c1"),
};

#if HWY_TARGET == HWY_AVX3
constexpr Kernel<RemapFamily> kVbmiRows[] = {
    {"linear_u8_c1_windows", needs_windows, {linear_grey_windows, 1, true}},
};
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(RemapProjectFamily, kProjectRows);
SWATH_EXPORT_ROWS(RemapLocateFamily, kLocateRows);
SWATH_EXPORT_ROWS(RemapFamily, kSampleRows);

#if HWY_TARGET == HWY_AVX3
SWATH_EXPORT_TIER_ROWS(RemapFamily, kAvx512Vbmi, kVbmiRows);
#endif
