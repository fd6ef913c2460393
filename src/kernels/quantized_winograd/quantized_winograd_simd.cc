#include "kernels/quantized_winograd/quantized_winograd.h"

#include "kernels/accepts_only.h"
#include "kernels/opaque.h"
#include "kernels/quantized_gemm/finish.h"
#include "kernels/winograd/square.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::integer_winograd {
namespace {

// Unsigned, because sums wrap.
constexpr hn::ScalableTag<uint32_t> kWords;
using WordVec = hn::Vec<hn::ScalableTag<uint32_t>>;

template <int kBits, class Vector>
HWY_INLINE Vector doubled(Vector x) {
  return hn::ShiftLeft<kBits>(x);
}

// Each transform in one dimension. Together, they multiply a sum by kOdd * 2^kShift. kMiddle is
// what `input` makes of a constant 1 at point 1; at every other point it gives 0. kGain is the
// most by which `weights` magnifies a weight.

struct TwoOutputs : TwoOutputSums {
  static constexpr int kOdd = 1, kShift = 1, kMiddle = 2, kGain = 3;
  static constexpr auto input = TwoOutputSums::input<ShortVec>;
  static constexpr auto output = TwoOutputSums::output<WordVec>;

  static HWY_INLINE void weights(const ShortVec* g, ShortVec* u) {
    u[0] = doubled<1>(g[0]);
    u[1] = g[0] + g[2] + g[1];
    u[2] = g[0] + g[2] - g[1];
    u[3] = doubled<1>(g[2]);
  }
};

// Interpolates at 0, 1, -1, 2, -2 and infinity. The last weight would be 24 times its tap, which
// int16 cannot hold in two dimensions, so the output transform makes up a factor of four.
struct FourOutputs {
  static constexpr int kOutputs = 4, kPoints = 6, kOdd = 3, kShift = 3, kMiddle = -6, kGain = 12;

  static HWY_INLINE void weights(const ShortVec* g, ShortVec* u) {
    const ShortVec even_one = g[0] + g[2];
    const ShortVec even_two = g[0] + doubled<2>(g[2]);
    u[0] = g[0] * hn::Set(kShorts, 6);
    u[1] = (even_one + g[1]) * hn::Set(kShorts, -4);
    u[2] = (even_one - g[1]) * hn::Set(kShorts, -4);
    u[3] = even_two + doubled<1>(g[1]);
    u[4] = even_two - doubled<1>(g[1]);
    u[5] = g[2] * hn::Set(kShorts, 6);
  }
  static HWY_INLINE void input(const ShortVec* d, ShortVec* v) {
    const ShortVec even_one = d[4] - doubled<2>(d[2]);
    const ShortVec odd_one = d[3] - doubled<2>(d[1]);
    const ShortVec even_two = d[4] - d[2];
    const ShortVec odd_two = d[3] - d[1];
    v[0] = doubled<2>(d[0] - d[2]) + even_two;
    v[1] = even_one + odd_one;
    v[2] = even_one - odd_one;
    v[3] = even_two + doubled<1>(odd_two);
    v[4] = even_two - doubled<1>(odd_two);
    v[5] = d[5] - d[3] - doubled<2>(odd_two);
  }
  static HWY_INLINE void output(const WordVec* m, WordVec* y) {
    const WordVec even_one = m[1] + m[2];
    const WordVec odd_one = m[1] - m[2];
    const WordVec even_two = m[3] + m[4];
    const WordVec odd_two = doubled<1>(m[3] - m[4]);
    y[0] = m[0] + even_one + even_two;
    y[1] = odd_one + odd_two;
    y[2] = even_one + doubled<2>(even_two);
    y[3] = odd_one + doubled<2>(odd_two + m[5]);
  }
};

template <class Method>
void transform_weights(const int16_t* taps, int64_t count, int16_t* points, int64_t stride) {
  for (int64_t i = 0; i < count; i += 2 * kLanes) {
    transform_square<3, Method::kPoints, Method::weights>(
        [&](int tap) HWY_ATTR { return hn::Load(kShorts, taps + tap * count + i); },
        [&](int row, int column, ShortVec value) HWY_ATTR {
          hn::Store(value, kShorts, points + (row * Method::kPoints + column) * stride + i);
        });
  }
}

template <class Method>
void transform_input(const LevelTiles& given) {
  constexpr int kPoints = Method::kPoints;
  const auto [grid, levels, line_stride, channels, points] = given;
  for (int64_t row = 0, tile = 0; row < grid.rows; ++row) {
    for (int64_t column = 0; column < grid.columns; ++column, ++tile) {
      const int16_t* corner = levels + Method::kOutputs * (row * line_stride + column * channels);
      for (int64_t c = 0; c < channels; c += 2 * kLanes) {
        const int16_t* from = nullptr;
        int16_t* to = points + tile * grid.tile_stride + c;
        const int64_t down = line_stride, across = channels, apart = grid.point_stride;
        transform_square<kPoints, kPoints, Method::input>(
            [&](int pixel) HWY_ATTR {
              from = opaque(pixel < kPoints ? corner + c + pixel * across : from + down);
              return hn::LoadU(kShorts, from);
            },
            [&](int i, int j, ShortVec value) HWY_ATTR {
              if (i == 1 && j == 1) {
                value = value - hn::Set(kShorts, 128 * Method::kMiddle * Method::kMiddle);
              }
              hn::Store(value, kShorts, to);
              to = opaque(to + apart);
            });
      }
    }
  }
}

// The inverse of an odd number modulo 2^32, by Newton's method.
constexpr uint32_t inverse(uint32_t odd) {
  uint32_t x = odd;
  while (x * odd != 1) x *= 2 - x * odd;
  return x;
}

template <class Method>
HWY_INLINE IntVec unscaled(WordVec sums) {
  if constexpr (Method::kOdd != 1) {
    constexpr uint32_t kInverse = inverse(Method::kOdd * Method::kOdd);
    sums = sums * hn::Set(kWords, kInverse);
  }
  return hn::ShiftRight<2 * Method::kShift>(hn::BitCast(kInts, sums));
}

template <class Method>
void transform_output(const SumTiles& given, const QuantizedBlock& block) {
  constexpr int kOutputs = Method::kOutputs, kPoints = Method::kPoints;
  const SumTiles tiles = given;
  const Finisher finisher(block);
  const int64_t channels = block.columns, apart = tiles.grid.point_stride;
  const auto* points = reinterpret_cast<const uint32_t*>(tiles.points);
  HWY_ALIGN int32_t sums[kOutputs][kOutputs][kByteLanes] = {};
  for (int64_t y = 0; y < tiles.height; y += kOutputs) {
    QuantizedBlock lines[kOutputs];
    for (int i = 0; i < kOutputs && y + i < tiles.height; ++i) {
      lines[i] = block;
      lines[i].y.data += (y + i) * tiles.line_stride;
      if (block.y.residual != nullptr) lines[i].y.residual += (y + i) * tiles.residual_line_stride;
    }
    for (int64_t x = 0; x < tiles.width; x += kOutputs, points += tiles.grid.tile_stride) {
      for (int c = 0; c < channels; c += kLanes) {
        const uint32_t* from = nullptr;
        const IntVec offset = finisher.offset(c / kLanes);
        transform_square<kPoints, kOutputs, Method::output>(
            [&](int point) HWY_ATTR {
              from = opaque(point < kPoints ? points + c + point * apart : from + kPoints * apart);
              return hn::Load(kWords, from);
            },
            [&](int i, int j, WordVec value)
                HWY_ATTR { hn::Store(unscaled<Method>(value) + offset, kInts, sums[i][j] + c); });
      }
      for (int i = 0; i < kOutputs && y + i < tiles.height; ++i) {
        finish_rows(lines[i], finisher, sums[i][0], x,
                    std::min<int64_t>(kOutputs, tiles.width - x));
      }
    }
  }
}

template <class Method>
constexpr Kernel<QuantizedWinogradFamily> row(const char* name) {
  // A level is within 128 of zero.
  constexpr int kLargestTotal = (1 << (31 - 2 * Method::kShift)) / 128 - 1;
  return {name,
          accepts_only<Method::kOutputs>,
          {transform_weights<Method>, transform_input<Method>, transform_output<Method>,
           INT16_MAX / (Method::kGain * Method::kGain), kLargestTotal}};
}

constexpr Kernel<QuantizedWinogradFamily> kRows[] = {row<FourOutputs>("4x4"),
                                                     row<TwoOutputs>("2x2")};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::integer_winograd
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(QuantizedWinogradFamily, integer_winograd::kRows);
