// The register tiles of a depthwise convolution, for each kind of lane. For `*_simd.cc` files.
//
// Every kernel here adds an output's products in the order of its taps, so the result does not
// depend on which of them computes it.
#pragma once

#include "base/arithmetic.h"
#include "kernels/depthwise/depthwise.h"
#include "kernels/lane_arithmetic.h"
#include "kernels/opaque.h"
#include "kernels/strided.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::depthwise {

// A tile has one or two rows of sums. It holds a row of weights for each, while the inputs pass
// through one register. Two rows of eight under seven weights take 31 registers, and one takes 16.
struct TileShape {
  int rows, columns;
  // Whether it takes only 3 x 3 windows whose rows all exist. Those have too few products to hide
  // a loop over their rows.
  bool unrolled = false;
};

template <class Lanes>
inline constexpr int kChannels = kLanes* Lanes::kPerLane;

// Bit i is set if `first + i` is in [0, end), for i below `count`.
HWY_INLINE uint32_t inside_bits(int64_t first, int64_t end, int64_t count) {
  const int64_t low = std::clamp<int64_t>(-first, 0, count);
  const int64_t high = std::clamp<int64_t>(end - first, low, count);
  return (1U << high) - (1U << low);
}

template <class T>
HWY_INLINE FloatVec load_vector(const void* numbers, int64_t index) {
  return hn::LoadU(kFloats, lanes_at(static_cast<const T*>(numbers) + index));
}

// Reads a row's pixels in order, perhaps leaving some out at either end.
#if !SWATH_ON_X86
struct PixelReader {
  // The pixel to point at, in a row that starts at `first`, which is negative in the padding.
  static int64_t start(int64_t first) { return std::max<int64_t>(0, first); }
  HWY_INLINE void reach(const char*&, int) const {}
  HWY_INLINE FloatVec read(const char*& x, int) const { return load_and_step(x, step); }

  int64_t step;
};
#else
// An x86 address can add an offset for nothing, so the pointer moves once in four pixels.
struct PixelReader {
  static int64_t start(int64_t first) { return first; }
  HWY_INLINE void reach(const char*& x, int i) const {
    if (i > 0 && i % 4 == 0) x = opaque(x + 2 * twice);
  }
  HWY_INLINE FloatVec read(const char* x, int i) const {
    const int64_t offsets[] = {0, step, twice, thrice};
    FloatVec pixel = hn::LoadU(kFloats, lanes_at(x + offsets[i % 4]));
    asm("" : "+v"(pixel.raw));  // or else each multiplication loads it again
    return pixel;
  }

  int64_t step, twice = opaque(2 * step), thrice = opaque(3 * step);
};
#endif

// Without scales, the sums may as well start from the bias.
template <class Lanes, int kColumns>
HWY_INLINE void start_sums(FloatVec (&sums)[kColumns], const DepthwiseRows& rows, int64_t channel) {
  const FloatVec first =
      rows.scales == nullptr ? load_vector<typename Lanes::Sum>(rows.bias, channel) : splat(0);
  SWATH_UNROLL for (FloatVec& sum : sums) sum = first;
}

template <class Lanes, int kColumns>
HWY_INLINE void scale_sums(FloatVec (&sums)[kColumns], const DepthwiseRows& rows, int64_t channel) {
  const FloatVec factor = load_vector<typename Lanes::Sum>(rows.scales, channel);
  const FloatVec term = load_vector<typename Lanes::Sum>(rows.bias, channel);
  SWATH_UNROLL for (FloatVec& sum : sums) sum = Lanes::scaled(sum, factor, term);
}

// How many inputs at each end may be padding in a "plain" tile, which tests only those. On Arm,
// that takes fewer instructions than sending the two tiles that meet the usual padding to the
// edge's code, which tests every input.
constexpr int margin(int kernel) { return SWATH_ON_NEON64 ? kernel / 2 : 0; }

// A tile at an edge tests which of all its inputs and outputs exist.
template <class Lanes, int kKernel, int kStride, TileShape kShape, bool kGroups, bool kEdge>
struct Tile {
  using T = typename Lanes::Sum;
  static constexpr int kColumns = kShape.columns;
  static constexpr int kInputs = (kColumns - 1) * kStride + kKernel;

  // Adds one row of input to the rows [kFirst, kEnd) of sums.
  template <int kFirst, int kEnd>
  HWY_INLINE void add_row(const T* x, const std::array<const T*, 2>& weights, int32_t input = 0) {
    FloatVec w[kEnd][kKernel];
    SWATH_UNROLL for (int r = kFirst; r < kEnd; ++r) {
      SWATH_UNROLL for (int k = 0; k < kKernel; ++k) {
        w[r][k] = load_vector<T>(weights[r], k * kChannels<Lanes>);
      }
    }
    const hn::RebindToSigned<Floats> di;
    const auto sources = hn::IndicesFromVec(
        kFloats, (hn::Iota(di, 0) & hn::Set(di, static_cast<int32_t>(-rows.group))) +
                     hn::Set(di, kGroups ? input : 0));
    constexpr auto is_sure = [](int i) {
      return !kEdge && i >= margin(kKernel) && i < kInputs - margin(kKernel);
    };
    // An in-order core wants each input loaded a step ahead, where a register is free for that.
    constexpr bool kAhead = SWATH_ON_NEON64 && kKernel < 7;
    const char* at = reinterpret_cast<const char*>(x);
    FloatVec next = splat(0);
    SWATH_UNROLL for (int i = 0; i < kInputs; ++i) {
      reader.reach(at, i);
      if (!is_sure(i)) {
        asm volatile("" : "+r"(inside));  // or else each test is made once and spilled
        if (HWY_UNLIKELY((inside >> i & 1) == 0)) continue;
      }
      FloatVec pixel = kAhead && is_sure(i) && is_sure(i - 1) ? next : reader.read(at, i);
      if (kAhead && is_sure(i) && is_sure(i + 1)) next = reader.read(at, i + 1);
      if constexpr (kGroups) pixel = hn::TableLookupLanes(pixel, sources);
      SWATH_UNROLL for (int p = 0; p < kColumns; ++p) {
        const int k = i - p * kStride;
        if (k < 0 || k >= kKernel) continue;
        SWATH_UNROLL for (int r = kFirst; r < kEnd; ++r) {
          Lanes::add_product(sums[r][p], pixel, w[r][k]);
        }
      }
    }
  }

  template <int kRow = 0>
  HWY_INLINE void add_three_by_three(const T* x, int64_t row_stride, const T* weights) {
    constexpr int kRowWeights = 3 * kChannels<Lanes>;
    add_row < kRow < 3 ? 0 : 1,
        kRow<kStride ? 1 : 2>(x, {weights + std::min(kRow, 2) * kRowWeights,
                                  weights + std::max(kRow - kStride, 0) * kRowWeights});
    if constexpr (kRow < 2 + kStride) {
      add_three_by_three<kRow + 1>(x + row_stride, row_stride, weights);
    }
  }

  // Stores the rows [kFirst, kEnd) of sums as the call's rows from `row` on.
  template <int kFirst, int kEnd>
  HWY_INLINE void finish(T* first_y, int64_t row, int64_t pixel, int64_t channel) {
    if (rows.scales != nullptr) {
      SWATH_UNROLL for (int r = kFirst; r < kEnd; ++r) scale_sums<Lanes>(sums[r], rows, channel);
    }
    if (HWY_UNLIKELY(rows.addend != nullptr)) {
      // The lanes that a last vector stepped back over are finished, and may have been the addend.
      const auto finished = hn::FirstN(
          kFloats,
          rows.addend == rows.y ? (-channel & (kChannels<Lanes> - 1)) / Lanes::kPerLane : 0);
      SWATH_UNROLL for (int r = kFirst; r < kEnd; ++r) {
        const T* addend = static_cast<const T*>(rows.addend) + channel +
                          (row + r) * rows.addend_row_stride + pixel * rows.addend_pixel_stride;
        SWATH_UNROLL for (int p = 0; p < kColumns; ++p) {
          if (kEdge && p >= outputs) break;
          const FloatVec term = load_and_step(addend, rows.addend_pixel_stride * kBytes);
          sums[r][p] = hn::IfThenElse(finished, term, Lanes::add(sums[r][p], term));
        }
      }
    }
    if (has_low) {
      const FloatVec low = Lanes::all(opaque(given)->low);
      SWATH_UNROLL for (int r = kFirst; r < kEnd; ++r) {
        SWATH_UNROLL for (FloatVec& sum : sums[r]) sum = Lanes::at_least(sum, low);
      }
    }
    if (has_high) {
      const FloatVec high = Lanes::all(opaque(given)->high);
      SWATH_UNROLL for (int r = kFirst; r < kEnd; ++r) {
        SWATH_UNROLL for (FloatVec& sum : sums[r]) sum = Lanes::at_most(sum, high);
      }
    }
    SWATH_UNROLL for (int r = kFirst; r < kEnd; ++r) {
      T* y = first_y + r * rows.y_row_stride;
      SWATH_UNROLL for (int p = 0; p < kColumns; ++p) {
        if constexpr (kEdge) {
          asm volatile("" : "+r"(stored));
          if (p > 0 && (stored >> p & 1) == 0) break;
        }
        store_and_step(sums[r][p], y, rows.y_pixel_stride * kBytes);
      }
    }
  }

  // For one vector of channels. A tile of one row takes the call's row `row`.
  HWY_INLINE void convolve(const T* x, const T* weights, T* y, int64_t row, int64_t pixel,
                           int64_t channel) {
    start_sums<Lanes>(sums[0], rows, channel);
    if constexpr (kShape.unrolled) {
      SWATH_UNROLL for (FloatVec& sum : sums[1]) sum = sums[0][0];
      add_three_by_three(x, row_stride, weights);
      finish<0, 2>(y, 0, pixel, channel);
    } else {
      const DepthwiseTap* tap = taps.data();
      const DepthwiseTap* const end = tap + taps.size();
      for (; tap != end - (kShape.rows == 2 ? rows.shared_taps : 0); ++tap) {
        add_row<0, 1>(x + tap->x, {weights + tap->weights}, tap->input);
      }
      if constexpr (kShape.rows == 2) {
        if (rows.count == 2) {
          start_sums<Lanes>(sums[1], rows, channel);
          const DepthwiseTap* below = rows.taps[1].data();
          for (; tap != end; ++tap, ++below) {
            add_row<0, 2>(x + tap->x, {weights + tap->weights, weights + below->weights});
          }
          for (; below != rows.taps[1].data() + rows.taps[1].size(); ++below) {
            add_row<1, 2>(x + below->x, {nullptr, weights + below->weights});
          }
          finish<1, 2>(y, 0, pixel, channel);
        }
      }
      finish<0, 1>(y, row, pixel, channel);
    }
  }

  static constexpr int64_t kBytes = sizeof(T);

  // A copy, which no store can change. The limits come from the original, to spare two registers.
  const DepthwiseRows& rows;
  const DepthwiseRows* given;
  std::span<const DepthwiseTap> taps;
  // A bit for each input and each output that exists.
  uint32_t inside, stored;
  int64_t outputs;
  PixelReader reader{rows.x_pixel_stride * kBytes};
  int64_t row_stride = kShape.unrolled ? taps[1].x - taps[0].x : 0;
  // Each limit costs as much as a tap, and most layers have one or none.
  bool has_low = opaque(rows.low != -kInfinity), has_high = opaque(rows.high != kInfinity);
  FloatVec sums[kShape.rows][kColumns]{};
};

// The tiles that start in `pixels`, for every channel. No output reads the inputs from `end` on.
template <class Lanes, int kKernel, int kStride, TileShape kShape, bool kGroups, bool kEdge>
HWY_NOINLINE void convolve_tiles(const DepthwiseRows& given, int64_t row, Interval pixels,
                                 int64_t end) {
  using T = typename Lanes::Sum;
  const DepthwiseRows rows = given;
  const int64_t outputs = std::min<int64_t>(kShape.columns, rows.output_width - pixels.begin);
  const std::span<const DepthwiseTap> taps = given.taps[row];
  const int64_t last = rows.channels - kChannels<Lanes>;
  const T* const first_row = static_cast<const T*>(rows.x) + (kShape.unrolled ? taps[0].x : 0);
  Tile<Lanes, kKernel, kStride, kShape, kGroups, kEdge> tile{
      rows, &given, taps, 0, (1U << outputs) - 1, outputs};
  for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel += kShape.columns) {
    const int64_t first = pixel * kStride - rows.pad_before;
    tile.inside = inside_bits(first, end, tile.kInputs);
    const T* x = opaque(first_row + PixelReader::start(first) * rows.x_pixel_stride);
    T* y = opaque(static_cast<T*>(rows.y) + row * rows.y_row_stride + pixel * rows.y_pixel_stride);
    const T* weights = static_cast<const T*>(rows.weights);
    for (int64_t channel = 0;; weights += rows.weights_per_vector) {
      tile.convolve(x + channel, weights, y + channel, row, pixel, channel);
      if (channel == last) break;
      channel = std::min(channel + kChannels<Lanes>, last);
    }
  }
}

template <class Lanes, int kKernel, int kStride, TileShape kShape, bool kGroups = false>
HWY_INLINE void convolve_with(const DepthwiseRows& rows) {
  constexpr int kColumns = kShape.columns, kInputs = (kColumns - 1) * kStride + kKernel;
  const int64_t end =
      std::min(rows.input_width, (rows.output_width - 1) * kStride + kKernel - rows.pad_before);
  // The last pixel at which a plain tile may start.
  const int64_t last =
      std::min(rows.output_width - kColumns,
               floor_div(end + margin(kKernel) - kInputs + rows.pad_before, kStride));
  for (int64_t row = 0; row < rows.count; row += kShape.rows) {
    for (int64_t pixel = 0; pixel < rows.output_width;) {
      const bool is_plain = pixel * kStride - rows.pad_before >= -margin(kKernel) && pixel <= last;
      const Interval pixels{pixel, (is_plain ? last / kColumns * kColumns : pixel) + kColumns};
      (is_plain ? convolve_tiles<Lanes, kKernel, kStride, kShape, kGroups, false>
                : convolve_tiles<Lanes, kKernel, kStride, kShape, kGroups, true>)(rows, row, pixels,
                                                                                  end);
      pixel = pixels.end;
    }
  }
}

HWY_INLINE FloatVec load_lanes(const void* from, int64_t count) {
  return count == kLanes ? hn::LoadU(kFloats, lanes_at(from))
                         : load_first(kFloats, lanes_at(from), count);
}

// For any window, at one load for each multiplication.
template <class Lanes, bool kWholeVectors>
HWY_NOINLINE void convolve_any_row(const DepthwiseRows& given, int64_t row) {
  using T = typename Lanes::Sum;
  constexpr int kColumns = 8;
  const DepthwiseRows rows = given;
  const std::span<const DepthwiseTap> taps = given.taps[row];
  const int64_t count = kWholeVectors ? kChannels<Lanes> : rows.channels;
  const int64_t x_step = rows.stride * rows.x_pixel_stride * int64_t{sizeof(T)};
  for (int64_t pixel = 0; pixel < rows.output_width; pixel += kColumns) {
    const int64_t outputs = std::min<int64_t>(kColumns, rows.output_width - pixel);
    const T* weights = static_cast<const T*>(rows.weights);
    for (int64_t next = 0; next < rows.channels;
         next += kChannels<Lanes>, weights += rows.weights_per_vector) {
      const int64_t channel = std::min(next, rows.channels - count);
      FloatVec sums[kColumns];
      start_sums<Lanes>(sums, rows, channel);
      for (const DepthwiseTap& tap : taps) {
        for (int64_t k = 0; k < rows.kernel; ++k) {
          const FloatVec w = load_vector<T>(weights, tap.weights + k * kChannels<Lanes>);
          int64_t input = pixel * rows.stride - rows.pad_before + k;
          const T* x = static_cast<const T*>(rows.x) + (tap.x + channel);
          if (kWholeVectors && input >= 0 &&
              input + (kColumns - 1) * rows.stride < rows.input_width) {
            x += input * rows.x_pixel_stride;
            SWATH_UNROLL for (FloatVec& sum : sums) {
              Lanes::add_product(sum, load_and_step(x, x_step), w);
            }
            continue;
          }
          SWATH_UNROLL for (int p = 0; p < kColumns; ++p, input += rows.stride) {
            if (input < 0 || input >= rows.input_width) continue;
            Lanes::add_product(
                sums[p], load_lanes(x + input * rows.x_pixel_stride, count / Lanes::kPerLane), w);
          }
        }
      }
      if (rows.scales != nullptr) scale_sums<Lanes>(sums, rows, channel);
      HWY_ALIGN float stored[kColumns * kLanes];
      SWATH_UNROLL for (int p = 0; p < kColumns; ++p) {
        hn::Store(sums[p], kFloats, stored + p * kLanes);
      }
      for (int64_t p = 0; p < outputs; ++p) {
        // Only the lanes that the previous vector has not finished.
        const int64_t finished = (next - channel) / Lanes::kPerLane;
        const int64_t fresh = count / Lanes::kPerLane - finished;
        FloatVec sum = load_lanes(stored + p * kLanes + finished, fresh);
        if (rows.addend != nullptr) {
          const int64_t at = row * rows.addend_row_stride + (pixel + p) * rows.addend_pixel_stride;
          sum = Lanes::add(sum, load_lanes(static_cast<const T*>(rows.addend) + at + next, fresh));
        }
        sum = clamp_lanes<Lanes>(sum, Lanes::all(rows.low), Lanes::all(rows.high));
        float* y = lanes_at(static_cast<T*>(rows.y) + row * rows.y_row_stride +
                            (pixel + p) * rows.y_pixel_stride + next);
        fresh == kLanes ? hn::StoreU(sum, kFloats, y) : store_first(sum, kFloats, y, fresh);
      }
    }
  }
}

template <class Lanes, bool kWholeVectors>
void convolve_any(const DepthwiseRows& rows) {
  for (int64_t row = 0; row < rows.count; ++row) convolve_any_row<Lanes, kWholeVectors>(rows, row);
}

template <class Lanes, int kKernel, int kStride, bool kGroups>
void convolve(const DepthwiseRows& rows) {
  constexpr bool kRoomy = kVectorRegisters == 32;
  if constexpr (kKernel == 3 && !kGroups && (kRoomy || kStride == 1)) {
    if (rows.weights_per_vector == 9 * kChannels<Lanes> && rows.shared_taps == 3 - kStride &&
        rows.taps[0].size() == 3 && rows.taps[1].size() == 3) {
      return convolve_with<Lanes, 3, kStride, TileShape{2, kRoomy ? 8 : 4, true}>(rows);
    }
  }
  convolve_with<Lanes, kKernel, kStride, TileShape{kRoomy && !kGroups ? 2 : 1, 8}, kGroups>(rows);
}

}  // namespace swath::kernels::SWATH_TIER::depthwise
HWY_AFTER_NAMESPACE();
