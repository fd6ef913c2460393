// Bilinear grey uint8 with AVX-512 VBMI, for coordinates that change smoothly.
//
// A group's 32 cells then lie in a window of the source that is 64 bytes wide and a few rows high,
// so one load and one byte permute for each row replace two loads for each pixel. With more
// channels a window holds too few pixels to gain anything.
#pragma once

#include <cstdlib>

#include "base/arithmetic.h"
#include "kernels/remap/locate.h"
#include "kernels/remap/sample_bytes.h"

#define SWATH_VBMI [[gnu::target(HWY_TARGET_STR ",avx512vbmi")]]

namespace swath::kernels::SWATH_TIER::remap {

inline constexpr int kWindowBytes = 64;
// Enough for a quarter turn. Past this, loading each pixel is cheaper.
inline constexpr int kMostWindowRows = 36;

// Samples groups from `first` on in windows of `rows`, an even number from 4 up. Returns the first
// pixel of the group that does not fit one, or the end.
SWATH_VBMI inline int64_t sample_windows(const SampleSpan& span, int64_t first, int rows) {
  const SampleSpan s = span;
  const __m512i last_corner =
      _mm512_set1_epi32((s.height - rows) * kPlaceRowStride + s.row_bytes - kWindowBytes);
  const __m512i last_cell = _mm512_set1_epi32((rows - 2) * kPlaceRowStride + kWindowBytes - 2);
  // Both bytes of lane `i` pick the low byte of a half of place `i`.
  const __m512i columns = (hn::Iota(kShorts, 0) * hn::Set(kShorts, 0x0404)).raw;
  const __m512i twos = _mm512_set1_epi8(2);
  const __m512i lines = _mm512_add_epi8(columns, twos);
  const __m512i to_the_right = _mm512_set1_epi16(0x0100);

  for (; first < s.count; first += kRemapGroup) {
    // The two end pixels suggest a window, and the comparison holds the others to it.
    const int32_t* places = s.cells.offsets + first;
    const __m512i corner = _mm512_min_epu16(
        _mm512_min_epu16(_mm512_set1_epi32(places[0]), _mm512_set1_epi32(places[kRemapGroup - 1])),
        last_corner);
    const __m512i low = _mm512_sub_epi16(_mm512_loadu_si512(places), corner);
    const __m512i high = _mm512_sub_epi16(_mm512_loadu_si512(places + kLanes), corner);
    if (_mm512_cmpgt_epu16_mask(_mm512_max_epu16(low, high), last_cell) != 0) break;

    const int32_t top =
        std::min<int64_t>(std::min(places[0], places[kRemapGroup - 1]) >> 16, s.height - rows);
    const int32_t left = std::min<int64_t>(
        std::min(places[0] & 0xffff, places[kRemapGroup - 1] & 0xffff), s.row_bytes - kWindowBytes);
    const std::byte* from = s.source + top * s.row_stride + left;
    const __m512i picks =
        _mm512_add_epi8(_mm512_permutex2var_epi8(low, columns, high), to_the_right);
    __m512i depth = _mm512_permutex2var_epi8(low, lines, high);
    const __mmask32 starts_odd = _mm512_test_epi16_mask(depth, to_the_right);

    // A lane takes its left and right pixels from one even row and one odd row. Each row replaces
    // the one two above it in the lanes whose cells reach so far down.
    __m512i even = _mm512_permutexvar_epi8(picks, _mm512_loadu_si512(from));
    __m512i odd = _mm512_permutexvar_epi8(picks, _mm512_loadu_si512(from + s.row_stride));
    int remaining = rows - 2;
    do {
      from += 2 * s.row_stride;
      even = _mm512_mask_permutexvar_epi8(even, _mm512_test_epi8_mask(depth, depth), picks,
                                          _mm512_loadu_si512(from));
      odd = _mm512_mask_permutexvar_epi8(odd, _mm512_cmpge_epu8_mask(depth, twos), picks,
                                         _mm512_loadu_si512(from + s.row_stride));
      depth = _mm512_subs_epu8(depth, twos);
    } while ((remaining -= 2) > 0);

    const auto grey = bilinear_of_pairs({_mm512_mask_blend_epi16(starts_odd, even, odd)},
                                        {_mm512_mask_blend_epi16(starts_odd, odd, even)},
                                        hn::LoadU(kShorts, s.cells.steps + first));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(s.to + first), _mm512_cvtepi16_epi8(grey.raw));
  }
  return first;
}

// Hands `count` pixels to the portable kernel.
SWATH_VBMI inline void sample_scattered(const SampleSpan& s, int64_t first, int64_t count) {
  alignas(64) int32_t offsets[kMaxRemapSpan];
  for (int64_t i = 0; i < round_up(count, kRemapGroup); i += kLanes) {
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

SWATH_VBMI inline void linear_grey_windows(const SampleSpan& s) {
  if (s.height < 4 || s.row_bytes < kWindowBytes) return sample_scattered(s, 0, s.count);
  // Windows only grow along a span, which keeps the loop over their rows predictable.
  int rows = 0;
  int misses = 0;
  for (int64_t first = 0; first < s.count;) {
    const int32_t* places = s.cells.offsets + first;
    const int crossed = std::abs((places[0] >> 16) - (places[kRemapGroup - 1] >> 16));
    const int needed = std::max(4, (crossed + 3) & ~1);
    const bool possible = needed <= kMostWindowRows && needed <= s.height;
    if (possible) rows = std::max(rows, needed);
    const int64_t next = possible ? sample_windows(s, first, rows) : first;
    if (next > first) {
      first = next;
      continue;
    }
    // A border costs a miss or two. More mean that the coordinates are not smooth.
    const int64_t count = ++misses > 2 ? s.count - first : kRemapGroup;
    sample_scattered(s, first, count);
    first += count;
  }
}

}  // namespace swath::kernels::SWATH_TIER::remap
