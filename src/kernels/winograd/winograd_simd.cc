#include "kernels/winograd/winograd.h"

#include "kernels/lane_arithmetic.h"
#include "kernels/opaque.h"
#include "kernels/strided.h"
#include "kernels/winograd/on_the_fly.h"
#include "kernels/winograd/square.h"
#include "kernels/winograd/transforms.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::winograd {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

// As `transform_square`, for a square or for a single row.
template <bool kSquare, int kFrom, int kTo, auto kTransform, class Load, class Store>
HWY_INLINE void transform_tile(const Load& load, const Store& store) {
  FloatVec from[kFrom];
  FloatVec to[kTo];
  if constexpr (!kSquare) {
    SWATH_UNROLL for (int i = 0; i < kFrom; ++i) from[i] = load(i);
    kTransform(from, to);
    SWATH_UNROLL for (int i = 0; i < kTo; ++i) store(0, i, to[i]);
  } else if constexpr (kFrom <= 6) {
    transform_square<kFrom, kTo, kTransform>(load, store);
  } else {
    // A larger square is far from fitting in registers, so unrolling it would only add code.
    FloatVec halfway[kFrom][kTo];
    _Pragma("GCC unroll 1") for (int64_t column = 0; column < kFrom; ++column) {
      SWATH_UNROLL for (int row = 0; row < kFrom; ++row) from[row] = load(row * kFrom + column);
      kTransform(from, halfway[column]);
    }
    _Pragma("GCC unroll 1") for (int64_t row = 0; row < kTo; ++row) {
      SWATH_UNROLL for (int column = 0; column < kFrom; ++column) {
        from[column] = halfway[column][row];
      }
      kTransform(from, to);
      SWATH_UNROLL for (int column = 0; column < kTo; ++column) store(row, column, to[column]);
    }
  }
}

template <int kTaps>
HWY_INLINE FloatVec weighted(const FloatVec (&taps)[kTaps], const float* factors) {
  FloatVec sum = taps[0] * splat(factors[0]);
  SWATH_UNROLL for (int i = 1; i < kTaps; ++i) sum = hn::MulAdd(taps[i], splat(factors[i]), sum);
  return sum;
}

// This runs once for a layer, so plain matrix products will do.
template <int kPoints, int kTaps, bool kSquare>
void transform_weights(const float* taps, float* points, int64_t count) {
  static constexpr auto kFactors = Interpolation<kPoints>::template weight_factors<kTaps>();
  for (int64_t i = 0; i < count; i += kLanes) {
    float* to = points + i;
    _Pragma("GCC unroll 1") for (int row = 0; row < (kSquare ? kPoints : 1); ++row) {
      FloatVec halfway[kTaps];
      SWATH_UNROLL for (int column = 0; column < kTaps; ++column) {
        const float* from = taps + column * count + i;
        FloatVec down[kTaps];
        SWATH_UNROLL for (int tap = 0; tap < (kSquare ? kTaps : 1); ++tap) {
          down[tap] = load_and_step(from, kTaps * count * kFloatBytes);
        }
        halfway[column] = kSquare ? weighted(down, &kFactors[row * kTaps]) : down[0];
      }
      _Pragma("GCC unroll 1") for (int point = 0; point < kPoints; ++point) {
        store_and_step(weighted(halfway, &kFactors[point * kTaps]), to, count * kFloatBytes);
      }
    }
  }
}

template <int kPoints, bool kSquare>
HWY_NOINLINE void transform_input_vectors(const float* const* pixels, int64_t channels,
                                          float* points, int64_t stride, int64_t vector_stride) {
  for (int64_t c = 0; c < channels; c += kLanes, points += vector_stride) {
    float* to = points;
    transform_tile<kSquare, kPoints, kPoints, Interpolation<kPoints>::template input<>>(
        [&](int64_t pixel) SWATH_INLINE_LAMBDA { return hn::LoadU(kFloats, pixels[pixel] + c); },
        [&](int64_t, int, FloatVec value)
            SWATH_INLINE_LAMBDA { store_and_step(value, to, stride * kFloatBytes); });
  }
}

template <int kPoints, bool kSquare>
void transform_input(const WinogradInput& tile) {
  constexpr int kPixels = kSquare ? kPoints * kPoints : kPoints;
  const int64_t left = tile.channels % kLanes;
  const int64_t whole = tile.channels - left;
  transform_input_vectors<kPoints, kSquare>(tile.pixels, whole, tile.points, tile.point_stride,
                                            tile.vector_stride);
  if (left == 0) return;
  HWY_ALIGN float padded[kPixels][kLanes];
  const float* pixels[kPixels];
  for (int i = 0; i < kPixels; ++i) {
    hn::Store(load_first(kFloats, tile.pixels[i] + whole, left), kFloats, padded[i]);
    pixels[i] = padded[i];
  }
  transform_input_vectors<kPoints, kSquare>(
      pixels, kLanes, tile.points + whole / kLanes * tile.vector_stride, tile.point_stride, 0);
}

// From the sums of one line of a tile to its first `length` outputs.
template <int kOutputs>
HWY_INLINE void finish_line(FloatVec (&sums)[kOutputs], const WinogradOutput& tile, int64_t line,
                            int64_t channel, FloatVec bias, bool has_low, bool has_high) {
  if (tile.scales != nullptr) {
    const FloatVec scale = hn::LoadU(kFloats, tile.scales + channel);
    SWATH_UNROLL for (FloatVec& sum : sums) sum = hn::MulAdd(sum, scale, bias);
  } else {
    SWATH_UNROLL for (FloatVec& sum : sums) sum += bias;
  }
  if (tile.addend != nullptr) {
    const float* addend = tile.addend + line * tile.addend_line_stride + channel;
    SWATH_UNROLL for (int i = 0; i < kOutputs; ++i) {
      if (i > 0 && i >= tile.length) break;
      sums[i] += load_and_step(addend, tile.addend_pixel_stride * kFloatBytes);
    }
  }
  if (has_low) {
    SWATH_UNROLL for (FloatVec& sum : sums) sum = FloatLanes::at_least(sum, splat(tile.low));
  }
  if (has_high) {
    SWATH_UNROLL for (FloatVec& sum : sums) sum = FloatLanes::at_most(sum, splat(tile.high));
  }
  float* y = tile.y + line * tile.y_line_stride + channel;
  if (HWY_LIKELY(tile.length == kOutputs)) {
    SWATH_UNROLL for (FloatVec sum : sums)
        store_and_step(sum, y, tile.y_pixel_stride * kFloatBytes);
    return;
  }
  SWATH_UNROLL for (int i = 0; i < kOutputs - 1; ++i) {
    if (i == 0 || i < tile.length) store_and_step(sums[i], y, tile.y_pixel_stride * kFloatBytes);
  }
}

// Taking the points in their order transposes a square, whose lines thus come out as columns.
template <int kPoints, int kOutputs, bool kSquare>
HWY_NOINLINE void transform_output_vectors(const WinogradOutput& given) {
  const WinogradOutput tile = given;
  const bool has_low = opaque(tile.low != -kInfinity), has_high = opaque(tile.high != kInfinity);
  for (int64_t c = 0; c + kLanes <= tile.channels; c += kLanes) {
    const float* from = tile.points + c;
    const FloatVec bias = hn::LoadU(kFloats, tile.bias + c);
    FloatVec sums[kOutputs];
    transform_tile<kSquare, kPoints, kOutputs, Interpolation<kPoints>::template output<kOutputs>>(
        [&](int64_t)
            SWATH_INLINE_LAMBDA { return load_and_step(from, tile.point_stride * kFloatBytes); },
        [&](int64_t line, int i, FloatVec value) SWATH_INLINE_LAMBDA {
          sums[i] = value;
          if (i < kOutputs - 1 || (line > 0 && line >= tile.lines)) return;
          finish_line(sums, tile, line, c, bias, has_low, has_high);
        });
  }
}

// A last vector that is not whole goes through a buffer.
HWY_NOINLINE void transform_last_channels(const WinogradOutput& tile,
                                          void (*transform)(const WinogradOutput&)) {
  constexpr int kMost = WinogradFamily::kMostPointsInARow;
  const int64_t left = tile.channels % kLanes, first = tile.channels - left;
  HWY_ALIGN float sums[kMost][kMost][kLanes];
  transform({.points = tile.points + first,
             .point_stride = tile.point_stride,
             .channels = kLanes,
             .lines = tile.lines,
             .length = tile.length,
             .scales = tile.scales != nullptr ? tile.scales + first : nullptr,
             .bias = tile.bias + first,
             .y = sums[0][0],
             .y_line_stride = int64_t{kMost} * kLanes,
             .y_pixel_stride = kLanes,
             .low = -kInfinity,
             .high = kInfinity});
  for (int64_t line = 0; line < tile.lines; ++line) {
    for (int64_t i = 0; i < tile.length; ++i) {
      FloatVec sum = hn::Load(kFloats, sums[line][i]);
      if (tile.addend != nullptr) {
        const int64_t at = line * tile.addend_line_stride + i * tile.addend_pixel_stride;
        sum += load_first(kFloats, tile.addend + at + first, left);
      }
      store_first(clamp(sum, splat(tile.low), splat(tile.high)), kFloats,
                  tile.y + line * tile.y_line_stride + i * tile.y_pixel_stride + first, left);
    }
  }
}

template <int kPoints, int kOutputs, bool kSquare>
void transform_output(const WinogradOutput& tile) {
  constexpr auto kTransform = transform_output_vectors<kPoints, kOutputs, kSquare>;
  kTransform(tile);
  if (tile.channels % kLanes != 0) transform_last_channels(tile, kTransform);
}

template <WinogradFamily::Problem kForm>
const char* needs_form(const WinogradFamily::Problem& problem) {
  if (problem.taps != kForm.taps || problem.square != kForm.square) return "its own window";
  if (problem.tile != kForm.tile) return "its own tile size";
  return problem == kForm ? nullptr : kForm.on_the_fly ? "few tiles" : "many tiles";
}

template <int kOutputs, int kTaps, bool kSquare>
constexpr Kernel<WinogradFamily> row(const char* name) {
  constexpr int kPoints = kOutputs + kTaps - 1;
  return {name,
          needs_form<WinogradFamily::Problem{kOutputs, false, kTaps, kSquare}>,
          {transform_weights<kPoints, kTaps, kSquare>, transform_input<kPoints, kSquare>,
           transform_output<kPoints, kOutputs, kSquare>}};
}

constexpr Kernel<WinogradFamily> kRows[] = {
    row<4, 3, true>("4x4"),
    row<2, 3, true>("2x2"),
    {"4x4_on_the_fly",
     needs_form<WinogradFamily::Problem{4, true}>,
     {on_the_fly::scale_weights, transform_input<6, true>, transform_output<6, 4, true>,
      on_the_fly::multiply, on_the_fly::arrange_inputs, on_the_fly::kTiles}},
    row<4, 5, true>("k5_4x4"),
    row<6, 3, false>("k3_1x6"),
    row<4, 5, false>("k5_1x4"),
    row<2, 7, false>("k7_1x2")};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::winograd
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(WinogradFamily, winograd::kRows);
