// Bilinear grey uint8 with AVX-512 VBMI, for coordinates that change smoothly.
//
// A group's 32 cells then lie in a window of the source that is 64 bytes wide and a few rows high,
// so one load and one byte permute for each row replace two loads for each pixel. With more
// channels a window holds too few pixels to gain anything.
#pragma once

#include <cstdlib>

#include "kernels/remap/sample_blocks.h"

#define SWATH_VBMI [[gnu::target(HWY_TARGET_STR ",avx512vbmi")]]

namespace swath::kernels::SWATH_TIER::remap {

inline constexpr int kWindowBytes = 64;
// Past this, a group is better cut into two windows of half the width and half the height.
inline constexpr int kMostRowsOfOneWindow = 6;
// Enough for a quarter turn. Past this, loading each pixel is cheaper.
inline constexpr int kMostWindowRows = 20;

// The rows that the cells of `pixels` places cross, judged by the two ends: even, and 4 or more.
inline int rows_crossed(const int32_t* places, int pixels) {
  return std::max(4, (std::abs((places[0] >> 16) - (places[pixels - 1] >> 16)) + 3) & ~1);
}

template <int kWindows>
SWATH_VBMI inline __m512i load_windows(const std::byte* const (&windows)[2], int64_t offset) {
  if constexpr (kWindows == 1) {
    return _mm512_loadu_si512(windows[0] + offset);
  } else {
    const auto* low = reinterpret_cast<const __m256i*>(windows[0] + offset);
    const auto* high = reinterpret_cast<const __m256i*>(windows[1] + offset);
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256(low)),
                              _mm256_loadu_si256(high), 1);
  }
}

// Samples groups from `first` on, each from `kWindows` windows of `rows`. Returns the first pixel
// of the group that does not fit them, or the end.
template <int kWindows>
SWATH_VBMI int64_t sample_windows(const SampleSpan& span, int64_t first, int rows) {
  constexpr int kWidth = kWindowBytes / kWindows;
  constexpr int kPixels = kRemapGroup / kWindows;
  const SampleSpan s = span;
  const __m512i last_corner =
      _mm512_set1_epi32((s.height - rows) * kPlaceRowStride + s.row_bytes - kWidth);
  const __m512i last_cell = _mm512_set1_epi32((rows - 2) * kPlaceRowStride + kWidth - 2);
  // Both bytes of lane `i` pick the low byte of a half of place `i`.
  const __m512i columns = (hn::Iota(kShorts, 0) * hn::Set(kShorts, 0x0404)).raw;
  const __m512i twos = _mm512_set1_epi8(2);
  const __m512i lines = _mm512_add_epi8(columns, twos);
  const __m512i high_bytes = _mm512_set1_epi16(0x0100);
  // From a cell's column in its window to its left and right pixels in a loaded vector.
  const __m512i to_pixels = _mm512_mask_add_epi8(high_bytes, ~0ULL << 32, high_bytes,
                                                 _mm512_set1_epi8(kWindowBytes - kWidth));

  for (; first < s.count; first += kRemapGroup) {
    // The two end pixels suggest a window, and the comparison holds the others to it.
    const int32_t* places = s.cells.offsets + first;
    __m512i corners[2];
    const std::byte* windows[2] = {};
    SWATH_UNROLL for (int w = 0; w < kWindows; ++w) {
      const int32_t* own = places + w * kPixels;
      corners[w] = _mm512_min_epu16(
          _mm512_min_epu16(_mm512_set1_epi32(own[0]), _mm512_set1_epi32(own[kPixels - 1])),
          last_corner);
      const int32_t corner = _mm_cvtsi128_si32(_mm512_castsi512_si128(corners[w]));
      windows[w] = s.source + (corner >> 16) * s.row_stride + (corner & 0xffff);
    }
    const __m512i low = _mm512_sub_epi16(_mm512_loadu_si512(places), corners[0]);
    const __m512i high =
        _mm512_sub_epi16(_mm512_loadu_si512(places + kLanes), corners[kWindows - 1]);
    if (_mm512_cmpgt_epu16_mask(_mm512_max_epu16(low, high), last_cell) != 0) break;

    const __m512i picks = _mm512_add_epi8(_mm512_permutex2var_epi8(low, columns, high), to_pixels);
    const __m512i depth = _mm512_permutex2var_epi8(low, lines, high);
    const __mmask32 starts_odd = _mm512_test_epi16_mask(depth, high_bytes);

    // A lane takes its left and right pixels from one even row and one odd row. Each row replaces
    // the one two above it in the lanes whose cells reach so far down. The depth is negated because
    // reading signs leaves the shuffle port free, and comparing does not.
    __m512i even = _mm512_permutexvar_epi8(picks, load_windows<kWindows>(windows, 0));
    __m512i odd = _mm512_permutexvar_epi8(picks, load_windows<kWindows>(windows, s.row_stride));
    __m512i above = _mm512_sub_epi8(_mm512_setzero_si512(), depth);
    int64_t offset = 0;
    int remaining = rows - 2;
    do {
      offset += 2 * s.row_stride;
      even = _mm512_mask_permutexvar_epi8(even, _mm512_movepi8_mask(above), picks,
                                          load_windows<kWindows>(windows, offset));
      above = _mm512_add_epi8(above, twos);
      odd = _mm512_mask_permutexvar_epi8(odd, _mm512_cmple_epi8_mask(above, _mm512_setzero_si512()),
                                         picks,
                                         load_windows<kWindows>(windows, offset + s.row_stride));
    } while ((remaining -= 2) > 0);

    const auto grey = bilinear_of_pairs({_mm512_mask_blend_epi16(starts_odd, even, odd)},
                                        {_mm512_mask_blend_epi16(starts_odd, odd, even)},
                                        hn::LoadU(kShorts, s.cells.steps + first));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(s.to + first), _mm512_cvtepi16_epi8(grey.raw));
  }
  return first;
}

SWATH_VBMI inline void linear_grey_windows(const SampleSpan& s) {
  if (s.height < 4 || s.row_bytes < kWindowBytes) return sample_scattered(s, 0, s.count);
  // Windows only grow along a span, which keeps the loop over their rows predictable.
  int rows_of_one = 0;
  int rows_of_two = 0;
  int misses = 0;
  for (int64_t first = 0; first < s.count;) {
    constexpr int kHalf = kRemapGroup / 2;
    const int32_t* places = s.cells.offsets + first;
    const int whole = rows_crossed(places, kRemapGroup);
    const int halves = std::max(rows_crossed(places, kHalf), rows_crossed(places + kHalf, kHalf));
    int64_t next = first;
    if (whole <= std::min<int64_t>(kMostRowsOfOneWindow, s.height)) {
      rows_of_one = std::max(rows_of_one, whole);
      next = sample_windows<1>(s, first, rows_of_one);
    } else if (halves <= std::min<int64_t>(kMostWindowRows, s.height)) {
      rows_of_two = std::max(rows_of_two, halves);
      next = sample_windows<2>(s, first, rows_of_two);
    }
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
