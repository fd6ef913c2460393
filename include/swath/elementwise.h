/// @file
/// Element-wise operators. Inputs broadcast as in NumPy, and the output may be one of the inputs.
#pragma once

#include <string>

#include "swath/operator.h"

namespace swath {

/// A function of one element. It takes only floats, unless its description says otherwise.
enum class UnaryKind : uint8_t {
  kAbs,         ///< the absolute value, of integers too
  kNeg,         ///< `-x`, of integers too
  kSign,        ///< -1, 0 or 1, of integers too
  kCeil,        ///< rounds up
  kFloor,       ///< rounds down
  kRound,       ///< rounds to nearest, with ties to even
  kReciprocal,  ///< `1 / x`
  kSqrt,        ///< the square root
  kExp,         ///< `e` to the power `x`
  kExpm1,       ///< `exp(x) - 1`
  kLog,         ///< the natural logarithm
  kLog1p,       ///< `log(1 + x)`
  kErf,         ///< the error function
  kSin,         ///< the sine, of radians
  kCos,         ///< the cosine, of radians
  kTan,         ///< the tangent, of radians
  kAsin,        ///< the inverse sine, in radians
  kAcos,        ///< the inverse cosine, in radians
  kAtan,        ///< the inverse tangent, in radians
  kSinh,        ///< the hyperbolic sine
  kCosh,        ///< the hyperbolic cosine
  kAsinh,       ///< the inverse hyperbolic sine
  kAcosh,       ///< the inverse hyperbolic cosine
  kAtanh,       ///< the inverse hyperbolic tangent
  kIsNan,       ///< whether `x` is NaN, as bool
  kIsInf,       ///< whether `x` is infinite, as bool
  kIsPosInf,    ///< whether `x` is positive infinity, as bool
  kIsNegInf,    ///< whether `x` is negative infinity, as bool
  kNot,         ///< logical not of bool, or bitwise not of integers; it takes no floats
};

constexpr Names<29> names_of(UnaryKind) {
  return {"kind",
          {"abs",    "neg",    "sign",       "ceil",       "floor", "round", "reciprocal", "sqrt",
           "exp",    "expm1",  "log",        "log1p",      "erf",   "sin",   "cos",        "tan",
           "asin",   "acos",   "atan",       "sinh",       "cosh",  "asinh", "acosh",      "atanh",
           "is_nan", "is_inf", "is_pos_inf", "is_neg_inf", "not"}};
}

/// A function of two elements. Arithmetic takes integers and floats, and comparisons take any type.
/// Integers wrap around. Dividing an integer by zero throws an `Error` from `run`.
enum class BinaryKind : uint8_t {
  kAdd,            ///< `a + b`
  kSub,            ///< `a - b`
  kMul,            ///< `a * b`
  kDiv,            ///< `a / b`; integers round towards zero
  kPow,            ///< `a` to the power `b`; the only kind whose `b` may have another type than `a`
  kMin,            ///< the smaller, or NaN if either is NaN
  kMax,            ///< the greater, or NaN if either is NaN
  kMod,            ///< the remainder of `a / b`, with the sign of `b`
  kFmod,           ///< the remainder of `a / b`, with the sign of `a`
  kPrelu,          ///< `a < 0 ? a * b : a`
  kEqual,          ///< `a == b`, as bool
  kNotEqual,       ///< `a != b`, as bool
  kLess,           ///< `a < b`, as bool
  kLessEqual,      ///< `a <= b`, as bool
  kGreater,        ///< `a > b`, as bool
  kGreaterEqual,   ///< `a >= b`, as bool
  kAnd,            ///< logical and of bool, or bitwise and of integers
  kOr,             ///< logical or of bool, or bitwise or of integers
  kXor,            ///< exclusive or of bool, or of the bits of integers
  kShiftLeft,      ///< `a << b` of integers; a negative or too large count shifts every bit out
  kShiftRight,     ///< `a >> b` of integers; a negative or too large count shifts every bit out
  kSaturatingAdd,  ///< `a + b` of integers, clamped to the type's range
  kSaturatingSub,  ///< `a - b` of integers, clamped to the type's range
  kSaturatingMul,  ///< `a * b` of integers, clamped to the type's range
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
  /// Makes the operator for one function.
  Unary(Context context, UnaryKind kind) : context_(std::move(context)), kind_(kind) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Applies the function to `x`, into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  UnaryKind kind_;
};

/// Applies a function to each pair of elements, with broadcasting. Types are not promoted: both
/// operands must have the same one, except for `kPow`.
class SWATH_API Binary {
 public:
  /// Makes the operator for one function.
  Binary(Context context, BinaryKind kind) : context_(std::move(context)), kind_(kind) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b) const;
  /// Applies the function to `a` and `b`, into `y`, which may be one of them.
  void run(const TensorView& a, const TensorView& b, const MutableView& y) const;
  /// Names the kernel chosen for `a` and `b`, and why those before it were not.
  std::string explain(const TensorInfo& a, const TensorInfo& b) const;

 private:
  Context context_;
  BinaryKind kind_;
};

/// Computes `condition ? a : b` with broadcasting, for a bool condition and an `a` and `b` of one
/// type.
class SWATH_API Where {
 public:
  /// Makes the operator, which has no options.
  explicit Where(Context context) : context_(std::move(context)) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& condition, const TensorInfo& a,
                              const TensorInfo& b) const;
  /// Writes the chosen elements into `y`, which may be one of the inputs.
  void run(const TensorView& condition, const TensorView& a, const TensorView& b,
           const MutableView& y) const;

 private:
  Context context_;
};

/// Converts between any two types. A float becomes an integer by rounding towards zero and
/// saturating, with NaN as 0. An integer that does not fit another keeps its low bits.
class SWATH_API Cast {
 public:
  /// Makes a conversion to `dtype`.
  Cast(Context context, DType dtype) : context_(std::move(context)), dtype_(dtype) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Converts `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  DType dtype_;
};

/// Runs a `Unary` once, into a new tensor.
inline Tensor unary(const Context& context, UnaryKind kind, const TensorView& x) {
  return evaluate(Unary(context, kind), x);
}

/// Runs a `Binary` once, into a new tensor.
inline Tensor binary(const Context& context, BinaryKind kind, const TensorView& a,
                     const TensorView& b) {
  return evaluate(Binary(context, kind), a, b);
}

/// Runs a `Where` once, into a new tensor.
inline Tensor where(const Context& context, const TensorView& condition, const TensorView& a,
                    const TensorView& b) {
  return evaluate(Where(context), condition, a, b);
}

/// Runs a `Cast` once, into a new tensor.
inline Tensor cast(const Context& context, const TensorView& x, DType dtype) {
  return evaluate(Cast(context, dtype), x);
}

}  // namespace swath
