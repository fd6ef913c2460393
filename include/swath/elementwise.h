// Element-wise operators. Inputs broadcast as in NumPy, and the output may be one of the inputs.
#pragma once

#include <string>

#include "swath/operator.h"

namespace swath {

enum class UnaryKind : uint8_t {
  // On integers and floats.
  kAbs,
  kNeg,
  kSign,
  // On floats.
  kCeil,
  kFloor,
  kRound,  ///< ties go to even
  kReciprocal,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kErf,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  // From floats to bool.
  kIsNan,
  kIsInf,
  kIsPosInf,
  kIsNegInf,
  kNot,  ///< logical on bool, bitwise on integers
};

constexpr Names<29> names_of(UnaryKind) {
  return {"kind",
          {"abs",    "neg",    "sign",       "ceil",       "floor", "round", "reciprocal", "sqrt",
           "exp",    "expm1",  "log",        "log1p",      "erf",   "sin",   "cos",        "tan",
           "asin",   "acos",   "atan",       "sinh",       "cosh",  "asinh", "acosh",      "atanh",
           "is_nan", "is_inf", "is_pos_inf", "is_neg_inf", "not"}};
}

/// Integers wrap around. Dividing one by zero is an `Error`, found while running.
enum class BinaryKind : uint8_t {
  // On integers and floats.
  kAdd,
  kSub,
  kMul,
  kDiv,    ///< integers round towards zero
  kPow,    ///< the only one whose `b` may have another type than `a`
  kMin,    ///< NaN wins
  kMax,    ///< NaN wins
  kMod,    ///< has the sign of `b`
  kFmod,   ///< has the sign of `a`
  kPrelu,  ///< a < 0 ? a * b : a
  // From any type to bool.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  // Logical on bool, bitwise on integers.
  kAnd,
  kOr,
  kXor,
  // On integers. A count that is negative or too large shifts every bit out.
  kShiftLeft,
  kShiftRight,
  // On integers. These stop at the ends of the type's range.
  kSaturatingAdd,
  kSaturatingSub,
  kSaturatingMul,
};

constexpr Names<24> names_of(BinaryKind) {
  return {"kind",
          {"add",
           "sub",
           "mul",
           "div",
           "pow",
           "min",
           "max",
           "mod",
           "fmod",
           "prelu",
           "equal",
           "not_equal",
           "less",
           "less_equal",
           "greater",
           "greater_equal",
           "and",
           "or",
           "xor",
           "shift_left",
           "shift_right",
           "saturating_add",
           "saturating_sub",
           "saturating_mul"}};
}

/// Applies a function to each element.
class SWATH_API Unary {
 public:
  Unary(Context context, UnaryKind kind) : context_(std::move(context)), kind_(kind) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  UnaryKind kind_;
};

/// Applies a function to each pair of elements. Types are not promoted: both must have the same.
class SWATH_API Binary {
 public:
  Binary(Context context, BinaryKind kind) : context_(std::move(context)), kind_(kind) {}

  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b) const;
  void run(const TensorView& a, const TensorView& b, const MutableView& y) const;
  std::string explain(const TensorInfo& a, const TensorInfo& b) const;

 private:
  Context context_;
  BinaryKind kind_;
};

/// `condition ? a : b`, for a bool condition.
class SWATH_API Where {
 public:
  explicit Where(Context context) : context_(std::move(context)) {}

  Result<TensorInfo> validate(const TensorInfo& condition, const TensorInfo& a,
                              const TensorInfo& b) const;
  void run(const TensorView& condition, const TensorView& a, const TensorView& b,
           const MutableView& y) const;

 private:
  Context context_;
};

/// Converts between any two types. A float becomes an integer by rounding towards zero and
/// saturating, with NaN as 0. An integer that does not fit another keeps its low bits.
class SWATH_API Cast {
 public:
  Cast(Context context, DType dtype) : context_(std::move(context)), dtype_(dtype) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  DType dtype_;
};

inline Tensor unary(const Context& context, UnaryKind kind, const TensorView& x) {
  return evaluate(Unary(context, kind), x);
}

inline Tensor binary(const Context& context, BinaryKind kind, const TensorView& a,
                     const TensorView& b) {
  return evaluate(Binary(context, kind), a, b);
}

inline Tensor where(const Context& context, const TensorView& condition, const TensorView& a,
                    const TensorView& b) {
  return evaluate(Where(context), condition, a, b);
}

inline Tensor cast(const Context& context, const TensorView& x, DType dtype) {
  return evaluate(Cast(context, dtype), x);
}

}  // namespace swath
