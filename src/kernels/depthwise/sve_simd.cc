// Depthwise convolution in float32 with SVE, for the usual windows.
#include "kernels/simd_target.h"

#if SWATH_ON_NEON64 && !defined(SWATH_CANNOT_BUILD_SVE)
#include "kernels/depthwise/depthwise.h"
#include "kernels/sve.h"

SWATH_PUSH_SVE("")
namespace swath::kernels::SWATH_TIER::sve_depthwise {
namespace {

// Weights are packed for 16 channels at any length of vector, and a shorter one takes them in
// parts.
constexpr int kPackedChannels = 16;
// Divides the widths of the usual networks.
constexpr int kTilePixels = 7;

// Some channels of one row of output.
struct Strip {
  const DepthwiseRows& rows;
  std::span<const DepthwiseTap> taps;
  int64_t channel, channels;
  // These start at `channel`. The addend may be null.
  const float *x, *weights, *addend;
  float* y;
};

// Where a tile reaches the padding, a load takes no lanes, and so gives zeros.
template <bool kMeetsPadding>
HWY_INLINE svfloat32_t load_input(const Strip& strip, int64_t line, int64_t pixel) {
  const bool exists = !kMeetsPadding || (pixel >= 0 && pixel < strip.rows.input_width);
  return svld1(svwhilelt_b32(int64_t{0}, exists ? strip.channels : 0),
               strip.x + (exists ? line + pixel * strip.rows.x_pixel_stride : 0));
}

HWY_INLINE void store_output(const Strip& strip, svbool_t lanes, int64_t pixel, svfloat32_t sum) {
  const DepthwiseRows& rows = strip.rows;
  if (pixel >= rows.output_width) return;
  if (strip.addend != nullptr) {
    sum = svadd_x(lanes, sum, svld1(lanes, strip.addend + pixel * rows.addend_pixel_stride));
  }
  svst1(lanes, strip.y + pixel * rows.y_pixel_stride,
        svmin_x(lanes, svmax_x(lanes, sum, rows.low), rows.high));
}

// SVE's vectors cannot be elements of an array, so the sums are a pack of arguments. The compiler
// loads each input once for all the pixels that read it.
template <int kKernel, int kStride, bool kMeetsPadding, int... kPixel, class... Sums>
HWY_INLINE void convolve_tile(const Strip& strip, int64_t pixel,
                              std::integer_sequence<int, kPixel...>, Sums... sums) {
  const DepthwiseRows& rows = strip.rows;
  const svbool_t lanes = svwhilelt_b32(int64_t{0}, strip.channels);
  const int64_t first = pixel * kStride - rows.pad_before;
  for (const DepthwiseTap& tap : strip.taps) {
    SWATH_UNROLL for (int k = 0; k < kKernel; ++k) {
      const svfloat32_t weight = svld1(lanes, strip.weights + tap.weights + k * kPackedChannels);
      ((sums = svmla_m(lanes, sums, weight,
                       load_input<kMeetsPadding>(strip, tap.x, first + (kPixel * kStride + k)))),
       ...);
    }
  }
  const auto* scales = static_cast<const float*>(rows.scales);
  const svfloat32_t scale = scales != nullptr ? svld1(lanes, scales + strip.channel) : svdup_f32(1);
  const svfloat32_t bias = svld1(lanes, static_cast<const float*>(rows.bias) + strip.channel);
  (store_output(strip, lanes, pixel + kPixel, svmad_x(lanes, sums, scale, bias)), ...);
}

template <int kKernel, int kStride, int... kPixel>
HWY_INLINE void convolve_strip(const Strip& strip, std::integer_sequence<int, kPixel...> pixels) {
  constexpr int kInputs = (kTilePixels - 1) * kStride + kKernel;
  for (int64_t pixel = 0; pixel < strip.rows.output_width; pixel += kTilePixels) {
    const int64_t first = pixel * kStride - strip.rows.pad_before;
    if (first >= 0 && first + kInputs <= strip.rows.input_width) {
      convolve_tile<kKernel, kStride, false>(strip, pixel, pixels, svdup_f32(0 * kPixel)...);
    } else {
      convolve_tile<kKernel, kStride, true>(strip, pixel, pixels, svdup_f32(0 * kPixel)...);
    }
  }
}

template <int kKernel, int kStride>
void convolve(const DepthwiseRows& given) {
  const DepthwiseRows rows = given;
  const auto* addend = static_cast<const float*>(rows.addend);
  for (int64_t channel = 0, count = 0; channel < rows.channels; channel += count) {
    // The last block of weights steps back to end with the channels.
    const int64_t block = channel / kPackedChannels;
    const int64_t lane =
        channel - std::min(block * kPackedChannels, rows.channels - kPackedChannels);
    count = std::min(static_cast<int64_t>(svcntw()), kPackedChannels - lane);
    for (int64_t row = 0; row < rows.count; ++row) {
      convolve_strip<kKernel, kStride>(
          {rows, rows.taps[row], channel, count, static_cast<const float*>(rows.x) + channel,
           static_cast<const float*>(rows.weights) + block * rows.weights_per_vector + lane,
           addend != nullptr ? addend + row * rows.addend_row_stride + channel : nullptr,
           static_cast<float*>(rows.y) + row * rows.y_row_stride + channel},
          std::make_integer_sequence<int, kTilePixels>());
    }
  }
}

template <int kKernel, int kStride>
const char* needs(const DepthwiseFamily::Problem& problem) {
  if (problem.dtype != DType::kFloat32) return "its own type";
  if (problem.kernel != kKernel || problem.stride != kStride) return "its own width and stride";
  return problem.group == 1 && problem.channels >= kPackedChannels ? nullptr
                                                                   : "16 groups of one channel";
}

template <int kKernel, int kStride>
constexpr Kernel<DepthwiseFamily> row(const char* name) {
  return {name, needs<kKernel, kStride>, {convolve<kKernel, kStride>, nullptr, kPackedChannels}};
}

constexpr Kernel<DepthwiseFamily> kRows[] = {row<3, 1>("k3_s1"), row<3, 2>("k3_s2"),
                                             row<5, 1>("k5_s1"), row<5, 2>("k5_s2"),
                                             row<7, 1>("k7_s1")};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::sve_depthwise
HWY_POP_ATTRIBUTES

SWATH_EXPORT_TIER_ROWS(DepthwiseFamily, kSve, sve_depthwise::kRows);
#endif
