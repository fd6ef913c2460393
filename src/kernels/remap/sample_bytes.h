// Sampling in integers: copies of whole pixels, and bilinear uint8 in 16-bit lanes.
#pragma once

#include "kernels/remap/gather.h"
#include "kernels/remap/remap.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::remap {

using Bytes = hn::ScalableTag<uint8_t>;
using Shorts = hn::ScalableTag<uint16_t>;
inline constexpr Bytes kBytes;
inline constexpr Shorts kShorts;

// For pixels that fit in one piece.
template <int kPiece>
void copy_small_pixels(const SampleSpan& span) {
  const SampleSpan s = span;
  std::byte* to = s.to;
  for (int64_t first = 0; first < s.count; first += 8) {
    SWATH_UNROLL for (int i = 0; i < 8; ++i) {
      std::memcpy(to, s.source + s.cells.offsets[first + i], kPiece);
      to += kPiece <= 2 ? kPiece : s.pixel_bytes;
    }
  }
}

inline void copy_large_pixels(const SampleSpan& span) {
  const SampleSpan s = span;
  for (int64_t i = 0; i < s.count; ++i) {
    std::memcpy(s.to + i * s.pixel_bytes, s.source + s.cells.offsets[i], s.pixel_bytes);
  }
}

// The four corners of cells and the steps across them, all below 256.
template <class D>
struct Corners {
  hn::Vec<D> top_left, top_right, bottom_left, bottom_right;
  hn::Vec<D> step_x, step_y;
};

// Exact along x. Along y it drops one of eight fraction bits, to make room for a sign.
template <class D>
HWY_INLINE hn::Vec<D> bilinear(D d, const Corners<D>& c) {
  const hn::RebindToSigned<D> di;
  const auto rest_x = hn::Set(d, 256) - c.step_x;
  const auto top = hn::BitCast(di, hn::ShiftRight<1>(c.top_left * rest_x + c.top_right * c.step_x));
  const auto bottom =
      hn::BitCast(di, hn::ShiftRight<1>(c.bottom_left * rest_x + c.bottom_right * c.step_x));
  const auto weight = hn::BitCast(di, hn::ShiftLeft<7>(c.step_y));
  const auto blend = top + hn::MulFixedPoint15(bottom - top, weight);
  return hn::BitCast(d, hn::MulFixedPoint15(blend, hn::Set(di, 1 << 8)));
}

template <class D>
HWY_INLINE void store_low_bytes(D, hn::Vec<D> values, std::byte* to) {
  const hn::Rebind<uint8_t, D> d8;
  hn::StoreU(hn::DemoteTo(d8, hn::BitCast(hn::RebindToSigned<D>(), values)), d8,
             reinterpret_cast<uint8_t*>(to));
}

// Each lane has a left pixel in its low byte and a right one in its high byte.
HWY_INLINE hn::Vec<Shorts> bilinear_of_pairs(hn::Vec<Shorts> top, hn::Vec<Shorts> bottom,
                                             hn::Vec<Shorts> steps) {
  const auto low = hn::Set(kShorts, 255);
  return bilinear(kShorts, {top & low, hn::ShiftRight<8>(top), bottom & low,
                            hn::ShiftRight<8>(bottom), steps & low, hn::ShiftRight<8>(steps)});
}

inline void linear_grey(const SampleSpan& span) {
  const SampleSpan s = span;
  const std::byte* below = s.source + s.row_stride;
  for (int64_t i = 0; i < s.count; i += kLanesOf<Shorts>) {
    const auto top = gather(kShorts, s.source, s.cells.offsets + i);
    const auto bottom = gather(kShorts, below, s.cells.offsets + i);
    const auto steps = hn::LoadU(kShorts, s.cells.steps + i);
    store_low_bytes(kShorts, bilinear_of_pairs(top, bottom, steps), s.to + i);
  }
}

// The indices of a byte shuffle within each 128-bit block.
struct Shuffle {
  // Byte `i` of the result is byte `source(i)`, or zero if that is negative.
  template <class Source>
  constexpr explicit Shuffle(Source source) {
    for (int i = 0; i < 16; ++i) indices[i] = source(i) < 0 ? 0x80 : source(i);
  }

  template <class V>
  HWY_INLINE hn::Vec<Shorts> operator()(V from) const {
    return hn::BitCast(kShorts, hn::TableLookupBytesOr0(hn::BitCast(kBytes, from),
                                                        hn::LoadDup128(kBytes, indices)));
  }

  alignas(16) uint8_t indices[16]{};
};

// How pixels of two to four channels sit in a block. Each pass of the loop blends two vectors, and
// a block of the second holds the pixels that follow those in the same block of the first.
template <int kChannels>
struct PackedPixels {
  using Pair = std::conditional_t<kChannels == 2, uint32_t, uint64_t>;  // a row of one cell
  static constexpr int kPerBlock = 16 / sizeof(Pair);
  static constexpr int kValues = kPerBlock * kChannels;

  // Gives each channel of pixel `p` a 16-bit lane with byte `first + p * pitch + channel * step`.
  static constexpr Shuffle widen(int first, int pitch, int step) {
    return Shuffle([=](int i) {
      const int value = i / 2;
      if (i % 2 == 1 || value >= kValues) return -1;
      return first + value / kChannels * pitch + value % kChannels * step;
    });
  }
  static constexpr int kStepPitch = 8 / kPerBlock;
  static constexpr Shuffle kLeft = widen(0, sizeof(Pair), 1);
  static constexpr Shuffle kRight = widen(kChannels, sizeof(Pair), 1);
  static constexpr Shuffle kStepX[2] = {widen(0, kStepPitch, 0), widen(8, kStepPitch, 0)};
  static constexpr Shuffle kStepY[2] = {widen(1, kStepPitch, 0), widen(9, kStepPitch, 0)};
  // From the first vector in the low bytes and the second in the high ones.
  static constexpr Shuffle kPack{
      [](int i) { return i < 2 * kValues ? i % kValues * 2 + i / kValues : -1; }};
};

// Stores the first `kUsed` bytes of each block, one after another.
template <int kUsed, class D>
HWY_INLINE void store_blocks(D d, hn::Vec<D> bytes, std::byte* to) {
  if constexpr (kUsed == 16 || kLanesOf<D> == 16) {
    hn::StoreU(bytes, d, reinterpret_cast<uint8_t*>(to));
  } else {
    const hn::Half<D> half;
    store_blocks<kUsed>(half, hn::LowerHalf(half, bytes), to);
    store_blocks<kUsed>(half, hn::UpperHalf(half, bytes), to + kLanesOf<D> / 32 * kUsed);
  }
}

template <int kChannels>
void linear_packed(const SampleSpan& span) {
  using Layout = PackedPixels<kChannels>;
  using Pairs = hn::ScalableTag<typename Layout::Pair>;
  constexpr int kPerBlock = Layout::kPerBlock;
  const SampleSpan s = span;
  const std::byte* below = s.source + s.row_stride;
  for (int64_t i = 0; i < s.count; i += 2 * kLanesOf<Pairs>) {
    hn::Vec<Shorts> steps;
    if constexpr (kChannels == 2) {
      steps = hn::LoadU(kShorts, s.cells.steps + i);
    } else {
      const hn::ScalableTag<uint32_t> wide;
      const hn::Rebind<uint16_t, decltype(wide)> narrow;
      steps = hn::BitCast(kShorts, hn::PromoteTo(wide, hn::LoadU(narrow, s.cells.steps + i)));
    }
    hn::Vec<Shorts> blended[2];
    SWATH_UNROLL for (int v = 0; v < 2; ++v) {
      const int32_t* offsets = s.cells.offsets + i + v * kPerBlock;
      const auto top = gather<Pairs, 2 * kPerBlock>(Pairs(), s.source, offsets);
      const auto bottom = gather<Pairs, 2 * kPerBlock>(Pairs(), below, offsets);
      blended[v] = bilinear(
          kShorts, {Layout::kLeft(top), Layout::kRight(top), Layout::kLeft(bottom),
                    Layout::kRight(bottom), Layout::kStepX[v](steps), Layout::kStepY[v](steps)});
    }
    const auto packed = Layout::kPack(blended[0] | hn::ShiftLeft<8>(blended[1]));
    store_blocks<2 * Layout::kValues>(kBytes, hn::BitCast(kBytes, packed), s.to + i * kChannels);
  }
}

// One pixel at a time, eight channels to a vector.
inline void linear_channels(const SampleSpan& span) {
  const SampleSpan s = span;
  const hn::Full128<uint16_t> d;
  const auto load = [d](const std::byte* from) HWY_ATTR {
    return hn::PromoteTo(d,
                         hn::LoadU(hn::Full64<uint8_t>(), reinterpret_cast<const uint8_t*>(from)));
  };
  for (int64_t i = 0; i < s.count; ++i) {
    const auto step_x = hn::Set(d, s.cells.steps[i] & 255);
    const auto step_y = hn::Set(d, s.cells.steps[i] >> 8);
    for (int64_t c = 0; c < s.channels; c += 8) {
      const std::byte* top = s.source + s.cells.offsets[i] + c;
      const std::byte* bottom = top + s.row_stride;
      const auto values = bilinear(d, {load(top), load(top + s.channels), load(bottom),
                                       load(bottom + s.channels), step_x, step_y});
      store_low_bytes(d, values, s.to + i * s.channels + c);
    }
  }
}

}  // namespace swath::kernels::SWATH_TIER::remap
HWY_AFTER_NAMESPACE();
