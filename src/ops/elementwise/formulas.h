// What each element-wise operator computes, and on which types.
#pragma once

#include <optional>

#include "ops/elementwise/broadcast.h"
#include "swath/elementwise.h"

namespace swath::ops {

// The types that a formula takes.
enum Domain : uint8_t { kFloats = 1, kIntegers = 2, kBools = 4, kNumbers = 3, kBits = 6, kAll = 7 };

struct Formula {
  Domain domain;
  // On float64, int64 and uint64.
  void (*loops[3])(WideChunk&);
  std::optional<kernels::VectorOp> vector_op;
  bool gives_bool;
};

// `dtype` tells logical negation from bitwise.
const Formula& formula_for(UnaryKind kind, DType dtype);
// The two "greater" kinds get the formulas of "less", and need their inputs exchanged.
const Formula& formula_for(BinaryKind kind);

}  // namespace swath::ops
