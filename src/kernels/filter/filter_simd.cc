#include "kernels/filter/filter.h"

#include "kernels/filter/byte_stores.h"
#include "kernels/filter/tap_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// Vectors in a block: they share each tap's pointer and weight, and hide an addition's latency.
constexpr int kVectors = 4;
constexpr int kFloatVectors = 8;

template <class T>
HWY_INLINE const T* as(const std::byte* row) {
  return reinterpret_cast<const T*>(row);
}

template <class From, class To, bool kNanFirst>
void load_row(const std::byte* from, std::byte* to, int64_t length) {
  constexpr hn::ScalableTag<To> d;
  constexpr int kStep = kLanesOf<hn::ScalableTag<To>>;
  for_each_block<kVectors * kStep>(length, [=](int64_t first) HWY_ATTR {
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      const From* samples = as<From>(from) + first + v * kStep;
      To* loaded = reinterpret_cast<To*>(to) + first + v * kStep;
      if constexpr (std::is_same_v<To, int32_t>) {
        const FloatVec value = hn::LoadU(kFloats, samples);
        const auto nan_key = hn::Set(d, kNanFirst ? INT32_MIN : INT32_MAX);
        const auto key = flip_negatives(hn::BitCast(d, value));
        hn::StoreU(hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(value)), nan_key, key), d, loaded);
      } else {
        hn::StoreU(load_widened(d, samples), d, loaded);
      }
    }
  });
}

template <Combine kCombine, class To>
void float_sum(const TapRow& given) {
  const TapRow row = given;  // stores cannot alias a copy
  for_each_block<kFloatVectors * kLanes>(row, [&](int64_t i) HWY_ATTR {
    constexpr bool kMirrored = kCombine == Combine::kMirroredSum;
    const auto term = [&](int64_t t, int v, bool is_pair) SWATH_INLINE_LAMBDA {
      const FloatVec x = hn::LoadU(kFloats, as<float>(row.taps[t]) + i + v * kLanes);
      if (!is_pair) return x;
      return x + hn::LoadU(kFloats, as<float>(row.taps[row.count - 1 - t]) + i + v * kLanes);
    };
    FloatVec sums[kFloatVectors];
    const auto add = [&](int64_t t, bool is_pair) SWATH_INLINE_LAMBDA {
      const FloatVec weight = splat(row.weights[t].real);
      SWATH_UNROLL for (int v = 0; v < kFloatVectors; ++v) {
        const FloatVec x = term(t, v, is_pair);
        sums[v] =
            kCombine == Combine::kFusedSum ? hn::MulAdd(weight, x, sums[v]) : weight * x + sums[v];
      }
    };
    SWATH_UNROLL for (int v = 0; v < kFloatVectors; ++v) {
      sums[v] = splat(row.weights[0].real) * term(0, v, kMirrored);
    }
    for (int64_t t = 1; t < (kMirrored ? row.count / 2 : row.count); ++t) add(t, kMirrored);
    if (kMirrored && row.count % 2 == 1) add(row.count / 2, false);
    if (row.finish.scale != 1 || row.finish.bias != 0) {
      SWATH_UNROLL for (FloatVec& sum : sums) sum =
          sum * splat(row.finish.scale) + splat(row.finish.bias);
    }
    To* to = reinterpret_cast<To*>(row.to) + i;
    SWATH_UNROLL for (int v = 0; v < kFloatVectors; ++v) {
      if constexpr (!std::is_same_v<To, uint8_t>) {
        store_floored(sums[v], to + v * kLanes);
      } else if (v % 4 == 0) {
        store_as_bytes(sums + v, to + v * kLanes);
      }
    }
  });
}

HWY_INLINE void store_total(hn::Vec<Totals> total, const TapFinish&, int16_t* to) {
  hn::StoreU(total, Totals(), to);
}

HWY_INLINE void store_total(hn::Vec<Totals> total, const TapFinish& finish, float* to) {
  const hn::Half<Totals> half;
  const auto store = [&](hn::Vec<decltype(half)> part, float* place) HWY_ATTR {
    const FloatVec real = hn::ConvertTo(kFloats, hn::PromoteTo(hn::RebindToSigned<Floats>(), part));
    hn::StoreU(real * splat(finish.scale) + splat(finish.bias), kFloats, place);
  };
  store(hn::LowerHalf(half, total), to);
  store(hn::UpperHalf(half, total), to + kLanes);
}

// GCC copies each of Highway's 16-bit vectors on every turn of a loop, but not these.
using Running [[gnu::vector_size(4 * kLanes)]] = uint16_t;

template <Combine kCombine, class From, class To>
void whole_sum(const TapRow& given) {
  using Words = hn::ScalableTag<uint16_t>;
  using Bits = std::make_unsigned_t<From>;
  constexpr int kStep = kLanesOf<Words>;
  constexpr int kCount = 2 * kVectors;
  const TapRow row = given;
  for_each_block<kCount * kStep>(row, [&](int64_t i) HWY_ATTR {
    const Words d;
    const hn::RebindToSigned<Words> di;
    Running running[kCount];
    SWATH_UNROLL for (Running& sum : running) sum = Running{} + row.finish.whole_bias;
    int64_t t = 0;
    do {
      const auto weight =
          hn::BitCast(d, hn::Set(hn::Repartition<uint32_t, Words>(), row.weights[t].whole_pair));
      const Bits* tap = as<Bits>(row.taps[t]) + i;
      SWATH_UNROLL for (int v = 0; v < kCount; ++v) {
        running[v] += as_builtin(weight * load_widened(d, tap + v * kStep));
      }
    } while (++t < row.count);
    hn::Vec<Words> sums[kCount];
    SWATH_UNROLL for (int v = 0; v < kCount; ++v) {
      sums[v] = from_builtin<hn::Vec<Words>>(running[v]);
    }
    if constexpr (kCombine == Combine::kWholeMean) {
      SWATH_UNROLL for (auto& sum : sums) sum = hn::MulHigh(sum, hn::Set(d, row.finish.multiplier));
    }
    if (row.finish.shift != 0) {
      SWATH_UNROLL for (auto& sum : sums) {
        sum = kCombine == Combine::kWholeMean
                  ? hn::ShiftRightSame(sum, row.finish.shift)
                  : hn::BitCast(d, hn::ShiftRightSame(hn::BitCast(di, sum), row.finish.shift));
      }
    }
    To* to = reinterpret_cast<To*>(row.to) + i;
    SWATH_UNROLL for (int v = 0; v < kCount; ++v) {
      if constexpr (!std::is_same_v<To, uint8_t>) {
        store_total(hn::BitCast(di, sums[v]), row.finish, to + v * kStep);
      } else if (v % 2 == 1) {
        store_as_bytes(hn::BitCast(di, sums[v - 1]), hn::BitCast(di, sums[v]),
                       to + (v - 1) * kStep);
      }
    }
  });
}

// Between rows, the state holds the sum of all but the last row of the next window. Each block has
// its own part of it, since the last one overlaps.
template <class To>
void sliding_sum(const TapRow& given) {
  using Words = hn::ScalableTag<uint16_t>;
  constexpr int kStep = kLanesOf<Words>;
  constexpr int kBlock = kVectors * kStep;
  const TapRow row = given;
  const Words d;
  const uint8_t* const leaving = as<uint8_t>(row.taps[0]);
  const uint8_t* const entering = as<uint8_t>(row.taps[row.count - 1]);
  auto* kept = reinterpret_cast<uint16_t*>(row.state);
  for_each_block<kBlock>(row, [&](int64_t first) HWY_ATTR {
    for (int i = 0; row.is_first_row && i < kBlock; i += kStep) {
      auto sum = hn::Set(d, row.finish.whole_bias);
      for (int64_t t = 0; t + 1 < row.count; ++t) {
        sum = sum + load_widened(d, as<uint8_t>(row.taps[t]) + first + i);
      }
      hn::Store(sum, d, kept + i);
    }
    SWATH_UNROLL for (int64_t i = first; i < first + kBlock; i += kStep, kept += kStep) {
      const auto sum = hn::Load(d, kept) + load_widened(d, entering + i);
      hn::Store(sum - load_widened(d, leaving + i), d, kept);
      store_total(hn::BitCast(Totals(), sum), row.finish, reinterpret_cast<To*>(row.to) + i);
    }
  });
}

template <Combine kCombine, class From, class To>
void extreme(const TapRow& given) {
  using D = hn::ScalableTag<From>;
  constexpr int kStep = kLanesOf<D>;
  const TapRow row = given;
  for_each_block<kVectors * kStep>(row, [&](int64_t i) HWY_ATTR {
    hn::Vec<D> best[kVectors];
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      best[v] = hn::LoadU(D(), as<From>(row.taps[0]) + i + v * kStep);
    }
    for (int64_t t = 1; t < row.count; ++t) {
      const From* tap = as<From>(row.taps[t]) + i;
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto x = hn::LoadU(D(), tap + v * kStep);
        best[v] = kCombine == Combine::kMinimum ? hn::Min(best[v], x) : hn::Max(best[v], x);
      }
    }
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      store_picked(best[v], D(), reinterpret_cast<To*>(row.to) + i + v * kStep);
    }
  });
}

template <class From, class To>
void peak(const TapRow& given) {
  using D = hn::ScalableTag<From>;
  constexpr int kStep = kLanesOf<D>;
  const TapRow row = given;
  const int64_t middle = row.count / 2;
  for_each_block<2 * kStep>(row, [&](int64_t i) HWY_ATTR {
    const auto tap = [&](int64_t t, int64_t v) SWATH_INLINE_LAMBDA {
      return hn::LoadU(D(), as<From>(row.taps[t]) + i + v * kStep);
    };
    const auto lowest = hn::Set(D(), std::numeric_limits<From>::min());
    hn::Vec<D> earlier[] = {lowest, lowest}, later[] = {lowest, lowest};
    for (int64_t t = 0; t < middle; ++t) {
      SWATH_UNROLL for (int v = 0; v < 2; ++v) {
        earlier[v] = hn::Max(earlier[v], tap(t, v));
        later[v] = hn::Max(later[v], tap(middle + 1 + t, v));
      }
    }
    SWATH_UNROLL for (int v = 0; v < 2; ++v) {
      const auto centre = tap(middle, v);
      const auto wins = hn::AndNot(earlier[v] > centre, centre > later[v]);
      store_picked(hn::IfThenElseZero(wins, centre), D(),
                   reinterpret_cast<To*>(row.to) + i + v * kStep);
    }
  });
}

// A copy of `kChunk` bytes is one move, and the next pixel overwrites what it writes too many. If
// `kChunk` is zero, it copies exactly one pixel.
template <int kChunk>
HWY_INLINE void copy_pixel(const std::byte* from, std::byte* to, int64_t pixel_bytes) {
  std::memcpy(to, from, kChunk > 0 ? kChunk : pixel_bytes);
}

// `Lane` holds one pixel, or is void if none does.
template <class Lane, int kChunk>
void keep_even(const std::byte* from, std::byte* to, int64_t pixels, int64_t pixel_bytes) {
  int64_t x = 0;
  if constexpr (!std::is_void_v<Lane>) {
    const hn::ScalableTag<Lane> d;
    for (constexpr int kStep = kLanesOf<decltype(d)>; x + kStep <= pixels; x += kStep) {
      const Lane* pairs = as<Lane>(from) + 2 * x;
      hn::StoreU(hn::ConcatEven(d, hn::LoadU(d, pairs + kStep), hn::LoadU(d, pairs)), d,
                 reinterpret_cast<Lane*>(to) + x);
    }
  }
  for (; x + 1 < pixels; ++x)
    copy_pixel<kChunk>(from + 2 * x * pixel_bytes, to + x * pixel_bytes, pixel_bytes);
  if (x < pixels) copy_pixel<0>(from + 2 * x * pixel_bytes, to + x * pixel_bytes, pixel_bytes);
}

template <class Lane, int kChunk>
void interleave(const std::byte* even, const std::byte* odd, std::byte* to, int64_t pixels,
                int64_t pixel_bytes) {
  int64_t x = 0;
  if constexpr (!std::is_void_v<Lane>) {
    const hn::ScalableTag<Lane> d;
    for (constexpr int kStep = kLanesOf<decltype(d)>; 2 * (x + kStep) <= pixels; x += kStep) {
      hn::StoreInterleaved2(hn::LoadU(d, as<Lane>(even) + x), hn::LoadU(d, as<Lane>(odd) + x), d,
                            reinterpret_cast<Lane*>(to) + 2 * x);
    }
  }
  for (; 2 * x + 2 < pixels; ++x) {
    copy_pixel<kChunk>(even + x * pixel_bytes, to + 2 * x * pixel_bytes, pixel_bytes);
    copy_pixel<kChunk>(odd + x * pixel_bytes, to + (2 * x + 1) * pixel_bytes, pixel_bytes);
  }
  for (int64_t last = 2 * x; last < pixels; ++last) {
    copy_pixel<0>((last % 2 == 0 ? even : odd) + x * pixel_bytes, to + last * pixel_bytes,
                  pixel_bytes);
  }
}

template <class From, class To, bool kNanFirst = false>
constexpr Kernel<RowLoadFamily> load(const char* name) {
  constexpr RowLoadFamily::Problem kProblem{dtype_of<From>(), dtype_of<To>(), kNanFirst};
  return {name, accepts_only<kProblem>, load_row<From, To, kNanFirst>};
}

constexpr Kernel<RowLoadFamily> kLoadRows[] = {
    load<uint8_t, uint8_t>("u8"),        load<uint16_t, uint16_t>("u16"),
    load<float, float>("f32"),           load<uint8_t, float>("u8_to_f32"),
    load<uint16_t, float>("u16_to_f32"), load<int16_t, float>("i16_to_f32"),
    load<float, int32_t>("f32_to_keys"), load<float, int32_t, true>("f32_to_keys_nan_first"),
};

template <Combine kCombine, class From, class To>
constexpr Kernel<TapFamily> taps(const char* name) {
  constexpr auto kDeclines = accepts_only<TapProblem{kCombine, dtype_of<From>(), dtype_of<To>()}>;
  if constexpr (kCombine == Combine::kMinimum || kCombine == Combine::kMaximum) {
    return {name, kDeclines, extreme<kCombine, From, To>};
  } else if constexpr (kCombine == Combine::kPeak) {
    return {name, kDeclines, peak<From, To>};
  } else if constexpr (kCombine == Combine::kSlidingSum) {
    return {name, kDeclines, sliding_sum<To>};
  } else if constexpr (std::is_same_v<From, float>) {
    return {name, kDeclines, float_sum<kCombine, To>};
  } else {
    return {name, kDeclines, whole_sum<kCombine, From, To>};
  }
}

constexpr Kernel<TapFamily> kTapRows[] = {
    taps<Combine::kWholeMean, uint8_t, uint8_t>("whole_mean_u8_to_u8"),
    taps<Combine::kWholeSum, uint8_t, uint8_t>("whole_sum_u8_to_u8"),
    taps<Combine::kWholeSum, uint8_t, int16_t>("whole_sum_u8_to_i16"),
    taps<Combine::kWholeSum, uint8_t, float>("whole_sum_u8_to_f32"),
    taps<Combine::kWholeMean, int16_t, uint8_t>("whole_mean_i16_to_u8"),
    taps<Combine::kWholeSum, int16_t, uint8_t>("whole_sum_i16_to_u8"),
    taps<Combine::kWholeSum, int16_t, int16_t>("whole_sum_i16_to_i16"),
    taps<Combine::kSlidingSum, uint8_t, int16_t>("sliding_sum_u8_to_i16"),
    taps<Combine::kSlidingSum, uint8_t, float>("sliding_sum_u8_to_f32"),
    taps<Combine::kFusedSum, float, float>("fused_sum_f32"),
    taps<Combine::kMirroredSum, float, float>("mirrored_sum_f32"),
    taps<Combine::kMirroredSum, float, uint8_t>("mirrored_sum_u8"),
    taps<Combine::kSum, float, float>("sum_f32"),
    taps<Combine::kSum, float, uint8_t>("sum_u8"),
    taps<Combine::kSum, float, uint16_t>("sum_u16"),
    taps<Combine::kSum, float, int16_t>("sum_i16"),
    taps<Combine::kMinimum, uint8_t, uint8_t>("minimum_u8"),
    taps<Combine::kMinimum, uint16_t, uint16_t>("minimum_u16"),
    taps<Combine::kMinimum, int32_t, int32_t>("minimum_keys"),
    taps<Combine::kMinimum, int32_t, float>("minimum_f32"),
    taps<Combine::kMaximum, uint8_t, uint8_t>("maximum_u8"),
    taps<Combine::kMaximum, uint16_t, uint16_t>("maximum_u16"),
    taps<Combine::kMaximum, int32_t, int32_t>("maximum_keys"),
    taps<Combine::kMaximum, int32_t, float>("maximum_f32"),
    taps<Combine::kPeak, uint8_t, uint8_t>("peak_u8"),
    taps<Combine::kPeak, uint16_t, uint16_t>("peak_u16"),
    taps<Combine::kPeak, int32_t, float>("peak_f32"),
};

template <int kLeast, int kMost>
const char* needs_pixel_bytes(const int64_t& bytes) {
  return bytes >= kLeast && bytes <= kMost ? nullptr : "pixels of another size";
}

template <class Lane, int kChunk>
constexpr Kernel<PixelPairFamily> pairs(const char* name) {
  constexpr int kLeast = std::is_void_v<Lane> ? kChunk / 2 : kChunk;
  return {name,
          kChunk == 0 ? accepts_all<int64_t> : needs_pixel_bytes<kLeast, kChunk>,
          {keep_even<Lane, kChunk>, interleave<Lane, kChunk>}};
}

constexpr Kernel<PixelPairFamily> kPairRows[] = {
    pairs<uint8_t, 1>("lanes_of_1"),
    pairs<uint16_t, 2>("lanes_of_2"),
    pairs<uint32_t, 4>("lanes_of_4"),
    pairs<void, 4>("chunks_of_4"),
    pairs<void, 8>("chunks_of_8"),
    pairs<void, 16>("chunks_of_16"),
    pairs<void, 0>("any"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(RowLoadFamily, kLoadRows);
SWATH_EXPORT_ROWS(TapFamily, kTapRows);
SWATH_EXPORT_ROWS(PixelPairFamily, kPairRows);
