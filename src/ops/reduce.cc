#include "ops/reduce.h"

#include <cmath>
#include <limits>

#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/broadcast.h"
#include "ops/copy.h"
#include "swath/elementwise.h"
#include "swath/reduction.h"

namespace swath {

using kernels::ReduceFamily;
using kernels::Reducer;

namespace ops {
namespace {

// Shorter rows than this waste most of a vector.
constexpr int64_t kNarrow = 8;

// The other axes stay in the order that they have in memory.
Folding with_axes_at_one_end(const TensorView& x, AxisSet axes, bool last) {
  Folding folding;
  const auto add_chosen = [&] {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!axes.has(axis)) continue;
      folding.order.push_back(axis);
      folding.length *= x.shape()[axis];
    }
  };
  if (!last) add_chosen();
  for (const int64_t axis : memory_order(x)) {
    if (axes.has(axis)) continue;
    folding.order.push_back(axis);
    (last ? folding.outer : folding.inner) *= x.shape()[static_cast<int>(axis)];
  }
  if (last) add_chosen();
  return folding;
}

}  // namespace

AxisSet::AxisSet(std::string_view op, const Dims& axes, int rank) {
  for (const int64_t given : axes) {
    const int axis = normalize_axis(op, given, rank);
    require(!has(axis), op, ": axes is ", axes, ", which repeats an axis");
    bits_ |= 1U << axis;
  }
}

Shape AxisSet::reduced(const Shape& shape, bool keep_dims) const {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!has(axis) || keep_dims) result.push_back(has(axis) ? 1 : shape[axis]);
  }
  return result;
}

Folding fold_into_rows(const TensorView& x, AxisSet axes) {
  return with_axes_at_one_end(x, axes, true);
}

Folding fold(const TensorView& x, AxisSet axes) {
  Folding folding{memory_order(x)};
  bool together = true;
  for (const int64_t axis : folding.order) {
    const int64_t length = x.shape()[static_cast<int>(axis)];
    if (axes.has(axis)) {
      together &= length == 1 || folding.inner == 1;
      folding.length *= length;
    } else {
      (folding.length == 1 ? folding.outer : folding.inner) *= length;
    }
  }
  const int64_t row = folding.inner > 1 ? folding.inner : folding.length;
  const bool tiny = folding.outer * folding.length <= 4 * kNarrow;
  if (together && (row >= kNarrow || tiny)) return folding;
  return with_axes_at_one_end(x, axes, folding.length >= kNarrow);
}

void for_each_line(const Context& context, const Folding& f,
                   FunctionRef<void(int64_t, int64_t)> visit) {
  parallel_ranges(context, f.outer * f.inner, 4.0 * static_cast<double>(f.length),
                  [&](Interval lines) {
                    for (int64_t i = lines.begin; i < lines.end; ++i) {
                      visit(i, i / f.inner * f.length * f.inner + i % f.inner);
                    }
                  });
}

void reduce_floats(const Context& context, Reducer reducer, const Folding& f, const float* x,
                   float* y, const float* centers, float divisor) {
  // A long reduction goes in sections, whose results are reduced in turn. That shares it among
  // threads and bounds the rounding error. Their size depends on the shape alone, as bits must.
  const bool each_row = f.inner == 1;
  const int64_t longest = each_row ? 4096 : std::clamp<int64_t>(8192 / f.inner, 64, 256);
  const int64_t sections = ceil_div(f.length, longest);
  const Scratch partial(sections > 1 ? f.outer * sections * f.inner * int64_t{sizeof(float)} : 0);
  float* to = sections > 1 ? partial.data<float>() : y;
  const float first_divisor = sections > 1 ? 1 : divisor;
  const auto kernel = kernels::select<ReduceFamily>(context, {reducer, each_row}).function();
  const auto centers_at = [&](int64_t i) { return centers != nullptr ? centers + i : nullptr; };
  const double cycles = 0.25 * static_cast<double>(f.outer * f.length * f.inner);

  if (each_row && sections == 1) {
    return parallel_ranges(context, f.outer, 8 + cycles / static_cast<double>(f.outer),
                           [&](Interval rows) {
                             kernel({x + rows.begin * f.length, rows.size(), f.length, f.length,
                                     y + rows.begin, centers_at(rows.begin), divisor});
                           });
  }
  constexpr int64_t kBand = 512;  // columns, whose totals stay in the first cache
  const int64_t bands = ceil_div(f.inner, kBand);
  const int64_t tasks = f.outer * sections * bands;
  parallel_ranges(context, tasks, cycles / static_cast<double>(tasks), [&](Interval range) {
    for (int64_t task = range.begin; task < range.end; ++task) {
      const int64_t part = task / bands;
      const int64_t outer = part / sections;
      const Interval section = even_part(f.length, sections, part % sections);
      const int64_t column = task % bands * kBand;
      kernel({x + (outer * f.length + section.begin) * f.inner + column,
              each_row ? 1 : section.size(),
              each_row ? section.size() : std::min(kBand, f.inner - column), f.inner,
              to + part * f.inner + column, centers_at(outer * f.inner + column), first_divisor});
    }
  });
  if (sections == 1) return;
  const bool is_extreme = reducer == Reducer::kMin || reducer == Reducer::kMax;
  reduce_floats(context, is_extreme ? reducer : Reducer::kSum, {{}, f.outer, sections, f.inner}, to,
                y, nullptr, divisor);
}

void moments(const Context& context, const TensorView& x, AxisSet axes, bool centered,
             const MutableView& mean, const MutableView& variance) {
  const Folding f = fold(x, axes);
  const DType dtype = working_type(x.dtype());
  const DenseInput input(context, x, dtype, f.order);
  const DenseOutput means(context, mean, dtype, f.order);
  const DenseOutput variances(context, variance, dtype, f.order);
  if (dtype == DType::kFloat32) {
    const float* from = input.view().data<float>();
    float* centers = means.view().data<float>();
    const auto count = static_cast<float>(f.length);
    if (centered) {
      reduce_floats(context, Reducer::kSum, f, from, centers, nullptr, count);
    } else {
      std::fill_n(centers, mean.elements(), 0.0F);
    }
    reduce_floats(context, Reducer::kSumSquare, f, from, variances.view().data<float>(), centers,
                  count);
  } else {
    for_each_line(context, f, [&](int64_t index, int64_t first) {
      const double* line = input.view().data<double>() + first;
      double center = 0;
      double squares = 0;
      for (int64_t i = 0; i < f.length && centered; ++i) center += line[i * f.inner];
      center /= static_cast<double>(f.length);
      for (int64_t i = 0; i < f.length; ++i) squares += std::pow(line[i * f.inner] - center, 2);
      means.view().data<double>()[index] = center;
      variances.view().data<double>()[index] = squares / static_cast<double>(f.length);
    });
  }
  means.finish();
  variances.finish();
}

}  // namespace ops

namespace {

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
