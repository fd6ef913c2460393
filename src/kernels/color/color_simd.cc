#include "kernels/color/color.h"

#include "kernels/color/pair_lanes.h"
#include "kernels/levels.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using namespace pair_lanes;

// The CPU's own prefetchers start afresh on each page, which holds up a stream of pixels.
constexpr int kBytesAhead = 2048;

template <class T, int kChannels>
void split(const std::byte* packed, const MutablePlaneRuns& planes, int64_t pixels) {
  const hn::ScalableTag<T> d;
  constexpr int kWidth = kLanesOf<decltype(d)>;
  const T* from = reinterpret_cast<const T*>(packed);
  T* to[kChannels];
  for (int c = 0; c < kChannels; ++c) to[c] = reinterpret_cast<T*>(planes[c]);
  if (pixels < kWidth) {
    for (int64_t i = 0; i < pixels * kChannels; ++i) {
      std::memcpy(to[i % kChannels] + i / kChannels, from + i, sizeof(T));
    }
    return;
  }
  for (int64_t next = 0; next < pixels; next += kWidth) {
    const int64_t i = std::min(next, pixels - kWidth);
    SWATH_UNROLL for (int c = 0; c < kChannels; ++c) {
      __builtin_prefetch(from + kChannels * i + c * kWidth + kBytesAhead / sizeof(T));
    }
    hn::Vec<decltype(d)> v[kChannels];
    if constexpr (kChannels == 2) hn::LoadInterleaved2(d, from + 2 * i, v[0], v[1]);
    if constexpr (kChannels == 3) hn::LoadInterleaved3(d, from + 3 * i, v[0], v[1], v[2]);
    if constexpr (kChannels == 4) hn::LoadInterleaved4(d, from + 4 * i, v[0], v[1], v[2], v[3]);
    SWATH_UNROLL for (int c = 0; c < kChannels; ++c) hn::StoreU(v[c], d, to[c] + i);
  }
}

template <class T, int kChannels>
void merge(const PlaneRuns& planes, std::byte* packed, int64_t pixels) {
  const hn::ScalableTag<T> d;
  constexpr int kWidth = kLanesOf<decltype(d)>;
  T* to = reinterpret_cast<T*>(packed);
  const T* from[kChannels];
  for (int c = 0; c < kChannels; ++c) from[c] = reinterpret_cast<const T*>(planes[c]);
  if (pixels < kWidth) {
    for (int64_t i = 0; i < pixels * kChannels; ++i) {
      std::memcpy(to + i, from[i % kChannels] + i / kChannels, sizeof(T));
    }
    return;
  }
  for (int64_t next = 0; next < pixels; next += kWidth) {
    const int64_t i = std::min(next, pixels - kWidth);
    hn::Vec<decltype(d)> v[kChannels];
    SWATH_UNROLL for (int c = 0; c < kChannels; ++c) {
      __builtin_prefetch(to + kChannels * i + c * kWidth + kBytesAhead / sizeof(T));
      v[c] = hn::LoadU(d, from[c] + i);
    }
    if constexpr (kChannels == 2) hn::StoreInterleaved2(v[0], v[1], d, to + 2 * i);
    if constexpr (kChannels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, to + 3 * i);
    if constexpr (kChannels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, to + 4 * i);
  }
}

template <class T, int kChannels>
const char* needs_pixel(const ChannelsFamily::Problem& problem) {
  const bool fits = problem.element_bytes == sizeof(T) && problem.channels == kChannels;
  return fits ? nullptr : "its own element size and channel count";
}

template <class T, int kChannels>
constexpr Kernel<ChannelsFamily> channels_row(const char* name) {
  return {name, needs_pixel<T, kChannels>, {split<T, kChannels>, merge<T, kChannels>}};
}

constexpr Kernel<ChannelsFamily> kChannelsRows[] = {
    channels_row<uint8_t, 2>("8bit_x2"),   channels_row<uint8_t, 3>("8bit_x3"),
    channels_row<uint8_t, 4>("8bit_x4"),   channels_row<uint16_t, 2>("16bit_x2"),
    channels_row<uint16_t, 3>("16bit_x3"), channels_row<uint16_t, 4>("16bit_x4"),
    channels_row<uint32_t, 2>("32bit_x2"), channels_row<uint32_t, 3>("32bit_x3"),
    channels_row<uint32_t, 4>("32bit_x4"),
};

void reorder(const std::byte* source, std::byte* target, int64_t pixels, const Reordering& how) {
  const hn::Full128<uint8_t> d;
  const auto order = hn::LoadU(d, how.order);
  const auto opaque = hn::LoadU(d, how.opaque);
  const auto* from = reinterpret_cast<const uint8_t*>(source);
  auto* to = reinterpret_cast<uint8_t*>(target);
  const int64_t step = how.pixels;
  const int64_t from_step = step * how.from_pixel_bytes;
  const int64_t to_step = step * how.to_pixel_bytes;
  const int64_t smaller_pixel = std::min(how.from_pixel_bytes, how.to_pixel_bytes);
  const int64_t whole_vector = (Reordering::kBytes + smaller_pixel - 1) / smaller_pixel;
  for (; pixels >= whole_vector + 3 * step; pixels -= 4 * step) {
    __builtin_prefetch(from + kBytesAhead);
    __builtin_prefetch(to + kBytesAhead);
    SWATH_UNROLL for (int i = 0; i < 4; ++i, from += from_step, to += to_step) {
      hn::StoreU(hn::TableLookupBytesOr0(hn::LoadU(d, from), order) | opaque, d, to);
    }
  }
  // The rest goes through buffers that have room for whole vectors.
  uint8_t rest[6 * Reordering::kBytes] = {};
  uint8_t done[8 * Reordering::kBytes];
  std::memcpy(rest, from, pixels * how.from_pixel_bytes);
  for (int64_t i = 0; i * step < pixels; ++i) {
    hn::StoreU(hn::TableLookupBytesOr0(hn::LoadU(d, rest + i * from_step), order) | opaque, d,
               done + i * to_step);
  }
  std::memcpy(to, done, pixels * how.to_pixel_bytes);
}

template <class D>
HWY_INLINE hn::Vec<D> load_some(D d, const std::byte* run, int64_t at, int64_t count) {
  const auto* from = reinterpret_cast<const hn::TFromD<D>*>(run) + at;
  return count == kLanesOf<D> ? hn::LoadU(d, from) : load_first(d, from, count);
}

template <class D>
HWY_INLINE void store_some(hn::Vec<D> value, D d, std::byte* run, int64_t at, int64_t count) {
  auto* to = reinterpret_cast<hn::TFromD<D>*>(run) + at;
  count == kLanesOf<D> ? hn::StoreU(value, d, to) : store_first(value, d, to, count);
}

// Calls `body(at, count)` for each whole vector, and then for what is left.
template <int kWidth, class Body>
HWY_INLINE __attribute__((flatten)) void for_each_vector(int64_t total, const Body& body) {
  int64_t at = 0;
  for (; at + kWidth <= total; at += kWidth) body(at, kWidth);
  if (at < total) body(at, total - at);
}

HWY_INLINE ShortVec fixed_point(float value, int bits) {
  return hn::Set(kShorts, to_fixed_point(value, bits));
}

// `level * gain`, with 8 fraction bits fewer than the gain has.
HWY_INLINE ShortVec times(ShortVec level, ShortVec gain) {
  return hn::MulFixedPoint15(hn::ShiftLeft<7>(level), gain);
}

void mix_bytes(const PlaneRuns& planes, std::byte* to, int64_t pixels, const ColorMix& mix) {
  const PlaneRuns from = planes;
  const ShortVec weights[] = {fixed_point(mix.weights[0], 15), fixed_point(mix.weights[1], 15),
                              fixed_point(mix.weights[2], 15)};
  const ShortVec offset = fixed_point(mix.offset + 0.5F, 7);
  for_each_vector<kLanesOf<Bytes>>(pixels, [&](int64_t at, int64_t count) HWY_ATTR {
    ShortVec even = offset;
    ShortVec odd = offset;
    SWATH_UNROLL for (int c = 0; c < 3; ++c) {
      const auto levels = load_some(kBytes, from[c], at, count);
      even = hn::SaturatedAdd(even, times(even_bytes(levels), weights[c]));
      odd = hn::SaturatedAdd(odd, times(odd_bytes(levels), weights[c]));
    }
    store_some(to_bytes<7>(even, odd), kBytes, to, at, count);
  });
}

template <class T>
void mix_floats(const PlaneRuns& planes, std::byte* to, int64_t pixels, const ColorMix& color_mix) {
  const PlaneRuns from = planes;
  const ColorMix mix = color_mix;
  const hn::Rebind<T, Floats> d;
  for_each_vector<kLanes>(pixels, [&](int64_t at, int64_t count) HWY_ATTR {
    FloatVec sum = splat(mix.offset);
    SWATH_UNROLL for (int c = 0; c < 3; ++c) {
      sum = sum + levels_to_floats(load_some(d, from[c], at, count)) * splat(mix.weights[c]);
    }
    store_some(floats_to_levels<T>(sum), d, to, at, count);
  });
}

void halve(const std::byte* upper, const std::byte* lower, std::byte* to, int64_t blocks) {
  for_each_vector<kLanesOf<Shorts>>(blocks, [&](int64_t at, int64_t count) HWY_ATTR {
    const auto a = load_some(kBytes, upper, 2 * at, 2 * count);
    const auto b = load_some(kBytes, lower, 2 * at, 2 * count);
    const ShortVec sum = even_bytes(a) + odd_bytes(a) + even_bytes(b) + odd_bytes(b);
    store_some(hn::DemoteTo(kHalfBytes, hn::ShiftRight<2>(sum + hn::Set(kShorts, 2))), kHalfBytes,
               to, at, count);
  });
}

template <class T>
const char* needs_type(const DType& dtype) {
  return dtype == dtype_of<T>() ? nullptr : "its own element type";
}

constexpr Kernel<ColorFamily> kColorRows[] = {
    {"u8", needs_type<uint8_t>, {reorder, mix_bytes, halve}},
    {"u16", needs_type<uint16_t>, {reorder, mix_floats<uint16_t>, nullptr}},
    {"f32", needs_type<float>, {reorder, mix_floats<float>, nullptr}},
};

template <class T>
void scale_levels(const uint8_t* levels, std::byte* output, int64_t count,
                  const LevelScaling& scaling) {
  // Three vectors hold whole pixels on every tier.
  FloatVec gains[3], biases[3];
  SWATH_UNROLL for (int v = 0; v < 3; ++v) {
    gains[v] = hn::LoadU(kFloats, &scaling.gains[v * kLanes]);
    biases[v] = hn::LoadU(kFloats, &scaling.biases[v * kLanes]);
  }
  const hn::RebindToSigned<Floats> d32;
  const auto zero_point = hn::Set(d32, scaling.zero_point);
  for_each_vector<3 * kLanes>(count, [&](int64_t at, int64_t left) HWY_ATTR {
    T spare[3 * kLanes];
    T* const place = reinterpret_cast<T*>(output) + at;
    T* const to = left == 3 * kLanes ? place : spare;
    SWATH_UNROLL for (int v = 0; v < 3; ++v) {
      const auto level = hn::LoadU(hn::Rebind<uint8_t, Floats>(), levels + at + v * kLanes);
      const FloatVec value = levels_to_floats(level) * gains[v] + biases[v];
      if constexpr (sizeof(T) == 1) {
        const hn::Rebind<T, Floats> d;
        const auto rounded = hn::NearestInt(clamp(value, splat(-512), splat(512)));
        hn::StoreU(hn::DemoteTo(d, rounded + zero_point), d, to + v * kLanes);
      } else {
        store_floats(value, kFloats, to + v * kLanes);
      }
    }
    if (left != 3 * kLanes) std::memcpy(place, spare, left * sizeof(T));
  });
}

constexpr Kernel<ScaleLevelsFamily> kScaleRows[] = {
    {"f32", needs_type<float>, scale_levels<float>},
    {"f16", needs_type<Float16>, scale_levels<Float16>},
    {"u8", needs_type<uint8_t>, scale_levels<uint8_t>},
    {"i8", needs_type<int8_t>, scale_levels<int8_t>},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(ChannelsFamily, kChannelsRows);
SWATH_EXPORT_ROWS(ColorFamily, kColorRows);
SWATH_EXPORT_ROWS(ScaleLevelsFamily, kScaleRows);
