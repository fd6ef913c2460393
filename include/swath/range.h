/// @file
/// Evenly spaced numbers.
#pragma once

#include <concepts>
#include <string>

#include "swath/int128.h"
#include "swath/operator.h"

namespace swath {

/// Makes evenly spaced numbers. Element `i` is `start + i * step`, computed wide and rounded once,
/// and there are `ceil((stop - start) / step)` of them, or none. It refuses a step of zero, an
/// argument that is not finite, and an element that the type cannot hold.
class SWATH_API Arange {
 public:
  /// A real number, or an integer that keeps all its bits.
  struct Number {
    /// A 128-bit integer, which holds every int64 and uint64.
    using Integer = detail::Int128;

    /// Holds a real number, as a double.
    template <std::floating_point T>
    Number(T value) : real(static_cast<double>(value)) {}
    /// Holds an integer exactly.
    template <std::integral T>
    Number(T value) : Number(static_cast<Integer>(value)) {}
    /// Holds a 128-bit integer exactly.
    Number(Integer value) : integer(value), real(static_cast<double>(value)), is_integer(true) {}

    /// The exact value, if `is_integer` is true.
    Integer integer = 0;
    /// The value as a double, which may be rounded.
    double real;
    /// Whether the number was given as an integer.
    bool is_integer = false;
  };

  /// Makes the range from `start` up to but without `stop`, in any integer or float type.
  Arange(Context context, Number start, Number stop, Number step, DType dtype)
      : context_(std::move(context)), start_(start), stop_(stop), step_(step), dtype_(dtype) {}

  /// Returns the type and shape of `y`, or the reason why the range is refused.
  Result<TensorInfo> validate() const;
  /// Writes the numbers into `y`.
  void run(const MutableView& y) const;
  /// Names the kernel chosen for this range, and why those before it were not.
  std::string explain() const;

 private:
  friend struct OperatorParts;
  Context context_;
  Number start_, stop_, step_;
  DType dtype_;
};

/// Runs an `Arange` once, into a new tensor.
inline Tensor arange(const Context& context, Arange::Number start, Arange::Number stop,
                     Arange::Number step, DType dtype) {
  return evaluate(Arange(context, start, stop, step, dtype));
}

}  // namespace swath
