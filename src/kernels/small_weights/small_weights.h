// Products whose weights stay in 4, 8 or 16 bits, and are expanded in registers.
//
// A matrix is cut into strips of two vectors of columns. A strip is a run of lines, each with one
// lane for each column. The lane holds one float, four 8-bit levels or eight 4-bit ones, which
// follow each other in depth. So a product with one row reads a strip from start to end, and never
// adds across lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// A level is unsigned, and stands for (level - zero point) * scale, or for table[level] * scale.
enum class WeightCoding : uint8_t { kFloat32, kFloat16, kBFloat16, kLevels8, kLevels4, kTable4 };

// Products take the depth in steps of this many.
inline constexpr int kStripStep = 8;

// Which of a lane's eight nibbles is at depth `k`. The low nibbles of its bytes come first, so
// that one mask gives four neighbours.
constexpr int nibble_place(int k) { return k % 4 * 2 + k / 4; }

// A float for each column of a strip, in each block of the depth.
struct BlockNumbers {
  const float* first;
  // Zero if all blocks have the same.
  int64_t stride;
};

struct Strip {
  const std::byte* lines;
  // The rest are for levels. A block is a whole number of steps.
  int64_t block;
  BlockNumbers scales, zero_points;
  // What each of 16 levels stands for before it is scaled, if there are no zero points.
  const float* table;
};

// Up to 32 activations of one block, as int8.
struct LevelRun {
  static constexpr int kLongest = 32;

  int8_t levels[kLongest];
  float scale, sum_of_levels;
};

// c = clamp(scales * (a strip) + bias + addend), with the same meanings as in a `GemmBlock`.
struct StripProduct {
  Strip strip;
  // Floats. Or `LevelRun`s, in groups of the kernel's `rows`: a group has the first run of each of
  // its rows, then the second, and so on. A short last group is filled up with zeros.
  const void* a;
  // Between the rows of floats, or between the runs of one row.
  int64_t a_stride;
  int64_t rows, depth, columns;
  const float *scales, *bias, *addend;
  float* c;
  // Also the addend's.
  int64_t c_stride;
  float low, high;
};

struct StripKernel {
  void (*multiply)(const StripProduct&);
  // The columns in a strip, and the rows that meet it at a time.
  int width, rows;
  // For kernels on floats: writes `depth` rows from `first` on as float32, `stride` apart. It
  // writes whole vectors and whole lines, as far as they cover `columns` and `depth`.
  void (*expand)(const Strip&, int64_t first, int64_t depth, int64_t columns, float* to,
                 int64_t stride);
  // For the others: makes runs, `stride` apart, from a row of whole blocks. Each block's largest
  // magnitude becomes 127. A block is a power of two, and at least 16.
  void (*quantize)(const float* row, int64_t depth, int64_t block, LevelRun* to, int64_t stride);
};

struct SmallWeightsFamily {
  static constexpr const char* kName = "small_weights";
  struct Problem {
    WeightCoding coding;
    bool has_table = false;
    bool quantizes_rows = false;
  };
  using Function = StripKernel;
};
SWATH_DECLARE_FAMILY(SmallWeightsFamily);
#if defined(__x86_64__)
SWATH_DECLARE_ROWS(SmallWeightsFamily, kAvx512Vnni);
#elif defined(__aarch64__)
SWATH_DECLARE_ROWS(SmallWeightsFamily, kNeonDot);
#endif

}  // namespace swath::kernels
