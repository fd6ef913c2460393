// One row of a depthwise convolution, for each kind of lane. For `*_simd.cc` files.
#pragma once

#include "base/arithmetic.h"
#include "kernels/depthwise/depthwise.h"
#include "kernels/lane_arithmetic.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::depthwise {

// Eight sums keep two FMA units busy, and leave room in 16 registers for seven weights and an
// input.
inline constexpr int kPixels = 8;

// Bit i is set if `first + i` is in [0, end), for i below `count`.
HWY_INLINE uint32_t inside_bits(int64_t first, int64_t end, int64_t count) {
  const int64_t low = std::clamp<int64_t>(-first, 0, count);
  const int64_t high = std::clamp<int64_t>(end - first, low, count);
  return (1U << high) - (1U << low);
}

// `kPixels` outputs from `pixel` on, for every channel. Each input is loaded once for each row of
// the kernel. Only a tile at an edge tests which of its inputs and outputs exist.
template <class Lanes, int kKernel, int kStride, bool kGroups, bool kEdge>
HWY_NOINLINE void convolve_tile(const DepthwiseRow& given, int64_t pixel, uint32_t inside) {
  constexpr int kInputs = (kPixels - 1) * kStride + kKernel;
  const DepthwiseRow row = given;
  const int64_t outputs = row.output_width - pixel;
  const int64_t first_input = (pixel * kStride - row.pad_before) * row.x_pixel_stride;
  const hn::RebindToSigned<Floats> di;
  const auto group_starts = hn::Iota(di, 0) & hn::Set(di, static_cast<int32_t>(-row.group));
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
      const auto sources =
          hn::IndicesFromVec(kFloats, group_starts + hn::Set(di, kGroups ? tap.input : 0));
      int64_t at = tap.x + first_input + channel;
      SWATH_UNROLL for (int i = 0; i < kInputs; ++i, at += row.x_pixel_stride) {
        // Otherwise the compiler keeps an address or a test for each input, and spills them.
        asm("" : "+r"(at), "+r"(inside));
        if (kEdge && HWY_UNLIKELY((inside >> i & 1) == 0)) continue;
        FloatVec x = hn::LoadU(kFloats, row.x + at);
        if constexpr (kGroups) x = hn::TableLookupLanes(x, sources);
#if HWY_ARCH_X86
        asm("" : "+v"(x.raw));  // or else each multiplication loads it again
#endif
        SWATH_UNROLL for (int p = 0; p < kPixels; ++p) {
          const int k = i - p * kStride;
          if (k >= 0 && k < kKernel) Lanes::add_product(sums[p], x, w[k]);
        }
      }
    }
    float* y = row.y + pixel * row.y_pixel_stride + channel;
    const FloatVec low = Lanes::all(row.low);
    const FloatVec high = Lanes::all(row.high);
    if (HWY_LIKELY(row.addend == nullptr)) {
      SWATH_UNROLL for (int p = 0; p < kPixels; ++p) {
        if (kEdge && p >= outputs) break;
        hn::StoreU(clamp_lanes<Lanes>(sums[p], low, high), kFloats, y + p * row.y_pixel_stride);
      }
      continue;
    }
    // The lanes that a last vector stepped back over are finished, and may have been the addend.
    const auto finished = hn::FirstN(kFloats, next - channel);
    const float* addend = row.addend + pixel * row.addend_pixel_stride + channel;
    SWATH_UNROLL for (int p = 0; p < kPixels; ++p) {
      if (kEdge && p >= outputs) break;
      const FloatVec sum =
          Lanes::add(sums[p], hn::LoadU(kFloats, addend + p * row.addend_pixel_stride));
      float* to = y + p * row.y_pixel_stride;
      hn::StoreU(
          hn::IfThenElse(finished, hn::LoadU(kFloats, to), clamp_lanes<Lanes>(sum, low, high)),
          kFloats, to);
    }
  }
}

template <class Lanes, int kKernel, int kStride, bool kGroups>
void convolve(const DepthwiseRow& row) {
  constexpr int kInputs = (kPixels - 1) * kStride + kKernel;
  const int64_t end =
      std::min(row.input_width, (row.output_width - 1) * kStride + kKernel - row.pad_before);
  for (int64_t pixel = 0; pixel < row.output_width; pixel += kPixels) {
    const uint32_t inside = inside_bits(pixel * kStride - row.pad_before, end, kInputs);
    if (inside == (1U << kInputs) - 1) {
      convolve_tile<Lanes, kKernel, kStride, kGroups, false>(row, pixel, inside);
    } else {
      convolve_tile<Lanes, kKernel, kStride, kGroups, true>(row, pixel, inside);
    }
  }
}

HWY_INLINE FloatVec load_channels(const float* from, int64_t count) {
  return count == kLanes ? hn::LoadU(kFloats, from) : load_first(kFloats, from, count);
}

// The same sums in the same order for any window, at one load for each multiplication.
template <class Lanes, bool kWholeVectors>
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
            Lanes::add_product(sums[p], load_channels(x, count), w);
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
          sum = Lanes::add(
              sum, load_channels(row.addend + (pixel + p) * row.addend_pixel_stride + next, fresh));
        }
        sum = clamp_lanes<Lanes>(sum, Lanes::all(row.low), Lanes::all(row.high));
        float* y = row.y + (pixel + p) * row.y_pixel_stride + next;
        fresh == kLanes ? hn::StoreU(sum, kFloats, y) : store_first(sum, kFloats, y, fresh);
      }
    }
  }
}

inline const char* needs_a_vector(const DepthwiseFamily::Problem& problem) {
  return problem.channels >= kLanes ? nullptr : "a whole vector of channels";
}

template <int kKernel, int kStride, bool kGroups>
const char* needs(const DepthwiseFamily::Problem& problem) {
  if (kGroups && (problem.group < 2 || kLanes % problem.group != 0))
    return "groups that fill a vector";
  if (problem.kernel != kKernel || problem.stride != kStride) return "its own width and stride";
  return problem.dilation == 1 ? needs_a_vector(problem) : "no dilation";
}

}  // namespace swath::kernels::SWATH_TIER::depthwise
HWY_AFTER_NAMESPACE();
