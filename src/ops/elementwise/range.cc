#include "swath/range.h"

#include <cmath>

#include "base/built_types.h"
#include "base/dtypes.h"
#include "cpu/parallel.h"
#include "kernels/range/range.h"
#include "ops/movement/copy.h"
#include "ops/operator_parts.h"

namespace swath {
namespace {

using Number = Arange::Number;
using Integer = Number::Integer;

// Far beyond every integer type, yet sums of such numbers fit an `Integer`.
constexpr double kLargestExact = 0x1p100;
// Doubles count exactly up to here.
constexpr double kMostElements = 0x1p53;

std::string shown(const Number& number) {
  if (!number.is_integer || std::abs(number.real) > kLargestExact) return text(number.real);
  std::string digits;
  for (Integer rest = number.integer; rest != 0 || digits.empty(); rest /= 10) {
    digits.insert(digits.begin(), static_cast<char>('0' + std::abs(static_cast<int>(rest % 10))));
  }
  return number.integer < 0 ? "-" + digits : digits;
}

bool is_exact(const Number& number) {
  return number.is_integer && std::abs(number.real) <= kLargestExact;
}

Number as_integer_if_whole(const Number& number) {
  const bool whole = number.real == std::trunc(number.real);
  if (number.is_integer || !whole || std::abs(number.real) > kLargestExact) return number;
  return static_cast<Integer>(number.real);
}

double count_elements(const Number& start, const Number& stop, const Number& step) {
  if (is_exact(start) && is_exact(stop) && is_exact(step)) {
    const int sign = step.integer < 0 ? -1 : 1;
    const Integer distance = sign * (stop.integer - start.integer);
    return distance <= 0 ? 0 : static_cast<double>((distance - 1) / (sign * step.integer) + 1);
  }
  if (step.real > 0 ? stop.real <= start.real : stop.real >= start.real) return 0;
  const double distance = stop.real - start.real;
  const double steps = std::isfinite(distance) ? distance / step.real
                                               : stop.real / step.real - start.real / step.real;
  return std::max(std::ceil(steps), 1.0);  // the quotient can underflow
}

bool can_hold(DType dtype, const Number& element) {
  if (is_float(dtype)) {
    // Halfway from the largest value to the next power of two rounds to infinity.
    constexpr double kTooLarge[] = {0x1.ffffffp127, 65520, 0x1.ffp127, INFINITY};
    return std::abs(element.real) < kTooLarge[static_cast<int>(dtype)];
  }
  const Integer values = Integer{1} << (8 * size_of(dtype));
  const Integer lowest = dtype <= DType::kInt64 ? -values / 2 : 0;
  return element.is_integer && element.integer >= lowest && element.integer < lowest + values;
}

struct Checked {
  TensorInfo output;
  kernels::Sequence sequence;
};

Checked check(Number start, Number stop, Number step, DType dtype) {
  const FloatMode mode(Denormals::kKeep);
  require(dtype != DType::kBool, "arange: dtype is bool; it must be a type of number");
  require_built("arange", "dtype", dtype);
  for (const auto& [name, value] :
       {std::pair{"start", start.real}, {"stop", stop.real}, {"step", step.real}}) {
    require(std::isfinite(value), "arange: ", name, " is ", value, "; it must be finite");
  }
  require(step.real != 0, "arange: step is 0");
  if (is_integer(dtype)) {
    start = as_integer_if_whole(start);
    step = as_integer_if_whole(step);
    // Whole elements lie before a fraction just when they lie before the next whole number.
    if (!stop.is_integer && start.is_integer && step.is_integer) {
      stop = as_integer_if_whole(step.real > 0 ? std::ceil(stop.real) : std::floor(stop.real));
    }
  }
  const double count = count_elements(start, stop, step);
  require(count < kMostElements, "arange: there would be ", count, " elements, which is too large");
  const TensorInfo output{dtype, {static_cast<int64_t>(count)}};
  require_addressable(output.shape);

  // The others lie between the first and the last, and are whole if the first two are.
  for (const int64_t i : {int64_t{0}, int64_t{1}, output.shape[0] - 1}) {
    if (i < 0 || i >= output.shape[0]) continue;
    Number element = std::fma(static_cast<double>(i), step.real, start.real);
    if (is_exact(start) && (i == 0 || is_exact(step)) && std::abs(element.real) <= kLargestExact) {
      element = start.integer + i * step.integer;
    }
    if (!can_hold(dtype, element)) {
      fail("arange: element ", i, " is ", shown(element), ", which ", dtype, " cannot hold");
    }
  }
  return {output,
          {start.real, step.real, static_cast<uint64_t>(start.integer),
           static_cast<uint64_t>(step.integer)}};
}

}  // namespace

kernels::Sequence OperatorParts::of(const Arange& range) {
  return check(range.start_, range.stop_, range.step_, range.dtype_).sequence;
}

Result<TensorInfo> Arange::validate() const {
  return attempt([&] { return check(start_, stop_, step_, dtype_).output; });
}

void Arange::run(const MutableView& y) const {
  const Checked checked = check(start_, stop_, step_, dtype_);
  require_output("arange", y, checked.output);
  const auto kernel = kernels::select<kernels::RangeFamily>(context_, dtype_).function();
  const ops::DenseOutput output(context_, y);
  parallel_ranges(context_, y.elements(), 0.3,
                  [&](Interval range) { kernel(checked.sequence, range, output.view().data()); });
  output.finish();
}

std::string Arange::explain() const {
  check(start_, stop_, step_, dtype_);
  return kernels::explain<kernels::RangeFamily>(context_, dtype_);
}

}  // namespace swath
