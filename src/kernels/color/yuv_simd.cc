// From each layout of YUV to packed pixels.
#include "kernels/accepts_only.h"
#include "kernels/color/color.h"
#include "kernels/color/pair_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using namespace pair_lanes;

// A vector of pixels as its even and its odd ones. Luma has 7 fraction bits. Chroma has 8, and is
// centred on zero.
struct YuvLanes {
  ShortVec luma[2], chroma[2][2];
};

template <YuvLayout kLayout>
HWY_INLINE YuvLanes load_yuv(const PlaneRuns& yuv, int64_t pair) {
  using enum YuvLayout;
  const auto plane = [&](int p) {
    return reinterpret_cast<const uint8_t*>(yuv[p]) + pair * bytes_per_pair(kLayout)[p];
  };
  const auto centred = [](auto value) SWATH_INLINE_LAMBDA {
    return hn::BitCast(kShorts, value) ^ hn::Set(kShorts, -32768);
  };
  const auto from_even = [&](auto bytes) SWATH_INLINE_LAMBDA {
    return centred(hn::ShiftLeft<8>(hn::BitCast(kShorts, bytes)));
  };
  const auto from_odd = [&](auto bytes) SWATH_INLINE_LAMBDA {
    return centred(hn::BitCast(kShorts, bytes) & hn::Set(kShorts, -256));
  };
  YuvLanes lanes{};
  auto& [first, second] = lanes.chroma[0];
  if constexpr (kLayout == kSemiPlanar16) {
    hn::Vec<hn::RebindToUnsigned<Shorts>> a, b;
    hn::LoadInterleaved2(kUnsignedShorts, reinterpret_cast<const uint16_t*>(plane(0)), a, b);
    lanes.luma[0] = hn::BitCast(kShorts, hn::ShiftRight<1>(a));
    lanes.luma[1] = hn::BitCast(kShorts, hn::ShiftRight<1>(b));
    hn::LoadInterleaved2(kUnsignedShorts, reinterpret_cast<const uint16_t*>(plane(1)), a, b);
    first = centred(a), second = centred(b);
  } else {
    hn::Vec<Bytes> luma, pairs;
    if constexpr (kLayout == kYuyv) {
      hn::LoadInterleaved2(kBytes, plane(0), luma, pairs);
    } else if constexpr (kLayout == kUyvy) {
      hn::LoadInterleaved2(kBytes, plane(0), pairs, luma);
    } else {
      luma = hn::LoadU(kBytes, plane(0));
    }
    lanes.luma[0] = hn::ShiftLeft<7>(even_bytes(luma));
    lanes.luma[1] = hn::ShiftLeft<7>(odd_bytes(luma));
    if constexpr (kLayout == kPlanar444) {
      const auto u = hn::LoadU(kBytes, plane(1)), v = hn::LoadU(kBytes, plane(2));
      first = from_even(u), second = from_even(v);
      lanes.chroma[1][0] = from_odd(u), lanes.chroma[1][1] = from_odd(v);
      return lanes;
    } else if constexpr (kLayout == kPlanar) {
      first = from_even(hn::PromoteTo(kShorts, hn::LoadU(kHalfBytes, plane(1))));
      second = from_even(hn::PromoteTo(kShorts, hn::LoadU(kHalfBytes, plane(2))));
    } else {
      if constexpr (kLayout == kSemiPlanar) pairs = hn::LoadU(kBytes, plane(1));
      first = from_even(pairs), second = from_odd(pairs);
    }
  }
  lanes.chroma[1][0] = first, lanes.chroma[1][1] = second;
  return lanes;
}

// Stores whole vectors. Interleaving here, and not in a later pass, lets the arithmetic go on while
// the stores wait for memory.
template <YuvLayout kLayout, int kChannels>
HWY_NOINLINE void decode_vectors(const PlaneRuns& planes, uint8_t* to, int64_t pixels,
                                 const YuvGains& gains) {
  const PlaneRuns yuv = planes;
  const ShortVec luma_gain = hn::Set(kShorts, gains.luma);
  const ShortVec offset = hn::Set(kShorts, gains.offset);
  ShortVec chroma_gains[3][2];
  SWATH_UNROLL for (int i = 0; i < 6; ++i) {
    chroma_gains[i / 2][i % 2] = hn::Set(kShorts, gains.chroma[i / 2][i % 2]);
  }
  for (int64_t at = 0; at < pixels; at += kLanesOf<Bytes>) {
    const YuvLanes lanes = load_yuv<kLayout>(yuv, at >> 1);
    ShortVec sums[3][2];
    SWATH_UNROLL for (int i = 0; i < 6; ++i) {
      const auto& chroma = lanes.chroma[i % 2];
      const ShortVec tint = hn::MulFixedPoint15(chroma[0], chroma_gains[i / 2][0]) +
                            hn::MulFixedPoint15(chroma[1], chroma_gains[i / 2][1]);
      const ShortVec grey = hn::MulFixedPoint15(lanes.luma[i % 2], luma_gain) + offset;
      sums[i / 2][i % 2] = kChannels == 1 ? grey : hn::SaturatedAdd(grey, tint);
    }
    hn::Vec<Bytes> v[3];
    SWATH_UNROLL for (int c = 0; c < 3; ++c) v[c] = to_bytes<6>(sums[c][0], sums[c][1]);
    if constexpr (kChannels == 1) {
      hn::StoreU(v[0], kBytes, to + at);
    } else if constexpr (kChannels == 3) {
      hn::StoreInterleaved3(v[0], v[1], v[2], kBytes, to + 3 * at);
    } else {
      hn::StoreInterleaved4(v[0], v[1], v[2], hn::Set(kBytes, 255), kBytes, to + 4 * at);
    }
  }
}

// `kernel` is one of the above. What is left after its last vector goes through buffers.
HWY_NOINLINE void decode_with(decltype(&decode_vectors<YuvLayout::kYuyv, 3>) kernel,
                              YuvDecodeFamily::Problem problem, const PlaneRuns& yuv, std::byte* to,
                              int64_t pixels, const YuvGains& gains) {
  constexpr int kWidth = kLanesOf<Bytes>;
  const int64_t rest = pixels % kWidth;
  const int64_t whole = pixels - rest;
  kernel(yuv, reinterpret_cast<uint8_t*>(to), whole, gains);
  if (rest == 0) return;

  const std::array<int, 3> pair_bytes = bytes_per_pair(problem.layout);
  alignas(uint16_t) std::byte planes[3][2 * kWidth] = {};
  for (int p = 0; p < 3 && pair_bytes[p] > 0; ++p) {
    // A plane that has a sample for each pixel may end on half a pair.
    const bool is_whole = problem.layout == YuvLayout::kPlanar444 || (p == 0 && pair_bytes[1] > 0);
    std::memcpy(planes[p], yuv[p] + whole / 2 * pair_bytes[p],
                (is_whole ? rest : rest + rest % 2) * pair_bytes[p] / 2);
  }
  uint8_t decoded[kMaxPackedChannels * kWidth];
  kernel({planes[0], planes[1], planes[2]}, decoded, kWidth, gains);
  std::memcpy(to + whole * problem.channels, decoded, rest * problem.channels);
}

template <YuvLayout kLayout, int kChannels>
void decode(const PlaneRuns& yuv, std::byte* to, int64_t pixels, const YuvGains& gains) {
  decode_with(decode_vectors<kLayout, kChannels>, {kLayout, kChannels}, yuv, to, pixels, gains);
}

template <YuvLayout kLayout, int kChannels>
constexpr Kernel<YuvDecodeFamily> decode_row(const char* name) {
  return {name, accepts_only<YuvDecodeFamily::Problem{kLayout, kChannels}>,
          decode<kLayout, kChannels>};
}

constexpr Kernel<YuvDecodeFamily> kDecodeRows[] = {
    decode_row<YuvLayout::kYuyv, 3>("packed_x3"),
    decode_row<YuvLayout::kYuyv, 4>("packed_x4"),
    decode_row<YuvLayout::kUyvy, 3>("uyvy_x3"),
    decode_row<YuvLayout::kUyvy, 4>("uyvy_x4"),
    decode_row<YuvLayout::kSemiPlanar, 3>("semi_planar_x3"),
    decode_row<YuvLayout::kSemiPlanar, 4>("semi_planar_x4"),
    decode_row<YuvLayout::kSemiPlanar16, 1>("p010_x1"),
    decode_row<YuvLayout::kSemiPlanar16, 3>("p010_x3"),
    decode_row<YuvLayout::kSemiPlanar16, 4>("p010_x4"),
    decode_row<YuvLayout::kPlanar, 3>("planar_x3"),
    decode_row<YuvLayout::kPlanar, 4>("planar_x4"),
    decode_row<YuvLayout::kPlanar444, 3>("planar_444_x3"),
    decode_row<YuvLayout::kPlanar444, 4>("planar_444_x4"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(YuvDecodeFamily, kDecodeRows);
