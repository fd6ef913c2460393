// Running sums and products.
#include <utility>

#include "base/dtypes.h"
#include "ops/movement/copy.h"
#include "ops/reduction/along_axes.h"
#include "swath/reduction.h"

namespace swath {
namespace {

TensorInfo check_cumulative(const CumulativeOptions& options, const TensorInfo& x) {
  require(x.dtype != DType::kBool, "cumulative: x is bool; it must be a number");
  require_addressable(x.shape);
  normalize_axis("cumulative", options.axis, x.shape.rank());
  return x;
}

}  // namespace

Result<TensorInfo> Cumulative::validate(const TensorInfo& x) const {
  return attempt([&] { return check_cumulative(options_, x); });
}

void Cumulative::run(const TensorView& x, const MutableView& y) const {
  require_output("cumulative", y, check_cumulative(options_, x.info()));
  require_apart_or_same("cumulative", x, y);
  if (x.elements() == 0) return;
  const ops::Folding f =
      ops::fold(x, ops::AxisSet::only(normalize_axis("cumulative", options_.axis, x.rank())));
  // Unsigned arithmetic gives signed types their bits too.
  const DType dtype = is_float(x.dtype()) ? DType::kFloat64 : DType::kUInt64;
  const ops::DenseInput input(context_, x, dtype, f.order);
  const ops::DenseOutput output(context_, y, dtype, f.order);
  visit_dtype_among<double, uint64_t>(dtype, [&]<class T>(T) {
    const bool sum = kind_ == CumulativeKind::kSum;
    const bool exclusive = options_.exclusive;
    const int64_t step = options_.reverse ? -f.inner : f.inner;
    ops::for_each_line(context_, f, [&](int64_t, int64_t first) {
      const T* from = input.view().data<T>();
      T* to = output.view().data<T>();
      T total = sum ? 0 : 1;
      int64_t at = first + (options_.reverse ? (f.length - 1) * f.inner : 0);
      for (int64_t left = f.length; left > 0; --left, at += step) {
        const T before = std::exchange(total, sum ? total + from[at] : total * from[at]);
        to[at] = exclusive ? before : total;
      }
    });
  });
  output.finish();
}

}  // namespace swath
