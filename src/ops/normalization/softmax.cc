#include "kernels/softmax/softmax.h"

#include <cmath>

#include "cpu/parallel.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/normalization/checks.h"
#include "ops/reduction/along_axes.h"
#include "swath/normalization.h"

namespace swath {
namespace {

using kernels::SoftmaxFamily;

constexpr double kCyclesPerElement = 1;
// A mask of -100 makes many results denormal, each of which would cost some CPUs a hundred cycles.
constexpr ParallelOptions kFlushed{.denormals = Denormals::kFlush};

ops::AxisSet check_softmax(const SoftmaxOptions& options, const TensorInfo& x) {
  require(is_float(x.dtype), "softmax: x is ", x.dtype, "; it must be a float");
  require(std::isfinite(options.scale), "softmax: scale is ", options.scale, "; it must be finite");
  require_addressable(x.shape);
  return ops::AxisSet::only(normalize_axis("softmax", options.axis, x.shape.rank()));
}

void softmax_floats(const Context& context, const SoftmaxOptions& options, const ops::Folding& f,
                    const float* x, float* y) {
  const auto kernel =
      kernels::select<SoftmaxFamily>(context, {options.log, f.inner == 1}).function();
  const double line_cycles = kCyclesPerElement * static_cast<double>(f.length);
  if (f.inner == 1) {
    return parallel_ranges(
        context, f.outer, line_cycles + 20, kFlushed, [&](Interval rows, std::byte*) {
          const int64_t first = rows.begin * f.length;
          kernel({x + first, y + first, rows.size(), f.length, f.length, f.length, options.scale});
        });
  }
  constexpr int64_t kBand = 128;
  const int64_t bands = ceil_div(f.inner, kBand);
  const double band_cycles = line_cycles * static_cast<double>(std::min(kBand, f.inner));
  parallel_ranges(context, f.outer * bands, band_cycles, kFlushed, [&](Interval range, std::byte*) {
    for (int64_t task = range.begin; task < range.end; ++task) {
      const int64_t column = task % bands * kBand;
      const int64_t first = task / bands * f.length * f.inner + column;
      kernel({x + first, y + first, f.length, std::min(kBand, f.inner - column), f.inner, f.inner,
              options.scale});
    }
  });
}

void softmax_row(const SoftmaxOptions& options, const double* x, double* y, int64_t length) {
  const double top =
      options.scale < 0 ? *std::min_element(x, x + length) : *std::max_element(x, x + length);
  // The ones are counted apart, as the rest may be too small to change a sum that holds one.
  double ones = 0;
  double rest = 0;
  for (int64_t i = 0; i < length; ++i) {
    const double power = std::exp(y[i] = (x[i] - top) * options.scale);
    (power == 1 ? ones : rest) += power;
  }
  const double log_sum = std::log1p(rest + (ones - 1));
  for (int64_t i = 0; i < length; ++i) {
    y[i] = options.log ? y[i] - log_sum : std::exp(y[i]) / (ones + rest);
  }
}

}  // namespace

Result<TensorInfo> Softmax::validate(const TensorInfo& x) const {
  return ops::same_as(x, [&] { check_softmax(options_, x); });
}

void Softmax::run(const TensorView& x, const MutableView& y) const {
  const ops::AxisSet axis = check_softmax(options_, x.info());
  if (!ops::check_run("softmax", x, y)) return;
  const bool single = ops::fits_float32(x.dtype());
  const DType dtype = ops::working_type(x.dtype());
  const ops::Folding f = single ? ops::fold(x, axis) : ops::fold_into_rows(x, axis);
  const ops::DenseInput input(context_, x, dtype, f.order);
  const ops::DenseOutput output(context_, y, dtype, f.order);
  if (single) {
    softmax_floats(context_, options_, f, input.view().data<float>(), output.view().data<float>());
  } else {
    parallel_ranges(context_, f.outer, 40.0 * static_cast<double>(f.length), [&](Interval rows) {
      for (int64_t at = rows.begin * f.length; at < rows.end * f.length; at += f.length) {
        softmax_row(options_, input.view().data<double>() + at, output.view().data<double>() + at,
                    f.length);
      }
    });
  }
  output.finish();
}

std::string Softmax::explain(const TensorInfo& x) const {
  const ops::AxisSet axis = check_softmax(options_, x);
  if (!ops::fits_float32(x.dtype)) return "a scalar loop on float64\n";
  const float placeholder = 0;
  const bool each_row = ops::fold(TensorView(&placeholder, x), axis).inner == 1;
  return kernels::explain<SoftmaxFamily>(context_, {options_.log, each_row});
}

}  // namespace swath
