#include "kernels/color/color.h"

#include "kernels/levels.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// The CPU's own prefetchers start afresh on each page, which holds up a stream of stores.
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

// The 8-bit arithmetic takes even and odd pixels from the two halves of 16-bit lanes. That needs no
// shuffles, and lines each pair of pixels up with its chroma.
using Bytes = hn::ScalableTag<uint8_t>;
using Shorts = hn::ScalableTag<int16_t>;
using ShortVec = hn::Vec<Shorts>;
constexpr Bytes kBytes;
constexpr Shorts kShorts;
constexpr hn::RebindToUnsigned<Shorts> kUnsignedShorts;
constexpr hn::Half<Bytes> kHalfBytes;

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
  const float scaled = value * static_cast<float>(1 << bits);
  return hn::Set(kShorts, static_cast<int16_t>(scaled + (scaled < 0 ? -0.5F : 0.5F)));
}

HWY_INLINE ShortVec even_bytes(hn::Vec<Bytes> bytes) {
  return hn::BitCast(kShorts, bytes) & hn::Set(kShorts, 0xff);
}

HWY_INLINE ShortVec odd_bytes(hn::Vec<Bytes> bytes) {
  return hn::BitCast(kShorts, hn::ShiftRight<8>(hn::BitCast(kUnsignedShorts, bytes)));
}

// `level * gain`, with 8 fraction bits fewer than the gain has.
HWY_INLINE ShortVec times(ShortVec level, ShortVec gain) {
  return hn::MulFixedPoint15(hn::ShiftLeft<7>(level), gain);
}

// Saturates, and drops `kBits` fraction bits.
template <int kBits>
HWY_INLINE hn::Vec<Bytes> to_bytes(ShortVec even, ShortVec odd) {
  const auto level = [](ShortVec value) HWY_ATTR {
    value = hn::Max(hn::ShiftRight<kBits>(value), hn::Zero(kShorts));
    return kBits == 7 ? value : hn::Min(value, hn::Set(kShorts, 255));
  };
  return hn::BitCast(kBytes, level(even) | hn::ShiftLeft<8>(level(odd)));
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

// Stores whole vectors. Interleaving here, and not in a later pass, lets the arithmetic go on while
// the stores wait for memory.
template <int kPlanes, int kChannels>
HWY_NOINLINE void decode_vectors(const PlaneRuns& yuv, uint8_t* to, int64_t pixels,
                                 const YuvGains& gains) {
  const auto* const first = reinterpret_cast<const uint8_t*>(yuv[0]);
  const auto* const second = reinterpret_cast<const uint8_t*>(yuv[1]);
  const auto* const third = reinterpret_cast<const uint8_t*>(yuv[2]);
  // Sums have 6 fraction bits. Chroma fills its 16 bits, which leaves room for gains up to 4.
  const ShortVec luma_gain = fixed_point(gains.luma, 14);
  // The terms are rounded already, so half a level less half a unit rounds their sum without bias.
  const ShortVec offset = fixed_point(0.5F - 0.5F / 64 - gains.black * gains.luma, 6);
  ShortVec chroma_gains[3][2];
  SWATH_UNROLL for (int i = 0; i < 6; ++i) {
    chroma_gains[i / 2][i % 2] = fixed_point(gains.chroma[i / 2][i % 2], 13);
  }
  for (int64_t at = 0; at < pixels; at += kLanesOf<Bytes>) {
    hn::Vec<Bytes> luma, pairs;
    ShortVec chroma[2];
    if constexpr (kPlanes == 1) {
      hn::LoadInterleaved2(kBytes, first + 2 * at, luma, pairs);
    } else {
      luma = hn::LoadU(kBytes, first + at);
    }
    if constexpr (kPlanes == 3) {
      chroma[0] = hn::PromoteTo(kShorts, hn::LoadU(kHalfBytes, second + (at >> 1)));
      chroma[1] = hn::PromoteTo(kShorts, hn::LoadU(kHalfBytes, third + (at >> 1)));
    } else {
      if constexpr (kPlanes == 2) pairs = hn::LoadU(kBytes, second + at);
      chroma[0] = hn::BitCast(kShorts, pairs);  // the shift below drops the high byte
      chroma[1] = odd_bytes(pairs);
    }
    SWATH_UNROLL for (ShortVec& c : chroma) c = hn::ShiftLeft<8>(c) ^ hn::Set(kShorts, -32768);
    const ShortVec even = times(even_bytes(luma), luma_gain) + offset;
    const ShortVec odd = times(odd_bytes(luma), luma_gain) + offset;
    hn::Vec<Bytes> v[3];
    SWATH_UNROLL for (int c = 0; c < 3; ++c) {
      const ShortVec tint = hn::MulFixedPoint15(chroma[0], chroma_gains[c][0]) +
                            hn::MulFixedPoint15(chroma[1], chroma_gains[c][1]);
      v[c] = to_bytes<6>(hn::SaturatedAdd(even, tint), hn::SaturatedAdd(odd, tint));
    }
    if constexpr (kChannels == 3) {
      hn::StoreInterleaved3(v[0], v[1], v[2], kBytes, to + 3 * at);
    } else {
      hn::StoreInterleaved4(v[0], v[1], v[2], hn::Set(kBytes, 255), kBytes, to + 4 * at);
    }
  }
}

template <int kPlanes, int kChannels>
void decode(const PlaneRuns& yuv, std::byte* to, int64_t pixels, const YuvGains& gains) {
  constexpr int kWidth = kLanesOf<Bytes>;
  const int64_t rest = pixels % kWidth;
  const int64_t whole = pixels - rest;
  decode_vectors<kPlanes, kChannels>(yuv, reinterpret_cast<uint8_t*>(to), whole, gains);
  if (rest == 0) return;

  constexpr int kBytesPerPair[] = {kPlanes == 1 ? 4 : 2, kPlanes == 2 ? 2 : 1, 1};
  std::byte planes[3][2 * kWidth] = {};
  for (int p = 0; p < kPlanes; ++p) {
    // A plane of luma alone may end on half a pair.
    const int64_t bytes = p == 0 && kPlanes > 1 ? rest : (rest + 1) / 2 * kBytesPerPair[p];
    std::memcpy(planes[p], yuv[p] + whole / 2 * kBytesPerPair[p], bytes);
  }
  uint8_t decoded[kChannels * kWidth];
  decode_vectors<kPlanes, kChannels>({planes[0], planes[1], planes[2]}, decoded, kWidth, gains);
  std::memcpy(to + whole * kChannels, decoded, rest * kChannels);
}

template <int kPlanes, int kChannels>
const char* needs_planes(const YuvDecodeFamily::Problem& problem) {
  const bool fits = problem.planes == kPlanes && problem.channels == kChannels;
  return fits ? nullptr : "its own numbers of planes and channels";
}

template <int kPlanes, int kChannels>
constexpr Kernel<YuvDecodeFamily> decode_row(const char* name) {
  return {name, needs_planes<kPlanes, kChannels>, decode<kPlanes, kChannels>};
}

constexpr Kernel<YuvDecodeFamily> kDecodeRows[] = {
    decode_row<1, 3>("packed_x3"),      decode_row<1, 4>("packed_x4"),
    decode_row<2, 3>("semi_planar_x3"), decode_row<2, 4>("semi_planar_x4"),
    decode_row<3, 3>("planar_x3"),      decode_row<3, 4>("planar_x4"),
};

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
SWATH_EXPORT_ROWS(YuvDecodeFamily, kDecodeRows);
SWATH_EXPORT_ROWS(ScaleLevelsFamily, kScaleRows);
