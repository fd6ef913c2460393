// Finds the least or the greatest elements along an axis.
#include <bit>
#include <cmath>

#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/reduction/along_axes.h"
#include "swath/reduction.h"

namespace swath {
namespace {

using ops::AxisSet;

// A type that orders values as `dtype` does.
DType comparable_type(DType dtype) {
  return ops::fits_float32(dtype) ? DType::kFloat32 : ops::wide_type(dtype);
}

template <class Visitor>
void visit_comparable(DType dtype, const Visitor& visit) {
  visit_dtype_among<float, double, int64_t, uint64_t>(dtype, visit);
}

int checked_axis(std::string_view op, int64_t axis, const TensorInfo& x) {
  require_addressable(x.shape);
  return normalize_axis(op, axis, x.shape.rank());
}

TensorInfo check_arg_reduce(const ArgReduceOptions& options, const TensorInfo& x) {
  const int axis = checked_axis("arg_reduce", options.axis, x);
  const TensorInfo y{DType::kInt64, AxisSet::only(axis).reduced(x.shape, options.keep_dims)};
  require(x.shape[axis] > 0 || y.elements() == 0, "arg_reduce: x is ", x, ", whose axis ", axis,
          " is empty");
  return y;
}

TensorInfo check_top_k(int64_t k, const TopKOptions& options, const TensorInfo& x) {
  const int axis = checked_axis("top_k", options.axis, x);
  require(k >= 0 && k <= x.shape[axis], "top_k: k is ", k, "; it must be from 0 to the axis's ",
          x.shape[axis], " elements");
  TensorInfo values = x;
  values.shape[axis] = k;
  return values;
}

// Sorts in ascending order from best to worst.
struct Candidate {
  uint64_t key;
  int64_t index;

  bool operator<(const Candidate& other) const {
    return key != other.key ? key < other.key : index < other.index;
  }
};

// An unsigned number in the same order as `value`.
template <class T>
uint64_t order_key(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  } else {
    if (std::isnan(value)) return ~uint64_t{0};
    const auto bits = std::bit_cast<int64_t>(double{value} + 0.0);  // -0 becomes 0
    return static_cast<uint64_t>(bits ^ (bits >> 63)) | (bits < 0 ? 0 : kSign);
  }
}

// Leaves the best `k` of a row at the front of `pool`, in order. Whenever the pool fills it is cut
// back to `k`, and from then on most elements cost one comparison with the worst of those.
template <class T>
void select_best(const T* row, int64_t length, int64_t k, bool largest, std::span<Candidate> pool) {
  const uint64_t flip = largest ? ~uint64_t{0} : 0;
  auto end = pool.begin();
  const auto cut = [&] {
    std::nth_element(pool.begin(), pool.begin() + (k - 1), end);
    end = pool.begin() + k;
  };
  int64_t i = 0;
  for (; end != pool.end(); ++i) *end++ = {order_key(row[i]) ^ flip, i};
  while (i < length) {
    cut();
    const T bar = row[end[-1].index];
    const uint64_t bar_key = end[-1].key;
    for (; i < length && end != pool.end(); ++i) {
      if (largest ? row[i] <= bar : row[i] >= bar) continue;
      if (const uint64_t key = order_key(row[i]) ^ flip; key < bar_key) *end++ = {key, i};
    }
  }
  cut();
  std::sort(pool.begin(), end);
}

}  // namespace

Result<TensorInfo> ArgReduce::validate(const TensorInfo& x) const {
  return attempt([&] { return check_arg_reduce(options_, x); });
}

// The reduction engine finds the extremes at vector speed, which leaves a search that stops early.
void ArgReduce::run(const TensorView& x, const MutableView& y) const {
  require_output("arg_reduce", y, check_arg_reduce(options_, x.info()));
  require_apart("arg_reduce", x, y);
  if (y.elements() == 0) return;
  const int axis = checked_axis("arg_reduce", options_.axis, x.info());
  const ops::Folding f = ops::fold(x, AxisSet::only(axis));
  const DType dtype = comparable_type(x.dtype());
  const ops::DenseInput input(context_, x, dtype, f.order);
  const ops::DenseOutput output(context_, options_.keep_dims ? y : unsqueezed(y, axis),
                                DType::kInt64, f.order);
  const ops::ScratchTensor extremes({dtype, output.view().shape()}, f.order);
  Reduce(context_, extreme_ == Extreme::kMin ? ReduceKind::kMin : ReduceKind::kMax, {{axis}, true})
      .run(input.view(), extremes);
  visit_comparable(dtype, [&]<class T>(T) {
    const int64_t step = options_.last ? -1 : 1;
    const int64_t start = options_.last ? f.length - 1 : 0;
    ops::for_each_line(context_, f, [&](int64_t index, int64_t first) {
      const T* line = input.view().data<T>() + first;
      const T wanted = extremes.data<T>()[index];
      int64_t at = start;
      // If the line holds a NaN, that is its extreme.
      for (int64_t left = f.length - 1; left > 0; --left, at += step) {
        if (const T value = line[at * f.inner]; value == wanted || std::isnan(value)) break;
      }
      output.view().data<int64_t>()[index] = at;
    });
  });
  output.finish();
}

Result<TensorInfo> TopK::validate(const TensorInfo& x) const {
  return attempt([&] { return check_top_k(k_, options_, x); });
}

void TopK::run(const TensorView& x, const MutableView& values, const MutableView& indices) const {
  require_output("top_k", values, check_top_k(k_, options_, x.info()));
  require_output("top_k", indices, {DType::kInt64, values.shape()});
  require_apart("top_k", x, values);
  require_apart("top_k", x, indices);
  require_apart("top_k", values, indices);
  if (values.elements() == 0) return;
  const ops::Folding f =
      ops::fold_into_rows(x, AxisSet::only(checked_axis("top_k", options_.axis, x.info())));
  const DType dtype = comparable_type(x.dtype());
  const ops::DenseInput input(context_, x, dtype, f.order);
  const ops::DenseOutput best(context_, values, dtype, f.order);
  const ops::DenseOutput places(context_, indices, DType::kInt64, f.order);
  const int64_t pool_size = std::min(f.length, 2 * k_ + 8);
  visit_comparable(dtype, [&]<class T>(T) {
    parallel_ranges(context_, f.outer, static_cast<double>(f.length + 100 * k_),
                    {.scratch_bytes = pool_size * int64_t{sizeof(Candidate)}},
                    [&](Interval rows, std::byte* scratch) {
                      const std::span pool(reinterpret_cast<Candidate*>(scratch), pool_size);
                      for (int64_t r = rows.begin; r < rows.end; ++r) {
                        const T* row = input.view().data<T>() + r * f.length;
                        select_best(row, f.length, k_, options_.largest, pool);
                        for (int64_t i = 0; i < k_; ++i) {
                          best.view().data<T>()[r * k_ + i] = row[pool[i].index];
                          places.view().data<int64_t>()[r * k_ + i] = pool[i].index;
                        }
                      }
                    });
  });
  best.finish();
  places.finish();
}

}  // namespace swath
