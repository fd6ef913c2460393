#include "ops/movement/node_only.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/arithmetic.h"
#include "base/dtypes.h"
#include "base/views.h"
#include "ops/movement/copy.h"
#include "ops/movement/shared_with_nodes.h"
#include "swath/elementwise.h"

namespace swath::ops {
namespace {

Tensor index_list(int64_t count) { return Tensor({DType::kInt64, {count}}); }

// Integers that compare as the elements do, so that one sort serves every type.
std::vector<int64_t> sort_keys(const Context& context, const TensorView& x) {
  constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
  std::vector<int64_t> keys(x.elements());
  const DType wide = is_float(x.dtype()) ? DType::kFloat64 : DType::kInt64;
  copy(context, x, MutableView(keys.data(), {wide, x.shape()}));
  for (int64_t& key : keys) {
    if (x.dtype() == DType::kUInt64) key ^= ~kHighest;
    if (wide == DType::kInt64) continue;
    if (std::isnan(std::bit_cast<double>(key))) key = kHighest;
    if (key < 0) key = -(key & kHighest);
  }
  return keys;
}

}  // namespace

void keep_triangle(const Context& context, const MutableView& y, int64_t k, bool upper) {
  if (y.elements() == 0) return;
  const int row_axis = y.rank() - 2;
  const int64_t rows = y.shape()[row_axis];
  const int64_t columns = y.shape().back();
  const int64_t first_cut = std::clamp(k, -rows, columns) + (upper ? 0 : 1);
  const Scalar zero("trilu", y.dtype(), 0);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t cut = std::clamp<int64_t>(first_cut + row, 0, columns);
    const Interval cleared = upper ? Interval{0, cut} : Interval{cut, columns};
    copy(context, zero.view(),
         sliced(selected(y, row_axis, row), row_axis, cleared.begin, cleared.size()));
  }
}

void one_hot(const Context& context, const TensorView& indices, const TensorView& values, int axis,
             const MutableView& y) {
  if (y.elements() == 0) return;
  const DenseInput places(context, indices, DType::kInt64);
  const DenseOutput output(context, y);
  copy(context, selected(values, 0, 0), output.view());
  const void* on = selected(values, 0, 1).data();
  const int64_t size = size_of(y.dtype());
  const int64_t depth = y.shape()[axis];
  const int64_t inner = product(y.shape(), axis + 1);
  const int64_t* place = places.view().data<int64_t>();
  for (int64_t i = 0, count = indices.elements(); i < count; ++i) {
    if (place[i] < -depth || place[i] >= depth) continue;
    const int64_t at = (i / inner * depth + floor_mod(place[i], depth)) * inner + i % inner;
    std::memcpy(static_cast<std::byte*>(output.view().data()) + at * size, on, size);
  }
  output.finish();
}

void reverse_sequences(const Context& context, const TensorView& x, const TensorView& lengths,
                       const MutableView& y) {
  const DenseInput dense(context, lengths, DType::kInt64);
  const int64_t steps = x.shape()[1];
  for (int64_t item = 0; item < x.shape()[0]; ++item) {
    const int64_t length = dense.view().data<int64_t>()[item];
    require(length >= 0 && length <= steps, "a length is ", length, "; it must be 0 to ", steps);
    const TensorView from = selected(x, 0, item);
    const MutableView to = selected(y, 0, item);
    copy(context, sliced(from, 0, length - 1, length, -1), sliced(to, 0, 0, length));
    copy(context, sliced(from, 0, length, steps - length), sliced(to, 0, length, steps - length));
  }
}

void write_cache(const Context& context, const TensorView& update, const TensorView& starts,
                 int axis, bool circular, const MutableView& cache) {
  if (update.elements() == 0) return;
  const DenseInput dense(context, starts, DType::kInt64);
  const int64_t room = cache.shape()[axis];
  const int64_t length = update.shape()[axis];
  for (int64_t item = 0; item < cache.shape()[0]; ++item) {
    const int64_t given = dense.view().data<int64_t>()[item];
    require(given >= 0 && (circular || given <= room - length), "cannot write ", length,
            " elements at ", given, " of ", room);
    const int64_t start = given % room;
    const int64_t fits = std::min(length, room - start);
    const TensorView from = sliced(update, 0, item, 1);
    const MutableView to = sliced(cache, 0, item, 1);
    copy(context, sliced(from, axis, 0, fits), sliced(to, axis, start, fits));
    copy(context, sliced(from, axis, fits, length - fits), sliced(to, axis, 0, length - fits));
  }
}

void columns_to_images(const Context& context, const TensorView& columns, const BlockGrid& grid,
                       const MutableView& images) {
  if (images.elements() == 0) return;
  Fill(context, 0).run(images);
  const Binary add(context, BinaryKind::kAdd);
  const int64_t places = product(grid.block);
  Shape shape{images.shape()[0], images.shape()[1]};
  for (const int64_t count : grid.count) shape.push_back(count);
  // The same place in every block makes a strided view on both sides.
  for (int64_t place = 0; place < places; ++place) {
    const TensorView rows = sliced(columns, 1, place, shape[1], places);
    TensorView from = reframed(rows, shape, strides_for_reshape(rows, shape).value());
    MutableView to = images;
    for (int i = 0; i < grid.block.rank(); ++i) {
      const int64_t stride = grid.stride[i];
      const int64_t in_block = place / product(grid.block, i + 1) % grid.block[i];
      const int64_t origin = in_block * grid.dilation[i] - grid.pad_before[i];
      const int64_t first = std::max<int64_t>(-floor_div(origin, stride), 0);
      const int64_t last = floor_div(images.shape()[2 + i] - 1 - origin, stride);
      const int64_t count = std::max<int64_t>(std::min(last + 1, grid.count[i]) - first, 0);
      from = sliced(from, 2 + i, first, count);
      to = sliced(to, 2 + i, count > 0 ? origin + first * stride : 0, count, stride);
    }
    add.run(to, from, to);
  }
}

Tensor nonzero_positions(const Context& context, const TensorView& x) {
  const DenseInput dense(context, x, DType::kBool);
  // A caller's `bool` array may hold any byte.
  const std::span flags(static_cast<const uint8_t*>(dense.view().data()), x.elements());
  Tensor positions = index_list(std::ssize(flags) - std::count(flags.begin(), flags.end(), 0));
  int64_t* next = positions.data<int64_t>();
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] != 0) *next++ = i;
  }
  return positions;
}

UniqueSlices unique_slices(const Context& context, const TensorView& x, bool sorted) {
  const std::vector<int64_t> keys = sort_keys(context, x);
  const int64_t slices = x.shape()[0];
  const int64_t width = product(x.shape(), 1);
  const auto less = [&](int64_t a, int64_t b) {
    const auto start = [&](int64_t slice) { return keys.begin() + slice * width; };
    return std::lexicographical_compare(start(a), start(a + 1), start(b), start(b + 1));
  };
  std::vector<int64_t> order(slices);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), less);

  std::vector<Interval> runs;  // of equal slices, within `order`
  for (int64_t i = 0; i < slices; ++i) {
    if (i == 0 || less(order[i - 1], order[i])) runs.push_back({i, i});
    ++runs.back().end;
  }
  if (!sorted) {
    std::sort(runs.begin(), runs.end(),
              [&](Interval a, Interval b) { return order[a.begin] < order[b.begin]; });
  }
  const int64_t distinct = std::ssize(runs);
  UniqueSlices result{index_list(distinct), index_list(distinct), index_list(slices)};
  for (int64_t run = 0; run < distinct; ++run) {
    result.first.data<int64_t>()[run] = order[runs[run].begin];
    result.counts.data<int64_t>()[run] = runs[run].size();
    for (int64_t i = runs[run].begin; i < runs[run].end; ++i) {
      result.inverse.data<int64_t>()[order[i]] = run;
    }
  }
  return result;
}

}  // namespace swath::ops
