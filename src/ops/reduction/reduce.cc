// The `Reduce` operator.
#include "swath/reduction.h"

#include <cmath>

#include "base/views.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/reduction/along_axes.h"
#include "swath/elementwise.h"

namespace swath {
namespace {

using kernels::ReduceFamily;
using kernels::Reducer;
using Kind = ReduceKind;

ops::AxisSet axes_of(Kind kind, const ReduceOptions& options, int rank) {
  return options.axes.rank() == 0 ? ops::AxisSet::from(0)
                                  : ops::AxisSet(to_string(kind), options.axes, rank);
}

TensorInfo check_reduce(Kind kind, const ReduceOptions& options, const TensorInfo& x) {
  require(kind <= Kind::kLogSumExp, "reduce: there is no kind number ", static_cast<int>(kind));
  require(x.dtype != DType::kBool || kind == Kind::kMin || kind == Kind::kMax, kind,
          ": x is bool; it must be a number");
  require_addressable(x.shape);
  return {x.dtype, axes_of(kind, options, x.shape.rank()).reduced(x.shape, options.keep_dims)};
}

// The kernel that does all of the work, or all but a last root or logarithm.
std::optional<Reducer> reducer_for(Kind kind, const TensorInfo& x) {
  if (!ops::fits_float32(x.dtype) || x.elements() == 0) return std::nullopt;
  if (kind == Kind::kSum || kind == Kind::kMean || kind == Kind::kLogSum) return Reducer::kSum;
  if (kind == Kind::kL2 || kind == Kind::kSumSquare) return Reducer::kSumSquare;
  if (kind == Kind::kL1) return Reducer::kSumAbs;
  if (kind == Kind::kMin) return Reducer::kMin;
  if (kind == Kind::kMax) return Reducer::kMax;
  return std::nullopt;
}

DType scalar_type(Kind kind, DType dtype) {
  const bool is_real = kind == Kind::kL2 || kind == Kind::kLogSum || kind == Kind::kLogSumExp;
  return is_real ? DType::kFloat64 : ops::wide_type(dtype);
}

// The value that every other of its type beats in a search for the least or the greatest.
template <class Wide>
Wide worst_value(Kind kind, DType dtype) {
  if constexpr (std::is_same_v<Wide, double>) {
    return kind == Kind::kMin ? HUGE_VAL : -HUGE_VAL;
  } else {
    const bool is_signed = dtype <= DType::kInt64;
    const uint64_t highest = ~uint64_t{0} >> (64 - 8 * size_of(dtype) + (is_signed ? 1 : 0));
    return static_cast<Wide>(kind == Kind::kMin ? highest : is_signed ? ~highest : 0);
  }
}

template <class T>
T reduce_line(Kind kind, const T* x, int64_t length, int64_t step, T worst) {
  // Unsigned arithmetic wraps around where signed would be undefined.
  using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  const auto fold = [&](auto total, const auto& next) {
    for (int64_t i = 0; i < length; ++i) total = next(total, x[i * step]);
    return static_cast<T>(total);
  };
  const auto sum_of = [&](const auto& term) {
    return fold(Total{0}, [&](Total total, T v) { return total + term(v); });
  };
  switch (kind) {
    case Kind::kProd:
      return fold(Total{1}, [](Total total, Total v) { return total * v; });
    case Kind::kMin:
      return fold(worst, [](T best, T v) { return v < best || std::isnan(v) ? v : best; });
    case Kind::kMax:
      return fold(worst, [](T best, T v) { return v > best || std::isnan(v) ? v : best; });
    case Kind::kL1:
      return sum_of([](T v) { return v > 0 ? static_cast<Total>(v) : -static_cast<Total>(v); });
    case Kind::kSumSquare:
      return sum_of([](Total v) { return v * v; });
    case Kind::kSum:
      return sum_of([](Total v) { return v; });
    case Kind::kMean:
      if (std::is_integral_v<T> && length == 0) return 0;
      return reduce_line(Kind::kSum, x, length, step, worst) / static_cast<T>(length);
    default:
      break;
  }
  if constexpr (std::is_same_v<T, double>) {
    if (kind == Kind::kL2) return std::sqrt(reduce_line(Kind::kSumSquare, x, length, step, worst));
    if (kind == Kind::kLogSum) return std::log(reduce_line(Kind::kSum, x, length, step, worst));
    const double top = reduce_line(Kind::kMax, x, length, step, -HUGE_VAL);
    if (!std::isfinite(top)) return top;
    return top + std::log(sum_of([&](double v) { return std::exp(v - top); }));
  }
  return 0;
}

}  // namespace

Result<TensorInfo> Reduce::validate(const TensorInfo& x) const {
  return attempt([&] { return check_reduce(kind_, options_, x); });
}

void Reduce::run(const TensorView& x, const MutableView& y) const {
  require_output(to_string(kind_), y, check_reduce(kind_, options_, x.info()));
  require_apart(to_string(kind_), x, y);
  if (y.elements() == 0) return;
  const ops::AxisSet axes = axes_of(kind_, options_, x.rank());
  MutableView kept = y;
  for (int axis = 0; axis < x.rank() && !options_.keep_dims; ++axis) {
    if (axes.has(axis)) kept = unsqueezed(kept, axis);
  }

  const std::optional<Reducer> reducer = reducer_for(kind_, x.info());
  const DType dtype = reducer ? DType::kFloat32 : scalar_type(kind_, x.dtype());
  const ops::Folding f = reducer ? ops::fold(x, axes) : ops::fold_into_rows(x, axes);
  const ops::DenseInput input(context_, x, dtype, f.order);
  const ops::DenseOutput output(context_, kept, dtype, f.order);
  const MutableView& results = output.view();
  if (reducer) {
    ops::reduce_floats(context_, *reducer, f, input.view().data<float>(), results.data<float>(),
                       nullptr, kind_ == Kind::kMean ? static_cast<float>(f.length) : 1);
    if (kind_ == Kind::kL2) Unary(context_, UnaryKind::kSqrt).run(results, results);
    if (kind_ == Kind::kLogSum) Unary(context_, UnaryKind::kLog).run(results, results);
  } else {
    visit_dtype_among<double, int64_t, uint64_t>(dtype, [&]<class T>(T) {
      const T* from = input.view().data<T>();
      T* to = results.data<T>();
      const T worst = worst_value<T>(kind_, x.dtype());
      ops::for_each_line(context_, f, [&](int64_t index, int64_t first) {
        to[index] = reduce_line(kind_, from + first, f.length, f.inner, worst);
      });
    });
  }
  output.finish();
}

std::string Reduce::explain(const TensorInfo& x) const {
  check_reduce(kind_, options_, x);
  const std::optional<Reducer> reducer = reducer_for(kind_, x);
  if (!reducer) return text("a scalar loop on ", scalar_type(kind_, x.dtype), "\n");
  const float placeholder = 0;
  const ops::Folding folding =
      ops::fold(TensorView(&placeholder, x), axes_of(kind_, options_, x.shape.rank()));
  return kernels::explain<ReduceFamily>(context_, {*reducer, folding.inner == 1});
}

}  // namespace swath
