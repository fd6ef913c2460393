// Bilinear grey uint8 with byte shuffles, for coordinates that change smoothly.
//
// The eight cells of a 128-bit block then lie in a window of the source that is 16 bytes wide and a
// few rows high, so one load for each row replaces two loads for each pixel.
#pragma once

#include "base/arithmetic.h"
#include "kernels/remap/locate.h"
#include "kernels/remap/sample_bytes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::remap {

inline constexpr int kBlockBytes = 16;
inline constexpr int kBlockPixels = 8;
// Enough for a quarter turn.
inline constexpr int kMostBlockRows = 10;

// Hands `count` places to the kernel that loads each pixel.
HWY_NOINLINE inline void sample_scattered(const SampleSpan& s, int64_t first, int64_t count) {
  alignas(64) int32_t offsets[kMaxRemapSpan];
  for (int64_t i = 0; i < round_up(count, kLanesOf<Shorts>); i += kLanes) {
    const auto places = hn::LoadU(kInts, s.cells.offsets + first + i);
    const auto rows = hn::ShiftRight<16>(places) * hn::Set(kInts, s.row_stride);
    hn::Store(rows + (places & hn::Set(kInts, 0xffff)), kInts, offsets + i);
  }
  SampleSpan part = s;
  part.cells = {offsets, s.cells.steps + first};
  part.count = count;
  part.to += first;
  linear_grey(part);
}

// A lane for each pixel of a span. Working in short passes over these lets the CPU overlap many
// vectors, where one long chain of steps would leave it waiting.
struct alignas(64) BlockPlan {
  // Of the block's window in the source, and of the cell in that window.
  uint16_t left[kMaxRemapSpan], top[kMaxRemapSpan], picks[kMaxRemapSpan], depth[kMaxRemapSpan];
};

// Plans vectors from `first` on, for windows of `rows`. Returns the first pixel of the vector that
// does not fit them, or the end.
HWY_INLINE int64_t plan_blocks(const SampleSpan& s, int64_t first, int rows, BlockPlan& plan) {
  constexpr int kStep = kLanesOf<Shorts>;
  static constexpr Shuffle kFirst([](int i) { return i % 2; });
  static constexpr Shuffle kLast([](int i) { return kBlockBytes - 2 + i % 2; });
  const auto last_left = hn::Set(kShorts, s.row_bytes - kBlockBytes);
  const auto last_top = hn::Set(kShorts, s.height - rows);
  for (; first < s.count; first += kStep) {
    const auto* places = reinterpret_cast<const uint16_t*>(s.cells.offsets + first);
    const auto low = hn::LoadU(kShorts, places), high = hn::LoadU(kShorts, places + kStep);
    const auto x = hn::ConcatEven(kShorts, high, low), y = hn::ConcatOdd(kShorts, high, low);
    // A block's two end pixels suggest a window, and the comparison holds the others to it.
    const auto left = hn::Min(hn::Min(kFirst(x), kLast(x)), last_left);
    const auto top = hn::Min(hn::Min(kFirst(y), kLast(y)), last_top);
    const auto column = x - left, depth = y - top;
    const auto excess = hn::SaturatedSub(column, hn::Set(kShorts, kBlockBytes - 2)) |
                        hn::SaturatedSub(depth, hn::Set(kShorts, rows - 2));
    if (!hn::AllTrue(kBytes, hn::BitCast(kBytes, excess) == hn::Zero(kBytes))) break;
    hn::Store(left, kShorts, plan.left + first);
    hn::Store(top, kShorts, plan.top + first);
    hn::Store(column * hn::Set(kShorts, 0x101) + hn::Set(kShorts, 0x100), kShorts,
              plan.picks + first);
    hn::Store(depth, kShorts, plan.depth + first);
  }
  return first;
}

// Samples the pixels that `plan_blocks` can plan, and returns the first that it cannot.
HWY_NOINLINE inline int64_t sample_blocks(const SampleSpan& span, int64_t first, int rows) {
  constexpr int kStep = kLanesOf<Shorts>;
  const hn::RebindToSigned<Shorts> di;
  const SampleSpan s = span;
  BlockPlan plan;
  const int64_t end = plan_blocks(s, first, rows, plan);
  alignas(64) uint16_t uppers[kMaxRemapSpan], lowers[kMaxRemapSpan];
  for (int64_t i = first; i < end; i += kStep) {
    const std::byte* windows[kStep / kBlockPixels];
    SWATH_UNROLL for (int k = 0; k < kStep; k += kBlockPixels) {
      windows[k / kBlockPixels] = s.source + plan.top[i + k] * s.row_stride + plan.left[i + k];
    }
    const auto picks = hn::BitCast(kBytes, hn::Load(kShorts, plan.picks + i));
    const auto pairs_at = [&](int64_t offset) SWATH_INLINE_LAMBDA {
      return hn::BitCast(kShorts,
                         hn::TableLookupBytes(load_blocks(kBytes, windows, offset), picks));
    };
    // The lanes whose cells reach further down move on by a row.
    int64_t offset = s.row_stride;
    auto upper = pairs_at(0), lower = pairs_at(offset);
    auto remaining = hn::BitCast(di, hn::Load(kShorts, plan.depth + i));
    int row = 2;
    do {
      const auto moves = hn::RebindMask(kShorts, remaining > hn::Zero(di));
      upper = hn::IfThenElse(moves, lower, upper);
      lower = hn::IfThenElse(moves, pairs_at(offset += s.row_stride), lower);
      remaining -= hn::Set(di, 1);
    } while (++row < rows);
    hn::Store(upper, kShorts, uppers + i);
    hn::Store(lower, kShorts, lowers + i);
  }
  for (int64_t i = first; i < end; i += kStep) {
    const auto grey =
        bilinear_of_pairs(hn::Load(kShorts, uppers + i), hn::Load(kShorts, lowers + i),
                          hn::LoadU(kShorts, s.cells.steps + i));
    store_low_bytes(kShorts, grey, s.to + i);
  }
  return end;
}

inline void linear_grey_blocks(const SampleSpan& s) {
  constexpr int kStep = kLanesOf<Shorts>;
  if (s.height < kMostBlockRows || s.row_bytes < kBlockBytes)
    return sample_scattered(s, 0, s.count);
  // Windows only grow along a span, which keeps the loop over their rows predictable.
  int rows = 3;
  int misses = 0;
  for (int64_t first = 0; (first = sample_blocks(s, first, rows)) < s.count;) {
    int needed = 0;
    for (int i = 0; i < kStep; i += kBlockPixels) {
      const int32_t* places = s.cells.offsets + first + i;
      needed = std::max(needed, std::abs((places[0] >> 16) - (places[kBlockPixels - 1] >> 16)) + 2);
    }
    if (needed > rows && needed <= kMostBlockRows) {
      rows = needed;
      continue;
    }
    // A border costs a miss or two. More mean that the coordinates are not smooth.
    const int64_t count = ++misses > 2 ? s.count - first : kStep;
    sample_scattered(s, first, count);
    first += count;
  }
}

}  // namespace swath::kernels::SWATH_TIER::remap
HWY_AFTER_NAMESPACE();
