// Gather and scatter. Every kind of indexing comes down to one form: an element's address is that
// of a strided view, which stands still along the indexed axes, plus an offset from a table.
#include "swath/indexing.h"

#include <cstring>

#include "base/dtypes.h"
#include "base/strided_loop.h"
#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"
#include "swath/int128.h"

namespace swath {
namespace {

// How the indices and the indexed tensor line up with the selection, which is what gather returns.
struct Selection {
  Shape shape;
  // The axes that one tuple of indices names.
  int first_axis = 0;
  int axes = 1;
  // The axes of the selection that the tuples are spread over.
  Interval tuple_axes;
};

Selection check_selection(std::string_view op, const Shape& x, const TensorInfo& indices,
                          int64_t axis, Indexing indexing) {
  require_dtype(op, "indices", indices.dtype, {DType::kInt32, DType::kInt64});
  require_addressable(x);
  require_addressable(indices.shape);
  Selection selection;
  const int first = selection.first_axis = normalize_axis(op, axis, x.rank());
  const Shape& given = indices.shape;
  if (indexing == Indexing::kElements) {
    bool fits = given.rank() == x.rank();
    for (int i = 0; fits && i < x.rank(); ++i) fits = i == first || given[i] <= x[i];
    require(fits, op, ": indices is ", indices, "; it must fit inside ", x, " except along axis ",
            first);
    return {given, first, 1, {0, x.rank()}};
  }

  Shape& shape = selection.shape;
  if (indexing == Indexing::kSlices) {
    for (int i = 0; i < first; ++i) shape.push_back(x[i]);
    for (const int64_t length : given) shape.push_back(length);
    selection.tuple_axes = {first, shape.rank()};
  } else {
    require(given.rank() > first && given.back() <= x.rank() - first &&
                std::equal(x.begin(), x.begin() + first, given.begin()),
            op, ": indices is ", indices, "; it must start with ", first, " axes of ", x,
            " and end with one of at most ", x.rank() - first);
    selection.axes = static_cast<int>(given.back());
    shape = without_axis(given, given.rank() - 1);
    selection.tuple_axes = {0, shape.rank()};
  }
  for (int i = first + selection.axes; i < x.rank(); ++i) shape.push_back(x[i]);
  require_addressable(shape);
  return selection;
}

// Indices are often expanded to the selection's shape. Each is looked up once, and what it names
// then moves in runs.
TensorView without_repeats(TensorView indices, const Selection& selection) {
  for (int axis = 0; axis < selection.tuple_axes.size(); ++axis) {
    const bool repeats = indices.strides()[axis] == 0 && indices.shape()[axis] > 1;
    if (repeats) indices = sliced(indices, axis, 0, 1);
  }
  return indices;
}

// Two views in the selection's shape: where each element would be at index 0, and how many bytes
// further on it is.
class Addresses {
 public:
  Addresses(std::string_view op, const Context& context, const TensorView& x,
            const TensorView& indices, const Selection& selection)
      : distinct_(without_repeats(indices, selection)),
        tuples_(selection.axes == 0 ? 1 : distinct_.elements() / selection.axes),
        table_(tuples_ * int64_t{sizeof(int64_t)}) {
    const ops::DenseInput dense(context, distinct_);
    visit_dtype_among<int32_t, int64_t>(indices.dtype(), [&]<class Index>(Index) {
      fill_table(op, x, dense.view().data<Index>(), selection);
    });

    const Shape& shape = selection.shape;
    Strides strides = Dims::filled(shape.rank(), 0);
    int64_t step = selection.axes == 0 ? 0 : 1;
    for (int64_t i = selection.tuple_axes.end - 1; i >= selection.tuple_axes.begin; --i) {
      const int64_t length = distinct_.shape()[static_cast<int>(i - selection.tuple_axes.begin)];
      strides[static_cast<int>(i)] = length > 1 ? step : 0;
      step *= length;
    }
    offsets = TensorView(table_.data(), {DType::kInt64, shape}, strides);

    strides = Dims::filled(shape.rank(), 0);
    const int moved = shape.rank() - x.rank();
    for (int i = 0; i < selection.first_axis; ++i) strides[i] = x.strides()[i];
    for (int i = selection.first_axis + selection.axes; i < x.rank(); ++i) {
      strides[i + moved] = x.strides()[i];
    }
    origins = reframed(x, shape, strides);
  }

  TensorView origins;
  TensorView offsets;

 private:
  template <class Index>
  void fill_table(std::string_view op, const TensorView& x, const Index* indices,
                  const Selection& selection) {
    int64_t* table = table_.data<int64_t>();
    std::fill_n(table, tuples_, 0);
    for (int k = 0; k < selection.axes; ++k) {
      const int axis = selection.first_axis + k;
      const int64_t length = x.shape()[axis];
      const int64_t stride = x.strides()[axis] * size_of(x.dtype());
      for (int64_t i = 0, count = tuples_, axes = selection.axes; i < count; ++i) {
        const int64_t index = indices[i * axes + k];
        if (index < -length || index >= length) {
          fail(op, ": an index is ", index, ", but axis ", axis, " has ", length, " elements");
        }
        table[i] += (index < 0 ? index + length : index) * stride;
      }
    }
  }

  TensorView distinct_;
  int64_t tuples_;
  Scratch table_;
};

// The operands of both loops, in `StridedLoop`'s order. The first decides the order of the visits.
enum Operand { kLeader, kOffsets, kOrigins, kSelected };

int64_t offset_at(const std::byte* address) { return *reinterpret_cast<const int64_t*>(address); }

// Calls `visit(indexed, selected)` with the two addresses of each element. Where a whole run is
// adjacent on both sides, `visit_run(indexed, selected, count)` takes it instead.
template <class Visit, class VisitRun>
void for_each_pair(const StridedLoop& loop, Interval range, int64_t size, const Visit& visit,
                   const VisitRun& visit_run) {
  const int64_t offset_step = loop.byte_stride(kOffsets, 0);
  const int64_t origin_step = loop.byte_stride(kOrigins, 0);
  const int64_t selected_step = loop.byte_stride(kSelected, 0);
  const bool adjacent = offset_step == 0 && origin_step == size && selected_step == size;
  loop.for_each_run(range, [=](StridedLoop::Pointers at, int64_t count) {
    if (adjacent) return visit_run(at[kOrigins] + offset_at(at[kOffsets]), at[kSelected], count);
    for (int64_t i = 0; i < count; ++i) {
      visit(at[kOrigins] + i * origin_step + offset_at(at[kOffsets] + i * offset_step),
            at[kSelected] + i * selected_step);
    }
  });
}

enum class Direction : uint8_t { kGather, kScatter };

template <Direction kDirection, int64_t kSize>
void move_range(const StridedLoop& loop, Interval range) {
  const auto move = [](std::byte* indexed, std::byte* selected, int64_t count = 1) {
    if constexpr (kDirection == Direction::kScatter) std::swap(indexed, selected);
    std::memcpy(selected, indexed, count * kSize);
  };
  for_each_pair(loop, range, kSize, move, move);
}

template <Direction kDirection>
auto range_mover(DType dtype) {
  static constexpr std::array kBySize{move_range<kDirection, 1>, move_range<kDirection, 2>,
                                      move_range<kDirection, 4>, move_range<kDirection, 8>};
  return kBySize[__builtin_ctzll(size_of(dtype))];
}

// Combines `count` adjacent updates with as many adjacent targets.
using Combine = void (*)(ScatterReduction, std::byte* targets, const std::byte* updates,
                         int64_t count);

template <class T>
void combine(ScatterReduction reduction, std::byte* targets, const std::byte* updates,
             int64_t count) {
  // Unsigned, so that integers wrap.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  for (int64_t i = 0; i < count; ++i) {
    T& target = reinterpret_cast<T*>(targets)[i];
    const T update = reinterpret_cast<const T*>(updates)[i];
    if (reduction == ScatterReduction::kAdd || reduction == ScatterReduction::kMul) {
      const auto a = static_cast<Wide>(target);
      const auto b = static_cast<Wide>(update);
      const Wide result = reduction == ScatterReduction::kAdd ? a + b : a * b;
      target = static_cast<T>(result);
    } else if (update != update ||
               (reduction == ScatterReduction::kMax ? update > target : update < target)) {
      target = update;
    }
  }
}

using PairVisitor = FunctionRef<void(std::byte* targets, const std::byte* updates, int64_t count)>;

// On one thread and in the indices' order, since several updates may meet in one element.
void for_each_update(const StridedLoop& loop, int64_t size, PairVisitor visit) {
  for_each_pair(
      loop, {0, loop.elements()}, size,
      [&](std::byte* target, std::byte* update) { visit(target, update, 1); }, visit);
}

template <class T>
void scatter_mean(const StridedLoop& loop, const MutableView& dense) {
  using Sum = std::conditional_t<std::is_integral_v<T>, detail::Int128, long double>;
  struct Total {
    Sum sum;
    int64_t updates;
  };
  T* y = dense.data<T>();
  const int64_t elements = dense.elements();
  const Scratch scratch(elements * int64_t{sizeof(Total)});
  Total* totals = scratch.data<Total>();
  std::fill_n(totals, elements, Total{});
  for_each_update(loop, sizeof(T), [&](std::byte* targets, const std::byte* updates, int64_t n) {
    Total* total = totals + (reinterpret_cast<T*>(targets) - y);
    for (int64_t i = 0; i < n; ++i) {
      total[i].sum += static_cast<Sum>(reinterpret_cast<const T*>(updates)[i]);
      ++total[i].updates;
    }
  });
  for (int64_t i = 0; i < elements; ++i) {
    if (totals[i].updates == 0) continue;
    const Sum sum = totals[i].sum + static_cast<Sum>(y[i]);
    const Sum count = totals[i].updates + 1;
    if constexpr (std::is_integral_v<T>) {
      y[i] = static_cast<T>(sum / count - (sum % count < 0 ? 1 : 0));
    } else {
      y[i] = static_cast<T>(static_cast<double>(sum / count));
    }
  }
}

Selection check_scatter(const TensorInfo& x, const TensorInfo& indices, const TensorInfo& updates,
                        const ScatterOptions& options) {
  const Selection selection =
      check_selection("scatter", x.shape, indices, options.axis, options.indexing);
  const TensorInfo expected{x.dtype, selection.shape};
  require(updates == expected, "scatter: updates is ", updates, "; it must be ", expected);
  require(options.reduction != ScatterReduction::kMean || x.dtype != DType::kBool,
          "scatter: x is bool, which has no mean");
  return selection;
}

}  // namespace

Result<TensorInfo> Gather::validate(const TensorInfo& x, const TensorInfo& indices) const {
  return attempt([&] {
    return TensorInfo{
        x.dtype,
        check_selection("gather", x.shape, indices, options_.axis, options_.indexing).shape};
  });
}

void Gather::run(const TensorView& x, const TensorView& indices, const MutableView& y) const {
  const Selection selection =
      check_selection("gather", x.shape(), indices.info(), options_.axis, options_.indexing);
  require_output("gather", y, {x.dtype(), selection.shape});
  require_apart("gather", x, y);
  require_apart("gather", indices, y);
  const Addresses addresses("gather", context_, x, indices, selection);
  if (y.elements() == 0) return;

  const StridedLoop loop({&y, &addresses.offsets, &addresses.origins, &y});
  const auto gather = range_mover<Direction::kGather>(x.dtype());
  const double cycles = loop.byte_stride(kOffsets, 0) == 0 ? 0.5 : 2;
  parallel_ranges(context_, loop.elements(), cycles, [&](Interval range) { gather(loop, range); });
}

Result<TensorInfo> Scatter::validate(const TensorInfo& x, const TensorInfo& indices,
                                     const TensorInfo& updates) const {
  return attempt([&] {
    check_scatter(x, indices, updates, options_);
    return x;
  });
}

void Scatter::run(const TensorView& x, const TensorView& indices, const TensorView& updates,
                  const MutableView& y) const {
  const Selection selection = check_scatter(x.info(), indices.info(), updates.info(), options_);
  require_output("scatter", y, x.info());
  require_apart_or_same("scatter", x, y);
  require_apart("scatter", indices, y);
  require_apart("scatter", updates, y);
  const ops::DenseOutput output(context_, y, y.dtype(), memory_order(y));
  const MutableView& dense = output.view();
  const Addresses addresses("scatter", context_, dense, indices, selection);
  if (!same_elements(x, dense)) ops::copy(context_, x, dense);

  if (updates.elements() > 0) {
    const StridedLoop loop({&addresses.offsets, &addresses.offsets, &addresses.origins, &updates});
    const ScatterReduction reduction = options_.reduction;
    const int64_t size = size_of(x.dtype());
    if (reduction == ScatterReduction::kNone) {
      range_mover<Direction::kScatter>(x.dtype())(loop, {0, loop.elements()});
    } else if (reduction == ScatterReduction::kMean) {
      visit_dtype(x.dtype(), [&]<class T>(T) { scatter_mean<T>(loop, dense); });
    } else {
      const Combine typed =
          visit_dtype(x.dtype(), []<class T>(T) -> Combine { return combine<T>; });
      for_each_update(loop, size, [&](std::byte* targets, const std::byte* values, int64_t count) {
        typed(reduction, targets, values, count);
      });
    }
  }
  output.finish();
}

}  // namespace swath
