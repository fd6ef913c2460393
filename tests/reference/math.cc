#include "reference/math.h"

#include <cmath>

#include "base/dtypes.h"
#include "base/views.h"

namespace swath::reference {
namespace {

// What storing an exact result does to it.
double stored(double value, DType dtype) {
  if (is_float(dtype)) return value;
  return visit_dtype_among<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
                           bool>(dtype, [&]<class T>(T) {
    return static_cast<double>(static_cast<T>(static_cast<int64_t>(value)));
  });
}

double unary_one(UnaryKind kind, double x, DType dtype) {
  switch (kind) {
    case UnaryKind::kAbs:
      return std::abs(x);
    case UnaryKind::kNeg:
      return -x;
    case UnaryKind::kSign:
      return std::isnan(x) ? x : (x > 0) - (x < 0);
    case UnaryKind::kCeil:
      return std::ceil(x);
    case UnaryKind::kFloor:
      return std::floor(x);
    case UnaryKind::kRound:
      return std::isinf(x) ? x : x - std::remainder(x, 1);
    case UnaryKind::kReciprocal:
      return 1 / x;
    case UnaryKind::kSqrt:
      return std::sqrt(x);
    case UnaryKind::kExp:
      return std::exp(x);
    case UnaryKind::kExpm1:
      return std::expm1(x);
    case UnaryKind::kLog:
      return std::log(x);
    case UnaryKind::kLog1p:
      return std::log1p(x);
    case UnaryKind::kErf:
      return std::erf(x);
    case UnaryKind::kSin:
      return std::sin(x);
    case UnaryKind::kCos:
      return std::cos(x);
    case UnaryKind::kTan:
      return std::tan(x);
    case UnaryKind::kAsin:
      return std::asin(x);
    case UnaryKind::kAcos:
      return std::acos(x);
    case UnaryKind::kAtan:
      return std::atan(x);
    case UnaryKind::kSinh:
      return std::sinh(x);
    case UnaryKind::kCosh:
      return std::cosh(x);
    case UnaryKind::kAsinh:
      return std::asinh(x);
    case UnaryKind::kAcosh:
      return std::acosh(x);
    case UnaryKind::kAtanh:
      return std::atanh(x);
    case UnaryKind::kIsNan:
      return std::isnan(x);
    case UnaryKind::kIsInf:
      return std::isinf(x);
    case UnaryKind::kIsPosInf:
      return std::isinf(x) && x > 0;
    case UnaryKind::kIsNegInf:
      return std::isinf(x) && x < 0;
    case UnaryKind::kNot:
      return dtype == DType::kBool ? 1 - x : -1 - x;
  }
  return NAN;
}

double binary_one(BinaryKind kind, double a, double b) {
  const auto bits = [](double x) { return static_cast<int64_t>(x); };
  const bool any_nan = std::isnan(a) || std::isnan(b);
  switch (kind) {
    case BinaryKind::kAdd:
    case BinaryKind::kSaturatingAdd:
      return a + b;
    case BinaryKind::kSub:
    case BinaryKind::kSaturatingSub:
      return a - b;
    case BinaryKind::kMul:
    case BinaryKind::kSaturatingMul:
      return a * b;
    case BinaryKind::kDiv:
      return a / b;
    case BinaryKind::kPow:
      return std::pow(a, b);
    case BinaryKind::kMin:
      return any_nan ? NAN : std::min(a, b);
    case BinaryKind::kMax:
      return any_nan ? NAN : std::max(a, b);
    case BinaryKind::kMod:
      return std::fmod(a, b) + (std::fmod(a, b) * b < 0 ? b : 0);
    case BinaryKind::kFmod:
      return std::fmod(a, b);
    case BinaryKind::kPrelu:
      return a < 0 ? a * b : a;
    case BinaryKind::kEqual:
      return a == b;
    case BinaryKind::kNotEqual:
      return a != b;
    case BinaryKind::kLess:
      return a < b;
    case BinaryKind::kLessEqual:
      return a <= b;
    case BinaryKind::kGreater:
      return a > b;
    case BinaryKind::kGreaterEqual:
      return a >= b;
    case BinaryKind::kAnd:
      return static_cast<double>(bits(a) & bits(b));
    case BinaryKind::kOr:
      return static_cast<double>(bits(a) | bits(b));
    case BinaryKind::kXor:
      return static_cast<double>(bits(a) ^ bits(b));
    case BinaryKind::kShiftLeft:
      return b < 0 ? 0 : a * std::exp2(b);
    case BinaryKind::kShiftRight:
      return std::floor(a / std::exp2(b < 0 ? 64 : b));
  }
  return NAN;
}

// A result too large for its type is infinite.
double overflowed(double value, DType dtype) {
  const double limit = dtype == DType::kFloat16   ? 65520
                       : dtype == DType::kFloat64 ? HUGE_VAL
                                                  : 0x1p128;
  return std::abs(value) >= limit && is_float(dtype) ? value * HUGE_VAL : value;
}

Shape with_ones(Shape shape, const Dims& axes) {
  for (const int64_t axis : axes) shape[static_cast<int>(axis)] = 1;
  return shape;
}

// One number for each line along `axes`.
Array per_line(const Array& x, const Dims& axes,
               FunctionRef<double(const std::vector<double>&)> of) {
  Array result(with_ones(x.shape, axes));
  for_each_index(result.shape,
                 [&](const Dims& index) { result[index] = of(line_through(x, axes, index)); });
  return result;
}

double sum_of(const std::vector<double>& line, FunctionRef<double(double)> term) {
  double sum = 0;
  for (const double value : line) sum += term(value);
  return sum;
}

double reduce_one(ReduceKind kind, const std::vector<double>& line) {
  const auto folded = [&](BinaryKind step, double total) {
    for (const double value : line) total = binary_one(step, total, value);
    return total;
  };
  const double sum = folded(BinaryKind::kAdd, 0);
  switch (kind) {
    case ReduceKind::kSum:
      return sum;
    case ReduceKind::kMean:
      return sum / static_cast<double>(line.size());
    case ReduceKind::kProd:
      return folded(BinaryKind::kMul, 1);
    case ReduceKind::kMin:
      return folded(BinaryKind::kMin, HUGE_VAL);
    case ReduceKind::kMax:
      return folded(BinaryKind::kMax, -HUGE_VAL);
    case ReduceKind::kL1:
      return sum_of(line, [](double v) { return std::abs(v); });
    case ReduceKind::kL2:
      return std::sqrt(reduce_one(ReduceKind::kSumSquare, line));
    case ReduceKind::kSumSquare:
      return sum_of(line, [](double v) { return v * v; });
    case ReduceKind::kLogSum:
      return std::log(sum);
    case ReduceKind::kLogSumExp:
      return std::log(sum_of(line, [](double v) { return std::exp(v); }));
  }
  return NAN;
}

}  // namespace

double epsilon_of(DType dtype) {
  return !is_float(dtype) ? 0 : dtype == DType::kFloat64 ? 0x1p-50 : kFloatEpsilon;
}

Expected unary(UnaryKind kind, const TensorView& x) {
  const double ulps = kind == UnaryKind::kErf ? 16 : 4;
  Expected y{Array(x)};
  for (int64_t i = 0; i < y.value.size(); ++i) {
    double& value = y.value.values[i];
    value = stored(overflowed(unary_one(kind, value, x.dtype()), x.dtype()), x.dtype());
    y.tolerance.values[i] = ulps * (epsilon_of(x.dtype()) * std::abs(value) + 0x1p-150);
  }
  return y;
}

Expected binary(BinaryKind kind, const TensorView& a, const TensorView& b) {
  const Array left(a), right(b);
  Expected y{Array(broadcast_shapes("reference", a.shape(), b.shape()))};
  for_each_index(y.value.shape, [&](const Dims& index) {
    double exact = binary_one(kind, left.broadcast_at(index), right.broadcast_at(index));
    if (kind >= BinaryKind::kSaturatingAdd) {
      const double values = std::exp2(8 * size_of(a.dtype()));
      const double least = a.dtype() >= DType::kUInt8 ? 0 : -values / 2;
      exact = std::clamp(exact, least, least + values - 1);
    }
    y.value[index] = stored(overflowed(exact, a.dtype()), a.dtype());
    y.tolerance[index] = 2 * epsilon_of(a.dtype()) * std::abs(exact);
  });
  return y;
}

std::vector<double> line_through(const Array& x, const Dims& axes, Dims index) {
  Shape lengths;
  for (const int64_t axis : axes) lengths.push_back(x.shape[static_cast<int>(axis)]);
  std::vector<double> line;
  for_each_index(lengths, [&](const Dims& at) {
    for (int i = 0; i < axes.rank(); ++i) index[static_cast<int>(axes[i])] = at[i];
    line.push_back(x[index]);
  });
  return line;
}

Expected reduce(ReduceKind kind, const TensorView& x, const Dims& axes) {
  const auto value = [&](const std::vector<double>& line) {
    return stored(overflowed(reduce_one(kind, line), x.dtype()), x.dtype());
  };
  // Sums err in proportion to their terms' sizes, and logarithms in proportion to one.
  const auto tolerance = [&](std::vector<double> line) {
    if (kind == ReduceKind::kMin || kind == ReduceKind::kMax) return 0.0;
    for (double& term : line) term = std::abs(term);
    const double size = std::abs(reduce_one(kind, line)) + (kind >= ReduceKind::kLogSum ? 1 : 0);
    return 16 * epsilon_of(x.dtype()) * size;
  };
  return {per_line(x, axes, value), per_line(x, axes, tolerance)};
}

Expected softmax(const TensorView& x, const SoftmaxOptions& options) {
  Expected y{Array(x)};
  for (double& value : y.value.values) value *= options.scale;
  const Array log_sums = per_line(y.value, {options.axis}, [](const std::vector<double>& line) {
    return reduce_one(ReduceKind::kLogSumExp, line);
  });
  for_each_index(x.shape(), [&](const Dims& index) {
    const double log_sum = log_sums.broadcast_at(index);
    const double log = y.value[index] - log_sum;
    const double error =
        epsilon_of(x.dtype()) * (16 + 4 * std::abs(log)) + 0x1p-50 * std::abs(log_sum);
    y.value[index] = options.log ? log : std::exp(log);
    y.tolerance[index] = options.log ? error : error * std::exp(log) + 0x1p-126;
  });
  return y;
}

Expected normalize(const TensorView& x, const Dims& axes, bool centered, double epsilon,
                   const Array& scale, const Array& bias) {
  Expected y{Array(x)};
  const auto mean_of = [&](const std::vector<double>& line) {
    return centered ? reduce_one(ReduceKind::kMean, line) : 0;
  };
  const Array means = per_line(y.value, axes, mean_of);
  const Array deviations = per_line(y.value, axes, [&](const std::vector<double>& line) {
    const double mean = mean_of(line);
    const double squares = sum_of(line, [&](double v) { return (v - mean) * (v - mean); });
    return std::sqrt(squares / static_cast<double>(line.size()) + epsilon);
  });
  for_each_index(x.shape(), [&](const Dims& index) {
    const double mean = means.broadcast_at(index);
    const double deviation = deviations.broadcast_at(index);
    const double factor = scale.broadcast_at(index) / deviation;
    const double offset = bias.broadcast_at(index);
    const double sizes = std::abs(y.value[index]) + std::abs(mean) + deviation;
    y.tolerance[index] = 16 * epsilon_of(x.dtype()) * (sizes * std::abs(factor) + std::abs(offset));
    y.value[index] = (y.value[index] - mean) * factor + offset;
  });
  return y;
}

Expected local_response_norm(const TensorView& x, int64_t size,
                             const LocalResponseNormOptions& options) {
  const Array in(x);
  Expected y(in);
  for_each_index(in.shape, [&](const Dims& index) {
    // The window spans the channels, or else the last axes.
    const int rank = in.shape.rank(),
              count = std::max<int>(static_cast<int>(options.spatial_axes), 1);
    const int first = options.spatial_axes == 0 ? 1 : rank - count;
    double sum = 0;
    for_each_index(Shape(std::span(in.shape.begin() + first, count)), [&](const Dims& place) {
      Dims at = index;
      for (int i = 0; i < count; ++i) {
        const int64_t offset = (at[first + i] = place[i]) - index[first + i];
        if (offset < -((size - 1) / 2) || offset > size / 2) return;
      }
      sum += in[at] * in[at];
    });
    y.value[index] /=
        std::pow(options.bias + options.alpha * sum / std::pow(size, count), options.beta);
    y.tolerance[index] = 32 * epsilon_of(x.dtype()) * std::abs(y.value[index]);
  });
  return y;
}

}  // namespace swath::reference
