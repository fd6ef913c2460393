// Linear and cubic sampling in float32 lanes, for every element type.
#pragma once

#include "kernels/remap/gather.h"
#include "kernels/remap/locate.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::remap {

template <class D, class T>
HWY_INLINE hn::Vec<D> load_values(D d, const T* from) {
  if constexpr (std::is_integral_v<T>) {
    const auto values = hn::LoadU(hn::Rebind<T, D>(), from);
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), values));
  } else {
    return load_floats(d, from);
  }
}

template <class D, class T>
HWY_INLINE void store_values(hn::Vec<D> values, D d, T* to) {
  if constexpr (std::is_integral_v<T>) {
    const hn::Rebind<T, D> narrow;
    hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(values)), narrow, to);
  } else {
    store_floats(values, d, to);
  }
}

// How much each of the `kSide` pixels along one axis counts. Linear needs only the fraction.
template <int kSide, class V>
struct Weights {
  V fraction;
  V cubic[kSide == 4 ? 4 : 1];
};

// Keys' cubic with a = -0.75, as in OpenCV and PyTorch.
template <int kSide>
HWY_INLINE Weights<kSide, FloatVec> weights_at(const float* fractions) {
  const FloatVec t = hn::LoadU(kFloats, fractions);
  if constexpr (kSide == 2) {
    return {t, {t}};
  } else {
    const FloatVec u = splat(1) - t;
    const FloatVec outer = splat(-0.75F) * t * u;
    const auto inner = [](FloatVec distance) HWY_ATTR {
      return (splat(1.25F) * distance - splat(2.25F)) * distance * distance + splat(1);
    };
    return {t, {outer * u, inner(t), inner(u), outer * t}};
  }
}

// Integer results must be the same on every tier, and SSE4 cannot fuse.
template <class T, class V>
HWY_INLINE V multiply_add(V a, V b, V sum) {
  return std::is_integral_v<T> ? a * b + sum : hn::MulAdd(a, b, sum);
}

template <class T, int kSide, class V>
HWY_INLINE V interpolate(const V (&taps)[kSide], const Weights<kSide, V>& weights) {
  V sum;
  if constexpr (kSide == 2) {
    sum = multiply_add<T>(taps[1] - taps[0], weights.fraction, taps[0]);
  } else {
    sum = taps[0] * weights.cubic[0];
    SWATH_UNROLL for (int i = 1; i < 4; ++i) sum = multiply_add<T>(taps[i], weights.cubic[i], sum);
  }
  if constexpr (std::is_integral_v<T>) return sum;
  // A whole coordinate reads one pixel, even beside a NaN or an infinity.
  return hn::IfThenElse(weights.fraction == hn::Zero(hn::DFromV<V>()), taps[kSide / 2 - 1], sum);
}

// One row of each of a vector's worth of single-channel cells.
template <class T, int kSide>
HWY_INLINE void gather_taps(const std::byte* row, const int32_t* offsets, FloatVec (&taps)[kSide]) {
  if constexpr (std::is_same_v<T, float>) {
    const hn::ScalableTag<uint64_t> pairs;
    SWATH_UNROLL for (int i = 0; i < kSide; i += 2) {
      const auto low = hn::BitCast(kFloats, gather(pairs, row + 4 * i, offsets));
      const auto high = hn::BitCast(kFloats, gather(pairs, row + 4 * i, offsets + kLanes / 2));
      taps[i] = hn::ConcatEven(kFloats, high, low);
      taps[i + 1] = hn::ConcatOdd(kFloats, high, low);
    }
  } else {
    constexpr int kPerWord = 4 / sizeof(T);
    constexpr int kWidth = 8 * sizeof(T);
    hn::Vec<Bits> words;
    SWATH_UNROLL for (int i = 0; i < kSide; ++i) {
      words = i % kPerWord == 0 ? gather(kBits, row + i * sizeof(T), offsets)
                                : hn::ShiftRight<kWidth>(words);
      const auto bits = hn::BitCast(kInts, words & hn::Set(kBits, (1 << kWidth) - 1));
      if constexpr (std::is_integral_v<T>) {
        taps[i] = hn::ConvertTo(kFloats, bits);
      } else {
        T halves[kLanes];
        store_half_bits(bits, kFloats, halves);
        taps[i] = load_floats(kFloats, halves);
      }
    }
  }
}

// One channel: a pixel to a lane.
template <class T, int kSide>
void across_pixels(const SampleSpan& span) {
  const SampleSpan s = span;
  for (int64_t i = 0; i < s.count; i += kLanes) {
    const auto along_x = weights_at<kSide>(s.cells.fractions_x + i);
    FloatVec rows[kSide];
    _Pragma("GCC unroll 2") for (int row = 0; row < kSide; ++row) {
      FloatVec taps[kSide];
      gather_taps<T>(s.source + row * s.row_stride, s.cells.offsets + i, taps);
      rows[row] = interpolate<T>(taps, along_x);
    }
    store_values(interpolate<T>(rows, weights_at<kSide>(s.cells.fractions_y + i)), kFloats,
                 reinterpret_cast<T*>(s.to) + i);
  }
}

// The weights of a vector's worth of pixels, in memory, from where a load can broadcast them.
template <int kSide>
class StoredWeights {
 public:
  HWY_INLINE explicit StoredWeights(const float* fractions) : fractions_(fractions) {
    if constexpr (kSide == 4) {
      const auto weights = weights_at<4>(fractions);
      SWATH_UNROLL for (int i = 0; i < 4; ++i) hn::StoreU(weights.cubic[i], kFloats, cubic_[i]);
    }
  }

  template <class D>
  HWY_INLINE Weights<kSide, hn::Vec<D>> of(D d, int pixel) const {
    const auto fraction = hn::Set(d, fractions_[pixel]);
    if constexpr (kSide == 2) {
      return {fraction, {fraction}};
    } else {
      return {fraction,
              {hn::Set(d, cubic_[0][pixel]), hn::Set(d, cubic_[1][pixel]),
               hn::Set(d, cubic_[2][pixel]), hn::Set(d, cubic_[3][pixel])}};
    }
  }

 private:
  const float* fractions_;
  float cubic_[4][kLanes];
};

// Several channels: a channel to a lane. What a store spills, the next pixel overwrites.
template <class T, int kSide, class D>
void across_channels(const SampleSpan& span) {
  const SampleSpan s = span;
  const D d;
  T* to = reinterpret_cast<T*>(s.to);
  for (int64_t first = 0; first < s.count; first += kLanes) {
    const StoredWeights<kSide> stored_x(s.cells.fractions_x + first);
    const StoredWeights<kSide> stored_y(s.cells.fractions_y + first);
    const int pixels = std::min<int64_t>(kLanes, s.count - first);
    for (int i = 0; i < pixels; ++i, to += s.channels) {
      const auto along_x = stored_x.of(d, i);
      const auto along_y = stored_y.of(d, i);
      const std::byte* cell = s.source + s.cells.offsets[first + i];
      int64_t c = 0;
      do {
        hn::Vec<D> rows[kSide];
        SWATH_UNROLL for (int row = 0; row < kSide; ++row) {
          const T* from = reinterpret_cast<const T*>(cell + row * s.row_stride) + c;
          hn::Vec<D> taps[kSide];
          SWATH_UNROLL for (int k = 0; k < kSide; ++k) {
            taps[k] = load_values(d, from + k * s.channels);
          }
          rows[row] = interpolate<T>(taps, along_x);
        }
        store_values(interpolate<T>(rows, along_y), d, to + c);
      } while ((c += kLanesOf<D>) < s.channels);
    }
  }
}

}  // namespace swath::kernels::SWATH_TIER::remap
HWY_AFTER_NAMESPACE();
