#include "kernels/winograd/winograd.h"

#include <numbers>

#include "kernels/opaque.h"
#include "kernels/simd.h"
#include "kernels/winograd/on_the_fly.h"
#include "kernels/winograd/square.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// Each transform in one dimension.

struct TwoOutputs : TwoOutputSums {
  static constexpr auto input = TwoOutputSums::input<FloatVec>;
  static constexpr auto output = TwoOutputSums::output<FloatVec>;

  static HWY_INLINE void weights(const FloatVec* g, FloatVec* u) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * splat(0.5F);
    u[2] = (g[0] + g[2] - g[1]) * splat(0.5F);
    u[3] = g[2];
  }
};

// Interpolates at 0, a, -a, b, -b and infinity, with a = 1 / b = sqrt(1/2). The powers of these
// stay closer to one than those of the usual 1 and 2, and so amplify rounding errors less.
struct FourOutputs {
  static constexpr int kOutputs = 4, kPoints = 6;
  static constexpr float kB = std::numbers::sqrt2_v<float>, kA = kB / 2;

  static HWY_INLINE void weights(const FloatVec* g, FloatVec* u) {
    const FloatVec even_a = hn::MulAdd(g[2], splat(0.5F), g[0]);
    const FloatVec even_b = hn::MulAdd(g[2], splat(2), g[0]);
    u[0] = g[0];
    u[1] = hn::MulAdd(g[1], splat(kA), even_a) * splat(-2.0F / 3);
    u[2] = hn::NegMulAdd(g[1], splat(kA), even_a) * splat(-2.0F / 3);
    u[3] = hn::MulAdd(g[1], splat(kB), even_b) * splat(1.0F / 6);
    u[4] = hn::NegMulAdd(g[1], splat(kB), even_b) * splat(1.0F / 6);
    u[5] = g[2];
  }
  static HWY_INLINE void input(const FloatVec* d, FloatVec* v) {
    const FloatVec even_a = hn::NegMulAdd(d[2], splat(2), d[4]);
    const FloatVec odd_a = hn::NegMulAdd(d[1], splat(2), d[3]);
    const FloatVec even_b = hn::NegMulAdd(d[2], splat(0.5F), d[4]);
    const FloatVec odd_b = hn::NegMulAdd(d[1], splat(0.5F), d[3]);
    v[0] = hn::NegMulAdd(d[2], splat(2.5F), d[0] + d[4]);
    v[1] = hn::MulAdd(odd_a, splat(kA), even_a);
    v[2] = hn::NegMulAdd(odd_a, splat(kA), even_a);
    v[3] = hn::MulAdd(odd_b, splat(kB), even_b);
    v[4] = hn::NegMulAdd(odd_b, splat(kB), even_b);
    v[5] = hn::NegMulAdd(d[3], splat(2.5F), d[1] + d[5]);
  }
  static HWY_INLINE void output(const FloatVec* m, FloatVec* y) {
    const FloatVec even_a = m[1] + m[2];
    const FloatVec odd_a = m[1] - m[2];
    const FloatVec even_b = m[3] + m[4];
    const FloatVec odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = hn::MulAdd(odd_a, splat(kA), odd_b * splat(kB));
    y[2] = hn::MulAdd(even_a, splat(0.5F), even_b + even_b);
    y[3] = hn::MulAdd(odd_a, splat(kA / 2), hn::MulAdd(odd_b, splat(2 * kB), m[5]));
  }
};

template <class Method>
void transform_weights(const float* taps, float* points, int64_t count) {
  constexpr int kPoints = Method::kPoints;
  for (int64_t i = 0; i < count; i += kLanes) {
    transform_square<3, kPoints, Method::weights>(
        [&](int tap) HWY_ATTR { return hn::Load(kFloats, taps + tap * count + i); },
        [&](int row, int column, FloatVec value)
            HWY_ATTR { hn::Store(value, kFloats, points + (row * kPoints + column) * count + i); });
  }
}

template <class Method>
HWY_NOINLINE void transform_input_vectors(const float* const* pixels, int64_t channels,
                                          float* points, int64_t stride, int64_t vector_stride) {
  constexpr int kPoints = Method::kPoints;
  for (int64_t c = 0, first = 0; c < channels; c += kLanes, first += vector_stride) {
    int64_t at = first;
    transform_square<kPoints, kPoints, Method::input>(
        [&](int pixel) HWY_ATTR { return hn::LoadU(kFloats, pixels[pixel] + c); },
        [&](int, int, FloatVec value) HWY_ATTR {
          hn::Store(value, kFloats, points + at);
          at = opaque(at + stride);
        });
  }
}

template <class Method>
void transform_input(const WinogradInput& tile) {
  constexpr int kPixels = Method::kPoints * Method::kPoints;
  const int64_t left = tile.channels % kLanes;
  const int64_t whole = tile.channels - left;
  transform_input_vectors<Method>(tile.pixels, whole, tile.points, tile.point_stride,
                                  tile.vector_stride);
  if (left == 0) return;
  HWY_ALIGN float padded[kPixels][kLanes];
  const float* pixels[kPixels];
  for (int i = 0; i < kPixels; ++i) {
    hn::Store(load_first(kFloats, tile.pixels[i] + whole, left), kFloats, padded[i]);
    pixels[i] = padded[i];
  }
  transform_input_vectors<Method>(pixels, kLanes, tile.points + whole / kLanes * tile.vector_stride,
                                  tile.point_stride, 0);
}

template <class Method>
void transform_output(const WinogradOutput& given) {
  constexpr int kOutputs = Method::kOutputs;
  const WinogradOutput tile = given;
  const FloatVec low = splat(tile.low);
  const FloatVec high = splat(tile.high);
  for (int64_t c = 0; c < tile.channels; c += kLanes) {
    const FloatVec bias = hn::LoadU(kFloats, tile.bias + c);
    const FloatVec scale = tile.scales != nullptr ? hn::LoadU(kFloats, tile.scales + c) : splat(1);
    FloatVec sums[kOutputs][kOutputs];
    transform_square<Method::kPoints, kOutputs, Method::output>(
        [&](int point)
            HWY_ATTR { return hn::Load(kFloats, tile.points + point * tile.point_stride + c); },
        [&](int row, int column, FloatVec value)
            HWY_ATTR { sums[row][column] = hn::MulAdd(value, scale, bias); });

    const int64_t count = tile.channels - c;
    const auto addend = [&](int64_t row, int64_t column) {
      return tile.addend + row * tile.addend_row_stride + column * tile.addend_pixel_stride + c;
    };
    const auto y = [&](int64_t row, int64_t column) {
      return tile.y + row * tile.y_row_stride + column * tile.y_pixel_stride + c;
    };
    if (count >= kLanes) {
      SWATH_UNROLL for (int i = 0; i < kOutputs * kOutputs; ++i) {
        const int row = i / kOutputs;
        const int column = i % kOutputs;
        if (row >= tile.rows || column >= tile.columns) continue;
        FloatVec sum = sums[row][column];
        if (tile.addend != nullptr) sum += hn::LoadU(kFloats, addend(row, column));
        hn::StoreU(clamp(sum, low, high), kFloats, y(row, column));
      }
      continue;
    }
    HWY_ALIGN float stored[kOutputs][kOutputs][kLanes];
    SWATH_UNROLL for (int i = 0; i < kOutputs * kOutputs; ++i) {
      hn::Store(sums[i / kOutputs][i % kOutputs], kFloats, stored[i / kOutputs][i % kOutputs]);
    }
    for (int64_t row = 0; row < tile.rows; ++row) {
      for (int64_t column = 0; column < tile.columns; ++column) {
        FloatVec sum = hn::Load(kFloats, stored[row][column]);
        if (tile.addend != nullptr) sum += load_first(kFloats, addend(row, column), count);
        store_first(clamp(sum, low, high), kFloats, y(row, column), count);
      }
    }
  }
}

template <int kTile, bool kOnTheFly>
const char* needs_form(const WinogradFamily::Problem& problem) {
  if (problem.tile != kTile) return "its own tile size";
  return problem.on_the_fly == kOnTheFly ? nullptr : kOnTheFly ? "few tiles" : "many tiles";
}

template <class Method>
constexpr Kernel<WinogradFamily> row(const char* name) {
  return {name,
          needs_form<Method::kOutputs, false>,
          {transform_weights<Method>, transform_input<Method>, transform_output<Method>}};
}

constexpr Kernel<WinogradFamily> kRows[] = {
    row<FourOutputs>("4x4"),
    row<TwoOutputs>("2x2"),
    {"4x4_on_the_fly",
     needs_form<4, true>,
     {on_the_fly::scale_weights, transform_input<FourOutputs>, transform_output<FourOutputs>,
      on_the_fly::multiply, on_the_fly::kTiles}}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(WinogradFamily, kRows);
