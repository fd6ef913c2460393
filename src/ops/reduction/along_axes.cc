#include "ops/reduction/along_axes.h"

#include <cmath>

#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

using kernels::ReduceFamily;
using kernels::Reducer;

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

// A point among a line's values to measure distances from. Sums of those round in proportion to
// the values' spread and not their size, and are exact for a constant line. It is the median of
// three, so that one outlier cannot be it.
template <class T>
T origin_of(const T* line, const Folding& f) {
  const T a = line[f.length / 6 * f.inner], b = line[f.length / 2 * f.inner];
  const T median = std::clamp(line[f.length * 5 / 6 * f.inner], std::min(a, b), std::max(a, b));
  return std::isfinite(median) ? median : 0;
}

void moments_of_floats(const Context& context, const Folding& f, bool centered, const float* x,
                       double* means, double* variances) {
  const FloatMode mode(Denormals::kKeep);
  const int64_t lines = f.outer * f.inner;
  const auto count = static_cast<float>(f.length);
  const Scratch memory(checked_mul(lines, 2 * sizeof(float)));
  float* centers = memory.data<float>();
  float* averages = centers + lines;
  if (centered) {
    for (int64_t outer = 0; outer < f.outer; ++outer) {
      for (int64_t i = 0; i < f.inner; ++i) {
        centers[outer * f.inner + i] = origin_of(x + outer * f.length * f.inner + i, f);
      }
    }
    reduce_floats(context, Reducer::kSum, f, x, averages, centers, count);
  }
  for (int64_t i = 0; i < lines; ++i) {
    means[i] = centered ? double{centers[i]} + averages[i] : 0;
    centers[i] = static_cast<float>(means[i]);
  }
  reduce_floats(context, Reducer::kSumSquare, f, x, averages, centers, count);
  for (int64_t i = 0; i < lines; ++i) {
    const double rounding = means[i] - centers[i];
    variances[i] = std::max(averages[i] - rounding * rounding, 0.0);
  }
}

void moments_of_doubles(const Context& context, const Folding& f, bool centered, const double* x,
                        double* means, double* variances) {
  const auto count = static_cast<double>(f.length);
  for_each_line(context, f, [&](int64_t index, int64_t first) {
    const double* line = x + first;
    const double origin = centered ? origin_of(line, f) : 0;
    double distances = 0;
    double squares = 0;
    for (int64_t i = 0; i < f.length && centered; ++i) distances += line[i * f.inner] - origin;
    const double mean = origin + distances / count;
    for (int64_t i = 0; i < f.length; ++i) squares += std::pow(line[i * f.inner] - mean, 2);
    means[index] = mean;
    variances[index] = squares / count;
  });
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
  const DenseOutput means(context, mean, DType::kFloat64, f.order);
  const DenseOutput variances(context, variance, DType::kFloat64, f.order);
  double* to_means = means.view().data<double>();
  double* to_variances = variances.view().data<double>();
  if (dtype == DType::kFloat32) {
    moments_of_floats(context, f, centered, input.view().data<float>(), to_means, to_variances);
  } else {
    moments_of_doubles(context, f, centered, input.view().data<double>(), to_means, to_variances);
  }
  means.finish();
  variances.finish();
}

}  // namespace swath::ops
