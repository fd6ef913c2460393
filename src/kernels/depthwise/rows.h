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

// A row's operands under their own type.
template <class Lanes>
struct TypedRow {
  using T = typename Lanes::Sum;
  static constexpr int kChannels = kLanes * Lanes::kPerLane;

  HWY_INLINE explicit TypedRow(const DepthwiseRow& row)
      : x(static_cast<const T*>(row.x)),
        weights(static_cast<const T*>(row.weights)),
        scales(static_cast<const T*>(row.scales)),
        bias(static_cast<const T*>(row.bias)),
        addend(static_cast<const T*>(row.addend)),
        y(static_cast<T*>(row.y)) {}

  static HWY_INLINE FloatVec load(const T* from) { return hn::LoadU(kFloats, lanes_at(from)); }

  // Without scales, the sums may as well start from the bias.
  HWY_INLINE void start(FloatVec (&sums)[kPixels], int64_t channel) const {
    const FloatVec first = scales == nullptr ? load(bias + channel) : splat(0);
    SWATH_UNROLL for (FloatVec& sum : sums) sum = first;
  }
  HWY_INLINE void scale(FloatVec (&sums)[kPixels], int64_t channel) const {
    if (scales == nullptr) return;
    const FloatVec factor = load(scales + channel), term = load(bias + channel);
    SWATH_UNROLL for (FloatVec& sum : sums) sum = Lanes::scaled(sum, factor, term);
  }

  const T *x, *weights, *scales, *bias, *addend;
  T* y;
};

// `kPixels` outputs from `pixel` on, for every channel. Each input is loaded once for each row of
// the kernel. Only a tile at an edge tests which of its inputs and outputs exist.
template <class Lanes, int kKernel, int kStride, bool kGroups, bool kEdge>
HWY_NOINLINE void convolve_tile(const DepthwiseRow& given, int64_t pixel, uint32_t inside) {
  constexpr int kInputs = (kPixels - 1) * kStride + kKernel;
  constexpr int kChannels = TypedRow<Lanes>::kChannels;
  const DepthwiseRow row = given;
  const TypedRow<Lanes> io(row);
  const int64_t outputs = row.output_width - pixel;
  const int64_t first_input = (pixel * kStride - row.pad_before) * row.x_pixel_stride;
  const hn::RebindToSigned<Floats> di;
  const auto group_starts = hn::Iota(di, 0) & hn::Set(di, static_cast<int32_t>(-row.group));
  const auto* weights = io.weights;
  for (int64_t next = 0; next < row.channels;
       next += kChannels, weights += row.weights_per_vector) {
    const int64_t channel = std::min(next, row.channels - kChannels);
    FloatVec sums[kPixels];
    io.start(sums, channel);
    for (const DepthwiseTap& tap : row.taps) {
      FloatVec w[kKernel];
      SWATH_UNROLL for (int k = 0; k < kKernel; ++k) {
        w[k] = io.load(weights + tap.weights + k * kChannels);
      }
      const auto sources =
          hn::IndicesFromVec(kFloats, group_starts + hn::Set(di, kGroups ? tap.input : 0));
      int64_t at = tap.x + first_input + channel;
      SWATH_UNROLL for (int i = 0; i < kInputs; ++i, at += row.x_pixel_stride) {
        // Otherwise the compiler keeps an address or a test for each input, and spills them.
        asm("" : "+r"(at), "+r"(inside));
        if (kEdge && HWY_UNLIKELY((inside >> i & 1) == 0)) continue;
        FloatVec x = io.load(io.x + at);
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
    io.scale(sums, channel);
    auto* y = io.y + pixel * row.y_pixel_stride + channel;
    const FloatVec low = Lanes::all(row.low);
    const FloatVec high = Lanes::all(row.high);
    if (HWY_LIKELY(row.addend == nullptr)) {
      SWATH_UNROLL for (int p = 0; p < kPixels; ++p) {
        if (kEdge && p >= outputs) break;
        hn::StoreU(clamp_lanes<Lanes>(sums[p], low, high), kFloats,
                   lanes_at(y + p * row.y_pixel_stride));
      }
      continue;
    }
    // The lanes that a last vector stepped back over are finished, and may have been the addend.
    const auto finished = hn::FirstN(kFloats, (next - channel) / Lanes::kPerLane);
    const auto* addend = io.addend + pixel * row.addend_pixel_stride + channel;
    SWATH_UNROLL for (int p = 0; p < kPixels; ++p) {
      if (kEdge && p >= outputs) break;
      const FloatVec sum = Lanes::add(sums[p], io.load(addend + p * row.addend_pixel_stride));
      float* to = lanes_at(y + p * row.y_pixel_stride);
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

HWY_INLINE FloatVec load_lanes(const void* from, int64_t count) {
  return count == kLanes ? hn::LoadU(kFloats, lanes_at(from))
                         : load_first(kFloats, lanes_at(from), count);
}

// The same sums in the same order for any window, at one load for each multiplication.
template <class Lanes, bool kWholeVectors>
void convolve_any(const DepthwiseRow& given) {
  constexpr int kChannels = TypedRow<Lanes>::kChannels;
  const DepthwiseRow row = given;
  const TypedRow<Lanes> io(row);
  const int64_t count = kWholeVectors ? kChannels : row.channels;
  for (int64_t pixel = 0; pixel < row.output_width; pixel += kPixels) {
    const int64_t outputs = std::min<int64_t>(kPixels, row.output_width - pixel);
    const auto* weights = io.weights;
    for (int64_t next = 0; next < row.channels;
         next += kChannels, weights += row.weights_per_vector) {
      const int64_t channel = std::min(next, row.channels - count);
      FloatVec sums[kPixels];
      io.start(sums, channel);
      for (const DepthwiseTap& tap : row.taps) {
        for (int64_t k = 0; k < row.kernel; ++k) {
          const FloatVec w = io.load(weights + tap.weights + k * kChannels);
          int64_t input = pixel * row.stride - row.pad_before + k * row.dilation;
          SWATH_UNROLL for (int p = 0; p < kPixels; ++p, input += row.stride) {
            if (input < 0 || input >= row.input_width) continue;
            const auto* x = io.x + (tap.x + input * row.x_pixel_stride + channel);
            Lanes::add_product(sums[p], load_lanes(x, count / Lanes::kPerLane), w);
          }
        }
      }
      io.scale(sums, channel);
      HWY_ALIGN float stored[kPixels * kLanes];
      SWATH_UNROLL for (int p = 0; p < kPixels; ++p)
          hn::Store(sums[p], kFloats, stored + p * kLanes);
      for (int64_t p = 0; p < outputs; ++p) {
        // Only the lanes that the previous vector has not finished.
        const int64_t finished = (next - channel) / Lanes::kPerLane;
        const int64_t fresh = count / Lanes::kPerLane - finished;
        FloatVec sum = load_lanes(stored + p * kLanes + finished, fresh);
        if (row.addend != nullptr) {
          sum = Lanes::add(
              sum, load_lanes(io.addend + (pixel + p) * row.addend_pixel_stride + next, fresh));
        }
        sum = clamp_lanes<Lanes>(sum, Lanes::all(row.low), Lanes::all(row.high));
        float* y = lanes_at(io.y + (pixel + p) * row.y_pixel_stride + next);
        fresh == kLanes ? hn::StoreU(sum, kFloats, y) : store_first(sum, kFloats, y, fresh);
      }
    }
  }
}

template <class Lanes>
const char* needs_type(const DepthwiseFamily::Problem& problem) {
  return problem.dtype == dtype_of<typename Lanes::Sum>() ? nullptr : "its own type";
}

template <class Lanes>
const char* needs_a_vector(const DepthwiseFamily::Problem& problem) {
  return problem.channels >= TypedRow<Lanes>::kChannels ? needs_type<Lanes>(problem)
                                                        : "a whole vector of channels";
}

template <class Lanes, int kKernel, int kStride, bool kGroups>
const char* needs(const DepthwiseFamily::Problem& problem) {
  if (kGroups && (problem.group < 2 || kLanes % problem.group != 0))
    return "groups that fill a vector";
  if (problem.kernel != kKernel || problem.stride != kStride) return "its own width and stride";
  return problem.dilation == 1 ? needs_a_vector<Lanes>(problem) : "no dilation";
}

}  // namespace swath::kernels::SWATH_TIER::depthwise
HWY_AFTER_NAMESPACE();
