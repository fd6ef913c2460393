#include "kernels/copy/copy.h"

#include "kernels/simd.h"
#include "kernels/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Pattern = CopyFamily::Pattern;

template <class From, class To>
void scattered(const CopyBlock& block) {
  // A copy, since stores through byte pointers could alias `block`.
  const CopyBlock b = block;
  for (int64_t row = 0; row < b.rows; ++row) {
    const std::byte* from = b.from + row * b.from_row_stride;
    std::byte* to = b.to + row * b.to_row_stride;
    for (int64_t column = 0; column < b.columns; ++column) {
      From value;
      std::memcpy(&value, from + column * b.from_column_stride, sizeof value);
      const To converted = static_cast<To>(value);
      std::memcpy(to + column * b.to_column_stride, &converted, sizeof converted);
    }
  }
}

void byte_runs(const CopyBlock& b) {
  for (int64_t row = 0; row < b.rows; ++row) {
    std::memcpy(b.to + row * b.to_row_stride, b.from + row * b.from_row_stride,
                b.columns * b.to_column_stride);
  }
}

template <class From, class To>
void float_runs(const CopyBlock& block) {
  const CopyBlock b = block;
  if (std::is_same_v<From, To> && b.columns > 64 * kLanes) return byte_runs(b);
  for (int64_t row = 0; row < b.rows; ++row) {
    const auto* from = reinterpret_cast<const From*>(b.from + row * b.from_row_stride);
    auto* to = reinterpret_cast<To*>(b.to + row * b.to_row_stride);
    if (b.columns < kLanes) {
      store_first_floats(load_first_floats(from, b.columns), to, b.columns);
      continue;
    }
    const int64_t last = b.columns - kLanes;
    for (int64_t i = 0; i < last; i += kLanes) {
      store_floats(load_floats(kFloats, from + i), kFloats, to + i);
    }
    store_floats(load_floats(kFloats, from + last), kFloats, to + last);
  }
}

// Two planes are the halves of a channel shuffle, and three the colours of a network's input.
template <int kPlanes, class From>
void interleave(const From* from, int64_t plane_stride, float* to, int64_t pixels) {
  for (int64_t next = 0; next < pixels; next += kLanes) {
    const int64_t i = std::min(next, pixels - kLanes);
    const FloatVec first = load_floats(kFloats, from + i);
    const FloatVec second = load_floats(kFloats, from + plane_stride + i);
    if constexpr (kPlanes == 2) {
      hn::StoreInterleaved2(first, second, kFloats, to + 2 * i);
    } else {
      const FloatVec third = load_floats(kFloats, from + 2 * plane_stride + i);
      hn::StoreInterleaved3(first, second, third, kFloats, to + 3 * i);
    }
  }
}

template <class To>
void deinterleave_three(const float* from, To* to, int64_t plane_stride, int64_t pixels) {
  for (int64_t next = 0; next < pixels; next += kLanes) {
    const int64_t i = std::min(next, pixels - kLanes);
    FloatVec planes[3];
    hn::LoadInterleaved3(kFloats, from + 3 * i, planes[0], planes[1], planes[2]);
    SWATH_UNROLL for (int p = 0; p < 3; ++p)
        store_floats(planes[p], kFloats, to + p * plane_stride + i);
  }
}

// Two squares further along each of sixteen lines.
template <class T>
HWY_INLINE void prefetch_lines(const T* first, int64_t stride) {
  // An integer, since it may be past the end.
  uintptr_t address = reinterpret_cast<uintptr_t>(first) + 32 * sizeof(T);
  SWATH_UNROLL for (int line = 0; line < 16; ++line) {
    __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(*-no-int-to-ptr)
    address = opaque(address + stride * sizeof(T));
  }
}

// Tiles at the edges step back and overlap their neighbours, so no tile is partial.
template <class From, class To, class D = Floats>
void transpose(const CopyBlock& block) {
  constexpr int kWidth = kLanesOf<D>;
  const auto* from = reinterpret_cast<const From*>(block.from);
  auto* to = reinterpret_cast<To*>(block.to);
  const int64_t from_stride = block.from_column_stride / static_cast<int64_t>(sizeof(From));
  const int64_t to_stride = block.to_row_stride / static_cast<int64_t>(sizeof(To));
  const int64_t rows = block.rows;
  const int64_t columns = block.columns;

  if (rows < 4 || columns < kWidth) {
    if constexpr (kWidth > 4) {
      return transpose<From, To, hn::Half<D>>(block);
    } else {
      if constexpr (std::is_same_v<To, float>) {
        if (columns == to_stride && rows >= kLanes) {
          if (columns == 2) return interleave<2>(from, from_stride, to, rows);
          if (columns == 3) return interleave<3>(from, from_stride, to, rows);
        }
      }
      if constexpr (std::is_same_v<From, float>) {
        if (rows == 3 && from_stride == 3 && columns >= kLanes) {
          return deinterleave_three(from, to, to_stride, columns);
        }
      }
      return scattered<From, To>(block);
    }
  }

  // Squares of 16 use up whole cache lines on both sides before moving on.
  constexpr int64_t kSquare = 16;
  const bool along_source = from_stride > to_stride;

  const auto copy_square = [=](int64_t first_row, int64_t first_column) HWY_ATTR {
    if (kWidth == kLanes && rows >= kSquare && columns >= kSquare) {
      const int64_t row = std::min(first_row, rows - kSquare);
      const int64_t column = std::min(first_column, columns - kSquare);
      const From* source = from + column * from_stride + row;
      To* target = to + row * to_stride + column;
      // Sixteen short streams are more than the hardware follows.
      along_source ? prefetch_lines(source, from_stride) : prefetch_lines(target, to_stride);
      for (int64_t r = 0; r < kSquare; r += kLanes) {
        for (int64_t c = 0; c < kSquare; c += kLanes) {
          transpose_vectors(source + c * from_stride + r, from_stride, target + r * to_stride + c,
                            to_stride);
        }
      }
      return;
    }
    for (int64_t r = first_row; r < std::min(rows, first_row + kSquare); r += 4) {
      const int64_t row = std::min(r, rows - 4);
      for (int64_t c = first_column; c < std::min(columns, first_column + kSquare); c += kWidth) {
        const int64_t column = std::min(c, columns - kWidth);
        hn::Vec<D> lines[4];
        load_four_columns(D(), from + column * from_stride + row, from_stride, lines);
        SWATH_UNROLL for (int i = 0; i < 4; ++i) {
          store_floats(lines[i], D(), to + (row + i) * to_stride + column);
        }
      }
    }
  };
  // The side with the longer stride is walked along its lines, where the prefetcher can follow.
  const int64_t outer_end = along_source ? columns : rows;
  const int64_t inner_end = along_source ? rows : columns;
  for (int64_t outer = 0; outer < outer_end; outer += kSquare) {
    for (int64_t inner = 0; inner < inner_end; inner += kSquare) {
      copy_square(along_source ? inner : outer, along_source ? outer : inner);
    }
  }
}

using Sixteen = hn::CappedTag<uint8_t, 16>;

// As `interleave`, for bytes.
template <int kPlanes>
void interleave_bytes(const uint8_t* from, int64_t plane_stride, uint8_t* to, int64_t pixels) {
  const Sixteen d;
  for (int64_t next = 0; next < pixels; next += 16) {
    const int64_t i = std::min(next, pixels - 16);
    const auto first = hn::LoadU(d, from + i), second = hn::LoadU(d, from + plane_stride + i);
    if constexpr (kPlanes == 2) {
      hn::StoreInterleaved2(first, second, d, to + 2 * i);
    } else {
      hn::StoreInterleaved3(first, second, hn::LoadU(d, from + 2 * plane_stride + i), d,
                            to + 3 * i);
    }
  }
}

// Each round interleaves line i with line i + 8, and four rounds transpose a square of 16.
HWY_INLINE void transpose_byte_square(const uint8_t* from, int64_t from_stride, uint8_t* to,
                                      int64_t to_stride) {
  const Sixteen d;
  hn::Vec<Sixteen> lines[5][16];
  SWATH_UNROLL for (int i = 0; i < 16; ++i) lines[0][i] = hn::LoadU(d, from + i * from_stride);
  SWATH_UNROLL for (int round = 0; round < 4; ++round) {
    SWATH_UNROLL for (int i = 0; i < 8; ++i) {
      lines[round + 1][2 * i] = hn::InterleaveLower(d, lines[round][i], lines[round][i + 8]);
      lines[round + 1][2 * i + 1] = hn::InterleaveUpper(d, lines[round][i], lines[round][i + 8]);
    }
  }
  SWATH_UNROLL for (int i = 0; i < 16; ++i) hn::StoreU(lines[4][i], d, to + i * to_stride);
}

void transpose_bytes(const CopyBlock& block) {
  const CopyBlock b = block;
  const auto* from = reinterpret_cast<const uint8_t*>(b.from);
  auto* to = reinterpret_cast<uint8_t*>(b.to);
  if (b.rows >= 16 && b.columns == b.to_row_stride) {
    if (b.columns == 2) return interleave_bytes<2>(from, b.from_column_stride, to, b.rows);
    if (b.columns == 3) return interleave_bytes<3>(from, b.from_column_stride, to, b.rows);
  }
  if (b.rows < 16 || b.columns < 16) return scattered<uint8_t, uint8_t>(b);
  // Strips of 64 rows use up whole cache lines of the source.
  for (int64_t first = 0; first < b.rows; first += 64) {
    for (int64_t c = 0; c < b.columns; c += 16) {
      const int64_t column = std::min(c, b.columns - 16);
      for (int64_t r = first; r < std::min(b.rows, first + 64); r += 16) {
        const int64_t row = std::min(r, b.rows - 16);
        transpose_byte_square(from + column * b.from_column_stride + row, b.from_column_stride,
                              to + row * b.to_row_stride + column, b.to_row_stride);
      }
    }
  }
}

// Moving float32 lanes keeps their bits, so the float32 kernels serve every four-byte type.
template <class From, class To, Pattern kPattern>
const char* needs(const CopyFamily::Problem& problem) {
  if constexpr (std::is_same_v<From, To>) {
    if (problem.from != problem.to || size_of(problem.from) != sizeof(From))
      return "its element size";
  } else {
    if (problem.from != dtype_of<From>() || problem.to != dtype_of<To>()) return "its conversion";
  }
  if (kPattern == Pattern::kScattered || kPattern == problem.pattern) return nullptr;
  return kPattern == Pattern::kRuns ? "adjacent elements on both sides" : "a transposition";
}

const char* needs_byte_runs(const CopyFamily::Problem& problem) {
  if (problem.from != problem.to) return "the same type on both sides";
  return problem.pattern == Pattern::kRuns ? nullptr : "adjacent elements on both sides";
}

template <class From, class To>
constexpr Kernel<CopyFamily> runs_row(const char* name) {
  return {name, needs<From, To, Pattern::kRuns>, float_runs<From, To>};
}
template <class From, class To>
constexpr Kernel<CopyFamily> transpose_row(const char* name) {
  return {name, needs<From, To, Pattern::kTranspose>, transpose<From, To>};
}
template <class From, class To = From>
constexpr Kernel<CopyFamily> scattered_row(const char* name) {
  return {name, needs<From, To, Pattern::kScattered>, scattered<From, To>};
}

constexpr Kernel<CopyFamily> kRows[] = {
    runs_row<float, float>("runs_32"),
    transpose_row<float, float>("transpose_32"),
    {"runs", needs_byte_runs, byte_runs},
    runs_row<Float16, float>("runs_from_f16"),
    runs_row<float, Float16>("runs_to_f16"),
    runs_row<BFloat16, float>("runs_from_bf16"),
    runs_row<float, BFloat16>("runs_to_bf16"),
    transpose_row<Float16, float>("transpose_from_f16"),
    transpose_row<float, Float16>("transpose_to_f16"),
    {"transpose_8", needs<uint8_t, uint8_t, Pattern::kTranspose>, transpose_bytes},
    scattered_row<uint8_t>("scattered_8"),
    scattered_row<uint16_t>("scattered_16"),
    scattered_row<uint32_t>("scattered_32"),
    scattered_row<uint64_t>("scattered_64"),
    scattered_row<Float16, float>("scattered_from_f16"),
    scattered_row<float, Float16>("scattered_to_f16"),
    scattered_row<BFloat16, float>("scattered_from_bf16"),
    scattered_row<float, BFloat16>("scattered_to_bf16"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(CopyFamily, kRows);
