// How a file spells a matrix of weights, whichever operator reads it.
//
// A column is all that goes into one output of a product, or one entry of a table. Its depth is cut
// into blocks, and each block has a scale and a zero point.
#pragma once

#include <array>

#include "base/arithmetic.h"
#include "base/function_ref.h"
#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

// Where a matrix is among the elements of a dense tensor.
struct StoredMatrix {
  int64_t index(int64_t column, int64_t k) const {
    const int64_t place = column * column_step + k * depth_step;
    return repeats == 1 ? place : place / repeats;
  }
  // The byte that holds a level, and how far up in it that is.
  std::pair<int64_t, int> locate(int64_t column, int64_t k) const {
    const int64_t bit = index(column, k) * bits;
    return {bit >> 3, static_cast<int>(bit & 7) ^ (high_first ? 4 : 0)};
  }
  // Adding this makes a level unsigned.
  int sign_bit() const { return is_signed ? 1 << (bits - 1) : 0; }
  int unsigned_level(const void* tensor, int64_t column, int64_t k) const {
    const auto [byte, shift] = locate(column, k);
    return (static_cast<const uint8_t*>(tensor)[byte] >> shift & ((1 << bits) - 1)) ^ sign_bit();
  }

  // Its depth may have padding at the end.
  int64_t columns = 0, depth = 0, column_step = 0, depth_step = 1;
  // Levels of 2, 4 or 8 bits, or 0 for floats. A byte's first level is in its low bits.
  int bits = 0;
  bool is_signed = false, high_first = false;
  // How many neighbouring places share an element.
  int64_t repeats = 1;
};

struct MatrixCoding {
  enum Part : uint8_t { kValues, kScales, kZeroPoints, kParts };

  bool has(int part) const { return parts[part].columns > 0; }
  int64_t columns() const { return parts[kValues].columns; }
  // `zero_point`, for levels that have been made unsigned.
  float unsigned_zero_point() const {
    return static_cast<float>(zero_point + parts[kValues].sign_bit());
  }

  // The scales' and the zero points' depth is counted in blocks. Floats have neither.
  std::array<StoredMatrix, kParts> parts{};
  int64_t depth = 0, block = 1;
  // Where no zero points are stored.
  int zero_point = 0;
  // If not null, what each of 16 levels stands for before it is scaled.
  const float* table = nullptr;
  // The file lets products round their rows to int8.
  bool allows_int8 = false;
};

// For each part. An absent one is ignored.
using CodedTensors = std::array<TensorView, MatrixCoding::kParts>;

// Writes the weights to a dense tensor of floats. Its last axis is the depth, unless `columns_axis`
// is 1: it is then [depth, columns].
void expand_matrix(const Context& context, const MatrixCoding& coding, const CodedTensors& tensors,
                   const MutableView& tensor, int columns_axis);

// Writes as floats one part of the column that is wanted in `row`. Levels come out unsigned.
using ColumnReader = FunctionRef<void(int part, int64_t row, float* to)>;

// Fills each of the `rows` with the weights of one column.
void decode_columns(const Context& context, const MatrixCoding& coding, ColumnReader read,
                    const MutableView& rows);

}  // namespace swath::ops
