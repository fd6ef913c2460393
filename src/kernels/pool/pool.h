// Reduces windows that lie side by side in memory, one to a lane. The lanes are channels in one
// layout and output columns in the other; the kernels cannot tell which.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/selection.h"

namespace swath::kernels {

enum class PoolReduction : uint8_t { kMax, kArgMax, kSum, kSquares, kPowers };

constexpr bool is_maximum(PoolReduction reduction) { return reduction <= PoolReduction::kArgMax; }

// An element is read as `element - from_zero` and written as `result * scale + to_zero`. The zero
// points and the scale apply to 8-bit types only.
struct PoolArithmetic {
  DType from, to;
  PoolReduction reduction;
  // kPowers adds up |x|^power. Every sum ends with the `root`-th root of sum / divisor.
  double power = 1, root = 1;
  // Maxima are raised to this.
  double floor = -__builtin_inf();
  double scale = 1;
  int32_t from_zero = 0, to_zero = 0;
  // Indices are int64, or else uint32.
  bool wide_indices = false;
};

// One place of a window, relative to its first: in elements, and as an index counts.
struct PoolTap {
  int64_t offset;
  uint32_t code;
};

// `rows` x `length` windows with the same taps. Steps are in elements. Rows are written in order,
// so they may overlap.
struct PoolRun {
  const std::byte* from;
  std::byte* to;
  int64_t rows, length;  // `length` is at least the kernel's `lanes`
  int64_t from_step, to_step;
  std::span<const PoolTap> taps;

  double divisor = 1;
  // Further factors of the divisor, one for each of `length` windows, or null.
  const float* column_divisors = nullptr;

  std::byte* indices = nullptr;
  int64_t indices_step = 0;
  // The index of the first window's first tap, and how it grows from window to window.
  int64_t index = 0, index_per_row = 0, index_per_column = 0;
  // Where windows begin with padding, the code of each one's first real tap. Otherwise null.
  const uint32_t* first_codes = nullptr;
};

// Reduces each of `rows` stretches of adjacent elements to a float, with no divisor or root.
struct PoolSpans {
  const std::byte* from;
  float* to;
  int64_t rows, length;  // `length` is at least `kMostPoolLanes`
  int64_t from_step;
};

// to[row][i] = from[row][i * stride], which puts the same tap of neighbouring windows side by side.
struct PoolGather {
  const std::byte* from;
  std::byte* to;
  int64_t rows, length, stride;
  int64_t from_step, to_step;
};

// Of any kernel that computes in float32.
inline constexpr int kMostPoolLanes = 16;

struct PoolFamily {
  static constexpr const char* kName = "pool";

  struct Problem {
    DType dtype;
    PoolReduction reduction;
    // How many windows lie side by side.
    int64_t length;
    // Results are written as they were read.
    bool same_encoding;
    // Why only the scalar kernel will do, or null.
    const char* scalar_because;
  };
  struct Function {
    int lanes;
    void (*run)(const PoolArithmetic&, const PoolRun&);
    void (*gather)(const PoolGather&);                       // null if `lanes` is 1
    void (*spans)(const PoolArithmetic&, const PoolSpans&);  // for float32 lanes without indices
  };
};
SWATH_DECLARE_FAMILY(PoolFamily);
#if defined(__aarch64__)
SWATH_DECLARE_ROWS(PoolFamily, kNeonFp16);
#endif

// One window at a time in double precision, for every type and reduction.
void pool_scalar(const PoolArithmetic& arithmetic, const PoolRun& run);

}  // namespace swath::kernels
