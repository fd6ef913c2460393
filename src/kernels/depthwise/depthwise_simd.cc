#include "kernels/depthwise/depthwise.h"

#include "base/arithmetic.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// Eight sums keep two FMA units busy, and leave room in 16 registers for seven weights and an
// input.
constexpr int kPixels = 8;

// Bit i is set if `first + i` is in [0, end), for i below `count`.
HWY_INLINE uint32_t inside_bits(int64_t first, int64_t end, int64_t count) {
  const int64_t low = std::clamp<int64_t>(-first, 0, count);
  const int64_t high = std::clamp<int64_t>(end - first, low, count);
  return (1U << high) - (1U << low);
}

// `kPixels` outputs from `pixel` on, for every channel. Each input is loaded once for each row of
// the kernel. Only a tile at an edge tests which of its inputs and outputs exist.
template <int kKernel, int kStride, bool kEdge>
HWY_NOINLINE void convolve_tile(const DepthwiseRow& given, int64_t pixel, uint32_t inside) {
  constexpr int kInputs = (kPixels - 1) * kStride + kKernel;
  const DepthwiseRow row = given;
  const int64_t outputs = row.output_width - pixel;
  const int64_t first_input = (pixel * kStride - row.pad_before) * row.x_pixel_stride;
  const float* weights = row.weights;
  for (int64_t next = 0; next < row.channels; next += kLanes, weights += row.weights_per_vector) {
    const int64_t channel = std::min(next, row.channels - kLanes);
    FloatVec sums[kPixels];
    SWATH_UNROLL for (FloatVec& sum : sums) sum = hn::Load(kFloats, weights);
    for (const DepthwiseTap& tap : row.taps) {
      FloatVec w[kKernel];
      SWATH_UNROLL for (int k = 0; k < kKernel; ++k) {
        w[k] = hn::Load(kFloats, weights + tap.weights + k * kLanes);
      }
      int64_t at = tap.x + first_input + channel;
      SWATH_UNROLL for (int i = 0; i < kInputs; ++i, at += row.x_pixel_stride) {
        // Otherwise the compiler keeps an address or a test for each input, and spills them.
        asm("" : "+r"(at), "+r"(inside));
        if (kEdge && HWY_UNLIKELY((inside >> i & 1) == 0)) continue;
        FloatVec x = hn::LoadU(kFloats, row.x + at);
#if HWY_ARCH_X86
        asm("" : "+v"(x.raw));  // or else each multiplication loads it again
#endif
        SWATH_UNROLL for (int p = 0; p < kPixels; ++p) {
          const int k = i - p * kStride;
          if (k >= 0 && k < kKernel) sums[p] = hn::MulAdd(x, w[k], sums[p]);
        }
      }
    }
    float* y = row.y + pixel * row.y_pixel_stride + channel;
    const FloatVec low = splat(row.low);
    const FloatVec high = splat(row.high);
    if (HWY_LIKELY(row.addend == nullptr)) {
      SWATH_UNROLL for (int p = 0; p < kPixels; ++p) {
        if (kEdge && p >= outputs) break;
        hn::StoreU(clamp(sums[p], low, high), kFloats, y + p * row.y_pixel_stride);
      }
      continue;
    }
    // The lanes that a last vector stepped back over are finished, and may have been the addend.
    const auto finished = hn::FirstN(kFloats, next - channel);
    const float* addend = row.addend + pixel * row.addend_pixel_stride + channel;
    SWATH_UNROLL for (int p = 0; p < kPixels; ++p) {
      if (kEdge && p >= outputs) break;
      const FloatVec sum = sums[p] + hn::LoadU(kFloats, addend + p * row.addend_pixel_stride);
      float* to = y + p * row.y_pixel_stride;
      hn::StoreU(hn::IfThenElse(finished, hn::LoadU(kFloats, to), clamp(sum, low, high)), kFloats,
                 to);
    }
  }
}

template <int kKernel, int kStride>
void convolve(const DepthwiseRow& row) {
  constexpr int kInputs = (kPixels - 1) * kStride + kKernel;
  const int64_t end =
      std::min(row.input_width, (row.output_width - 1) * kStride + kKernel - row.pad_before);
  for (int64_t pixel = 0; pixel < row.output_width; pixel += kPixels) {
    const uint32_t inside = inside_bits(pixel * kStride - row.pad_before, end, kInputs);
    if (inside == (1U << kInputs) - 1) {
      convolve_tile<kKernel, kStride, false>(row, pixel, inside);
    } else {
      convolve_tile<kKernel, kStride, true>(row, pixel, inside);
    }
  }
}

HWY_INLINE FloatVec load_channels(const float* from, int64_t count) {
  return count == kLanes ? hn::LoadU(kFloats, from) : load_first(kFloats, from, count);
}

// The same sums in the same order for any window, at one load for each multiplication.
template <bool kWholeVectors>
void convolve_any(const DepthwiseRow& given) {
  const DepthwiseRow row = given;
  const int64_t count = kWholeVectors ? kLanes : row.channels;
  for (int64_t pixel = 0; pixel < row.output_width; pixel += kPixels) {
    const int64_t outputs = std::min<int64_t>(kPixels, row.output_width - pixel);
    const float* weights = row.weights;
    for (int64_t next = 0; next < row.channels; next += kLanes, weights += row.weights_per_vector) {
      const int64_t channel = std::min(next, row.channels - count);
      FloatVec sums[kPixels];
      SWATH_UNROLL for (FloatVec& sum : sums) sum = hn::Load(kFloats, weights);
      for (const DepthwiseTap& tap : row.taps) {
        for (int64_t k = 0; k < row.kernel; ++k) {
          const FloatVec w = hn::Load(kFloats, weights + tap.weights + k * kLanes);
          int64_t input = pixel * row.stride - row.pad_before + k * row.dilation;
          SWATH_UNROLL for (int p = 0; p < kPixels; ++p, input += row.stride) {
            if (input < 0 || input >= row.input_width) continue;
            const float* x = row.x + (tap.x + input * row.x_pixel_stride + channel);
            sums[p] = hn::MulAdd(load_channels(x, count), w, sums[p]);
          }
        }
      }
      HWY_ALIGN float stored[kPixels * kLanes];
      SWATH_UNROLL for (int p = 0; p < kPixels; ++p)
          hn::Store(sums[p], kFloats, stored + p * kLanes);
      for (int64_t p = 0; p < outputs; ++p) {
        // Only the lanes that the previous vector has not finished.
        const int64_t fresh = count - (next - channel);
        FloatVec sum = load_channels(stored + p * kLanes + (next - channel), fresh);
        if (row.addend != nullptr) {
          sum += load_channels(row.addend + (pixel + p) * row.addend_pixel_stride + next, fresh);
        }
        sum = clamp(sum, splat(row.low), splat(row.high));
        float* y = row.y + (pixel + p) * row.y_pixel_stride + next;
        fresh == kLanes ? hn::StoreU(sum, kFloats, y) : store_first(sum, kFloats, y, fresh);
      }
    }
  }
}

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

const char* needs_a_vector(const DepthwiseFamily::Problem& problem) {
  return problem.channels >= kLanes ? nullptr : "a whole vector of channels";
}

template <int kKernel, int kStride>
const char* needs(const DepthwiseFamily::Problem& problem) {
  if (problem.kernel != kKernel || problem.stride != kStride) return "its own width and stride";
  return problem.dilation == 1 ? needs_a_vector(problem) : "no dilation";
}

template <int kKernel, int kStride>
constexpr Kernel<DepthwiseFamily> row(const char* name) {
  return {name, needs<kKernel, kStride>, {convolve<kKernel, kStride>, spread, kLanes}};
}

constexpr Kernel<DepthwiseFamily> kRows[] = {
    row<3, 1>("k3_s1"),
    row<3, 2>("k3_s2"),
    row<5, 1>("k5_s1"),
    row<5, 2>("k5_s2"),
    row<7, 1>("k7_s1"),
    row<7, 2>("k7_s2"),
    {"any_window", needs_a_vector, {convolve_any<true>, spread, kLanes}},
    {"few_channels", accepts_all, {convolve_any<false>, spread, kLanes}},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(DepthwiseFamily, kRows);
