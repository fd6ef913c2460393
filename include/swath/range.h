// Evenly spaced numbers.
#pragma once

#include <concepts>
#include <string>

#include "swath/int128.h"
#include "swath/operator.h"

namespace swath {

/// Element `i` is `start + i * step`, computed wide and rounded once, and there are
/// `ceil((stop - start) / step)` of them, or none. Refuses a step of zero, an argument that is not
/// finite, and an element that the type cannot hold.
class SWATH_API Arange {
 public:
  /// A real number, or an integer that keeps all its bits.
  struct Number {
    using Integer = detail::Int128;

    template <std::floating_point T>
    Number(T value) : real(static_cast<double>(value)) {}
    template <std::integral T>
    Number(T value) : Number(static_cast<Integer>(value)) {}
    Number(Integer value) : integer(value), real(static_cast<double>(value)), is_integer(true) {}

    Integer integer = 0;
    double real;
    bool is_integer = false;
  };

  Arange(Context context, Number start, Number stop, Number step, DType dtype)
      : context_(std::move(context)), start_(start), stop_(stop), step_(step), dtype_(dtype) {}

  Result<TensorInfo> validate() const;
  void run(const MutableView& y) const;
  std::string explain() const;

 private:
  friend struct OperatorParts;
  Context context_;
  Number start_, stop_, step_;
  DType dtype_;
};

inline Tensor arange(const Context& context, Arange::Number start, Arange::Number stop,
                     Arange::Number step, DType dtype) {
  return evaluate(Arange(context, start, stop, step, dtype));
}

}  // namespace swath
