#include "kernels/reorient/reorient.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Move = ReorientFamily::Move;

// Memory sets the pace here, so every tier works in blocks of 16 bytes.
constexpr int kBlockBytes = 16;
using Block = hn::Full128<uint8_t>;

HWY_INLINE hn::Vec<Block> load_block(const void* from) {
  return hn::LoadU(Block(), static_cast<const uint8_t*>(from));
}

HWY_INLINE void store_block(hn::Vec<Block> bytes, void* to) {
  hn::StoreU(bytes, Block(), static_cast<uint8_t*>(to));
}

template <class Source>
HWY_INLINE hn::Vec<Block> shuffle_of(Source source) {
  uint8_t indices[kBlockBytes];
  for (int i = 0; i < kBlockBytes; ++i) indices[i] = source(i) & (kBlockBytes - 1);
  return load_block(indices);
}

void copy_rows(const PixelBlock& b) {
  for (int64_t row = 0; row < b.rows; ++row) {
    std::memcpy(b.to + row * b.to_stride, b.from + row * b.from_stride, b.columns * b.pixel_bytes);
  }
}

void mirror_large(const PixelBlock& b) {
  for (int64_t row = 0; row < b.rows; ++row) {
    for (int64_t column = 0; column < b.columns; ++column) {
      std::memcpy(b.to + row * b.to_stride + column * b.pixel_bytes,
                  b.from + row * b.from_stride + (b.columns - 1 - column) * b.pixel_bytes,
                  b.pixel_bytes);
    }
  }
}

// Each block takes as many whole pixels as fit. What its store spills, the next one overwrites.
void mirror(const PixelBlock& block) {
  const PixelBlock b = block;
  const int pixel = static_cast<int>(b.pixel_bytes);
  const int64_t step = kBlockBytes / pixel * pixel;
  const int64_t row_bytes = b.columns * pixel;
  uint8_t behind[kBlockBytes];  // how far before the end of the source each byte lies
  for (int i = 0; i < kBlockBytes; ++i) behind[i] = (i / pixel + 1) * pixel - i % pixel;
  const auto order = shuffle_of([&](int i) { return kBlockBytes - behind[i]; });
  for (int64_t row = 0; row < b.rows; ++row) {
    const std::byte* end = b.from + row * b.from_stride + row_bytes;
    std::byte* to = b.to + row * b.to_stride;
    int64_t done = 0;
    for (; done + kBlockBytes <= row_bytes; done += step) {
      __builtin_prefetch(end + b.from_stride - done);
      store_block(hn::TableLookupBytes(load_block(end - done - kBlockBytes), order), to + done);
    }
    for (int i = 0; done + i < row_bytes; ++i) to[done + i] = end[-done - behind[i]];
  }
}

// A `kPixel` of zero takes the size of a pixel from the block.
template <int kPixel>
HWY_INLINE void transpose_pixels(const PixelBlock& b, Interval rows, Interval columns) {
  const int64_t pixel = kPixel == 0 ? b.pixel_bytes : kPixel;
  for (int64_t column = columns.begin; column < columns.end; ++column) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      std::memcpy(b.to + row * b.to_stride + column * pixel,
                  b.from + column * b.from_stride + row * pixel, pixel);
    }
  }
}

template <int kPixel>
void transpose_large(const PixelBlock& block) {
  constexpr int64_t kBand = 8;
  const PixelBlock b = block;
  for (int64_t top = 0; top < b.rows; top += kBand) {
    transpose_pixels<kPixel>(b, {top, std::min(b.rows, top + kBand)}, {0, b.columns});
  }
}

// Transposes squares in registers. A pixel of three or six bytes is spread to a lane of four or
// eight; its blocks then reach into the next pixels, which the destination gets later.
template <int kPixel>
void transpose(const PixelBlock& block) {
  constexpr int kLane = std::bit_ceil<unsigned>(kPixel);
  constexpr int kSide = kBlockBytes / kLane;
  constexpr int kReach = (kBlockBytes + kPixel - 1) / kPixel;
  // A band of the destination's rows uses up whole cache lines of the source.
  constexpr int64_t kBand = 4 * kSide;
  const hn::Full128<hwy::UnsignedFromSize<kLane>> d;
  const auto spread = shuffle_of([](int i) { return i / kLane * kPixel + i % kLane; });
  const auto pack = shuffle_of([](int i) { return i / kPixel * kLane + i % kPixel; });
  const PixelBlock b = block;
  const auto whole_squares = [](int64_t length) {
    return length < kReach ? 0 : (length - kReach) / kSide * kSide + kSide;
  };
  const int64_t rows = whole_squares(b.rows);
  const int64_t columns = whole_squares(b.columns);

  for (int64_t top = 0; top < rows; top += kBand) {
    const int64_t bottom = std::min(rows, top + kBand);
    for (int64_t column = 0; column < columns; column += kSide) {
      for (int64_t row = top; row < bottom; row += kSide) {
        const std::byte* from = b.from + column * b.from_stride + row * kPixel;
        hn::Vec<decltype(d)> lines[kSide];
        SWATH_UNROLL for (int i = 0; i < kSide; ++i, from += b.from_stride) {
          const auto bytes = load_block(from);
          lines[i] = hn::BitCast(d, kLane == kPixel ? bytes : hn::TableLookupBytes(bytes, spread));
        }
        SWATH_UNROLL for (int pass = 1; pass < kSide; pass *= 2) {
          hn::Vec<decltype(d)> mixed[kSide];
          SWATH_UNROLL for (int i = 0; i < kSide / 2; ++i) {
            mixed[2 * i] = hn::InterleaveLower(d, lines[i], lines[i + kSide / 2]);
            mixed[2 * i + 1] = hn::InterleaveUpper(d, lines[i], lines[i + kSide / 2]);
          }
          SWATH_UNROLL for (int i = 0; i < kSide; ++i) lines[i] = mixed[i];
        }
        std::byte* to = b.to + row * b.to_stride + column * kPixel;
        SWATH_UNROLL for (int i = 0; i < kSide; ++i, to += b.to_stride) {
          const auto bytes = hn::BitCast(Block(), lines[i]);
          store_block(kLane == kPixel ? bytes : hn::TableLookupBytes(bytes, pack), to);
        }
      }
    }
    transpose_pixels<kPixel>(b, {top, bottom}, {columns, b.columns});
  }
  transpose_pixels<kPixel>(b, {rows, b.rows}, {0, b.columns});
}

template <Move kMove, int kLeast = 1, int64_t kMost = INT64_MAX>
const char* needs(const ReorientFamily::Problem& problem) {
  if (problem.move != kMove) return "its own kind of move";
  return problem.pixel_bytes >= kLeast && problem.pixel_bytes <= kMost ? nullptr : "its pixel size";
}

template <int kPixel>
constexpr Kernel<ReorientFamily> transpose_row(const char* name) {
  if constexpr (kPixel <= 8) {
    return {name, needs<Move::kTranspose, kPixel, kPixel>, transpose<kPixel>};
  } else {
    return {name, needs<Move::kTranspose, kPixel, kPixel>, transpose_large<kPixel>};
  }
}

constexpr Kernel<ReorientFamily> kRows[] = {
    {"copy", needs<Move::kCopy>, copy_rows},
    {"mirror_16", needs<Move::kMirror, 1, kBlockBytes>, mirror},
    {"mirror", needs<Move::kMirror>, mirror_large},
    transpose_row<1>("transpose_1"),
    transpose_row<2>("transpose_2"),
    transpose_row<3>("transpose_3"),
    transpose_row<4>("transpose_4"),
    transpose_row<6>("transpose_6"),
    transpose_row<8>("transpose_8"),
    transpose_row<12>("transpose_12"),
    transpose_row<16>("transpose_16"),
    {"transpose", needs<Move::kTranspose>, transpose_large<0>},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(ReorientFamily, kRows);
