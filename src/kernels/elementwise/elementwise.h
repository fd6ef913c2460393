// Element-wise float32 arithmetic on a two-dimensional block.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// Formulas of the inputs a, b, c and d, in order of how many they take.
enum class VectorOp : uint8_t {
  kFromByte,  // a is uint8
  kAbs,
  kNeg,
  kCeil,
  kFloor,
  kRound,
  kReciprocal,
  kSqrt,
  kReciprocalSqrt,
  kSquare,
  kCube,
  kExp,
  kLog,
  kSin,
  kCos,
  kErf,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  kPrelu,
  kEqual,
  kEqualInt32,  // a and b are int32, as tokens often are
  kLess,
  kLessEqual,
  kMulAdd,      // a * b + c
  kTimesPower,  // a * b^c, for positive b
  kSnake,       // a + c * sin(a * b)^2
  kWhere,       // a is bool
  kRescale,     // (a - b) * c + d
};

constexpr int input_count(VectorOp op) {
  return op < VectorOp::kAdd ? 1 : op < VectorOp::kMulAdd ? 2 : op < VectorOp::kRescale ? 3 : 4;
}

// Operand 0 is the output and the rest are the inputs.
constexpr DType operand_type(VectorOp op, int operand) {
  if (operand == 0 && op >= VectorOp::kEqual && op <= VectorOp::kLessEqual) return DType::kBool;
  if (op == VectorOp::kEqualInt32) return DType::kInt32;
  if (operand == 1 && op == VectorOp::kWhere) return DType::kBool;
  return operand == 1 && op == VectorOp::kFromByte ? DType::kUInt8 : DType::kFloat32;
}

struct ElementwiseBlock {
  struct Operand {
    std::byte* data;
    int64_t row_stride;  // in bytes
    // One value serves the whole row of an input; otherwise a row's elements are adjacent.
    bool repeats;
  };
  // The output, which may be one of the inputs that follow it.
  Operand operands[5];
  int64_t rows, columns;
};

struct ElementwiseFamily {
  static constexpr const char* kName = "elementwise";
  using Problem = VectorOp;
  using Function = void (*)(const ElementwiseBlock&);
};
SWATH_DECLARE_FAMILY(ElementwiseFamily);

}  // namespace swath::kernels
