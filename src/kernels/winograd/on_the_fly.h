// The products of F(4x4, 3x3), with the weights transformed in registers. For winograd_simd.cc.
//
// With the taps of each axis scaled by 1, sqrt(1/2) and 1/2 beforehand, the weights' transform is
//   g0,   g0 + g2 +- g1,   g0 + 4 g2 +- 2 g1,   g2
// which needs only two constants. Each point's own factor is applied to its sums.
#pragma once

#include <numbers>

#include "kernels/lane_arithmetic.h"
#include "kernels/winograd/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::on_the_fly {

// Six points of four tiles, three weights, two constants and two temporaries take 31 registers.
inline constexpr int kTiles = kVectorRegisters == 32 ? 4 : 1;
inline constexpr int kPoints = 6, kTaps = 9;
// For each channel and row of points. Together the six rows must cover a channel's nine vectors.
inline constexpr int kPrefetches = kLanes > 8 ? 2 : 1;
inline constexpr float kTapScales[] = {1, std::numbers::sqrt2_v<float> / 2, 0.5F};
inline constexpr float kPointFactors[] = {1, -2.0F / 3, -2.0F / 3, 1.0F / 6, 1.0F / 6, 2};
inline constexpr int64_t kRowOfInputs = int64_t{kPoints} * kTiles * kLanes;

inline void scale_weights(const float* from, float* to, int64_t count) {
  for (int64_t at = 0; at < count * kTaps;) {
    for (int tap = 0; tap < kTaps; ++tap, at += kLanes) {
      const FloatVec scale = splat(kTapScales[tap / 3] * kTapScales[tap % 3]);
      hn::Store(hn::Load(kFloats, from + at) * scale, kFloats, to + at);
    }
  }
}

// NEON multiplies by one lane of a register, so it wants a channel's four tiles in one vector.
inline void arrange_inputs([[maybe_unused]] float* inputs, [[maybe_unused]] int64_t count) {
#if SWATH_ON_NEON64
  for (int64_t at = 0; at < count; at += int64_t{kTiles} * kLanes) {
    vst1q_f32_x4(inputs + at, vld4q_f32(inputs + at));
  }
#endif
}
inline constexpr int kChannelStep = SWATH_ON_NEON64 ? kTiles : 1;

// Adds one channel's product to each tile's sums at one point.
HWY_INLINE void add_products(FloatVec (&sums)[kTiles], const float* x, FloatVec weight) {
#if SWATH_ON_NEON64
  const FloatVec tiles = hn::Load(kFloats, x);
  FloatLanes::add_multiple<0>(sums[0], tiles, weight);
  FloatLanes::add_multiple<1>(sums[1], tiles, weight);
  FloatLanes::add_multiple<2>(sums[2], tiles, weight);
  FloatLanes::add_multiple<3>(sums[3], tiles, weight);
#else
  SWATH_UNROLL for (int t = 0; t < kTiles; ++t) {
    sums[t] = hn::MulAdd(splat(x[t * kLanes]), weight, sums[t]);
  }
#endif
}

template <int kPoint>
HWY_INLINE FloatVec at_point(FloatVec g0, FloatVec g1, FloatVec g2) {
  if constexpr (kPoint == 0) return g0;
  if constexpr (kPoint == 1) return g0 + g2 + g1;
  if constexpr (kPoint == 2) return g0 + g2 - g1;
  if constexpr (kPoint == 3) return hn::MulAdd(g1, splat(2), hn::MulAdd(g2, splat(4), g0));
  if constexpr (kPoint == 4) return hn::NegMulAdd(g1, splat(2), hn::MulAdd(g2, splat(4), g0));
  return g2;
}

// A stretch of channels, for one group of tiles.
struct Pass {
  const float* inputs;
  int64_t vector_stride;
  const float* weights;
  int64_t channels;
  float* products;
  int64_t point_stride;
  bool first;
  // Addresses, since they run past the end of the weights.
  uintptr_t prefetched, prefetch_step;
};

template <int kRow>
HWY_NOINLINE void multiply_row(Pass& pass) {
  float* products = pass.products + pass.point_stride * kRow * kPoints;
  FloatVec sums[kPoints][kTiles];
  SWATH_UNROLL for (int p = 0; p < kPoints; ++p) {
    SWATH_UNROLL for (int t = 0; t < kTiles; ++t) sums[p][t] = splat(0);
  }
  const float* weights = pass.weights;
  const float* inputs = pass.inputs + kRow * kRowOfInputs;
  uintptr_t prefetched = pass.prefetched;
  const uintptr_t step = pass.prefetch_step;
  for (int64_t left = pass.channels; left > 0; left -= kLanes, inputs += pass.vector_stride) {
    const float* end = inputs + std::min<int64_t>(left, kLanes) * kChannelStep;
    for (const float* x = inputs; x != end; x += kChannelStep, weights += kTaps * kLanes) {
      SWATH_UNROLL for (int i = 0; i < kPrefetches; ++i, prefetched += step) {
        __builtin_prefetch(reinterpret_cast<const void*>(prefetched), 0,
                           2);  // NOLINT(*-int-to-ptr)
      }
      FloatVec g[3];
      SWATH_UNROLL for (int c = 0; c < 3; ++c) {
        g[c] = at_point<kRow>(hn::Load(kFloats, weights + c * kLanes),
                              hn::Load(kFloats, weights + (3 + c) * kLanes),
                              hn::Load(kFloats, weights + (6 + c) * kLanes));
      }
      const auto add = [&](int p, FloatVec weight)
                           HWY_ATTR { add_products(sums[p], x + p * kTiles * kLanes, weight); };
      add(0, g[0]);
      add(5, g[2]);
      add(1, at_point<1>(g[0], g[1], g[2]));
      add(2, at_point<2>(g[0], g[1], g[2]));
      add(3, at_point<3>(g[0], g[1], g[2]));
      add(4, at_point<4>(g[0], g[1], g[2]));
    }
  }
  pass.prefetched = prefetched;
  const bool first = pass.first;
  const int64_t stride = pass.point_stride;
  SWATH_UNROLL for (int p = 0; p < kPoints; ++p, products += stride) {
    const FloatVec factor = splat(kPointFactors[kRow] * kPointFactors[p]);
    SWATH_UNROLL for (int t = 0; t < kTiles; ++t) {
      float* to = products + t * kLanes;
      hn::Store(hn::MulAdd(sums[p][t], factor, first ? splat(0) : hn::Load(kFloats, to)), kFloats,
                to);
    }
  }
}

// While every row of points and every tile meets one stretch of weights, the next is fetched.
inline void multiply(const OnTheFlyProduct& product) {
  constexpr int64_t kStretch = 128;
  constexpr int64_t kChannelBytes = sizeof(float) * kTaps * kLanes;
  constexpr int64_t kGroupOfInputs = kPoints * kRowOfInputs;
  const int64_t prefetches = product.groups * kPoints * kPrefetches;
  Pass pass{.vector_stride = product.groups * kGroupOfInputs,
            .point_stride = product.point_stride,
            .prefetch_step = static_cast<uintptr_t>((kChannelBytes + prefetches - 1) / prefetches)};
  for (int64_t channel = 0; channel < product.channels; channel += kStretch) {
    pass.weights = product.weights + channel * kTaps * kLanes;
    pass.channels = std::min(kStretch, product.channels - channel);
    pass.first = channel == 0;
    pass.prefetched = reinterpret_cast<uintptr_t>(pass.weights) + pass.channels * kChannelBytes;
    for (int64_t group = 0; group < product.groups; ++group) {
      pass.inputs = product.inputs + channel / kLanes * pass.vector_stride + group * kGroupOfInputs;
      pass.products = product.products + group * kTiles * kLanes;
      for (const auto row : {multiply_row<0>, multiply_row<1>, multiply_row<2>, multiply_row<3>,
                             multiply_row<4>, multiply_row<5>}) {
        row(pass);
      }
    }
  }
}

}  // namespace swath::kernels::SWATH_TIER::on_the_fly
HWY_AFTER_NAMESPACE();
