#include "reference/movement.h"

#include <cmath>
#include <numeric>

namespace swath::reference {
namespace {

Array generate(const Shape& shape, FunctionRef<double(Dims)> element) {
  Array y(shape);
  for_each_index(shape, [&](const Dims& at) { y[at] = element(at); });
  return y;
}

// The place in [0, length) that stands for `i`, or -1 for the constant.
int64_t inside(int64_t i, int64_t length, PadMode mode) {
  while (i < 0 || i >= length) {
    if (mode == PadMode::kConstant) return -1;
    if (mode == PadMode::kEdge || length == 1) return i < 0 ? 0 : length - 1;
    if (mode == PadMode::kWrap) i += i < 0 ? length : -length;
    if (mode == PadMode::kReflect) i = i < 0 ? -i : 2 * length - 2 - i;
    if (mode == PadMode::kSymmetric) i = i < 0 ? -1 - i : 2 * length - 1 - i;
  }
  return i;
}

Dims part(const Dims& dims, int first, int last) {
  return Dims(std::span(dims.begin() + first, dims.begin() + last));
}

Dims joined(std::initializer_list<Dims> parts) {
  Dims all;
  for (const Dims& dims : parts) {
    for (const int64_t value : dims) all.push_back(value);
  }
  return all;
}

}  // namespace

Array concat(const std::vector<Array>& parts, int axis) {
  Shape shape = parts[0].shape;
  for (size_t i = 1; i < parts.size(); ++i) shape[axis] += parts[i].shape[axis];
  return generate(shape, [&](Dims at) {
    size_t i = 0;
    while (at[axis] >= parts[i].shape[axis]) at[axis] -= parts[i++].shape[axis];
    return parts[i][at];
  });
}

Array slice(const Array& x, int axis, int64_t start, int64_t stop, int64_t step) {
  const int64_t length = x.shape[axis];
  if (start < 0) start += length;
  if (stop < 0) stop += length;
  std::vector<int64_t> places;
  int64_t i = step > 0 ? std::max<int64_t>(start, 0) : std::min(start, length - 1);
  for (; i >= 0 && i < length && (step > 0 ? i < stop : i > stop); i += step) places.push_back(i);
  Shape shape = x.shape;
  shape[axis] = std::ssize(places);
  return generate(shape, [&](Dims at) {
    at[axis] = places[at[axis]];
    return x[at];
  });
}

Array transpose(const Array& x, const Dims& order) {
  Shape shape;
  for (const int64_t axis : order) shape.push_back(x.shape[static_cast<int>(axis)]);
  return generate(shape, [&](Dims at) {
    Dims from = at;
    for (int i = 0; i < order.rank(); ++i) from[static_cast<int>(order[i])] = at[i];
    return x[from];
  });
}

Array pad(const Array& x, const PadOptions& options) {
  Shape shape = x.shape;
  for (int i = 0; i < shape.rank(); ++i) shape[i] += options.before[i] + options.after[i];
  return generate(shape, [&](Dims at) {
    for (int i = 0; i < shape.rank(); ++i) {
      const int64_t first = std::max<int64_t>(-options.before[i], 0);
      const int64_t last = x.shape[i] + std::min<int64_t>(options.after[i], 0);
      const int64_t place = inside(at[i] - options.before[i] - first, last - first, options.mode);
      if (place < 0) return options.value;
      at[i] = first + place;
    }
    return x[at];
  });
}

Array tile(const Array& x, const Dims& repeats) {
  Shape shape = x.shape;
  for (int i = 0; i < shape.rank(); ++i) shape[i] *= repeats[i];
  return generate(shape, [&](Dims at) {
    for (int i = 0; i < shape.rank(); ++i) at[i] %= x.shape[i];
    return x[at];
  });
}

Array channel_shuffle(const Array& x, int64_t groups) {
  return generate(x.shape, [&](Dims at) {
    at[1] = at[1] % groups * (x.shape[1] / groups) + at[1] / groups;
    return x[at];
  });
}

Array space_to_depth(const Array& x, int64_t block, DepthOrder order) {
  const int64_t channels = x.shape[1];
  const int64_t area = block * block;
  const bool block_first = order == DepthOrder::kBlockFirst;
  return generate(
      {x.shape[0], channels * area, x.shape[2] / block, x.shape[3] / block}, [&](Dims at) {
        const int64_t channel = block_first ? at[1] % channels : at[1] / area;
        const int64_t place = block_first ? at[1] / channels : at[1] % area;
        return x[{at[0], channel, at[2] * block + place / block, at[3] * block + place % block}];
      });
}

Array space_to_batch(const Array& x, int64_t block_height, int64_t block_width) {
  const int64_t batch = x.shape[0];
  const Shape shape{batch * block_height * block_width, x.shape[1], x.shape[2] / block_height,
                    x.shape[3] / block_width};
  return generate(shape, [&](Dims at) {
    const int64_t place = at[0] / batch;
    return x[{at[0] % batch, at[1], at[2] * block_height + place / block_width,
              at[3] * block_width + place % block_width}];
  });
}

Array gather(const Array& x, const Array& indices, int axis, Indexing indexing) {
  const int rank = x.shape.rank();
  const int index_rank = indices.shape.rank();
  const auto index = [&](const Dims& at, int along) {
    return (static_cast<int64_t>(indices[at]) + x.shape[along]) % x.shape[along];
  };
  if (indexing == Indexing::kElements) {
    return generate(indices.shape, [&](Dims at) {
      at[axis] = index(at, axis);
      return x[at];
    });
  }
  if (indexing == Indexing::kSlices) {
    const Shape shape =
        joined({part(x.shape, 0, axis), indices.shape, part(x.shape, axis + 1, rank)});
    return generate(shape, [&](Dims at) {
      const int64_t place = index(part(at, axis, axis + index_rank), axis);
      return x[joined({part(at, 0, axis), {place}, part(at, axis + index_rank, at.rank())})];
    });
  }
  const auto length = static_cast<int>(indices.shape.back());
  const Shape shape =
      joined({part(indices.shape, 0, index_rank - 1), part(x.shape, axis + length, rank)});
  return generate(shape, [&](Dims at) {
    Dims tuple;
    for (int k = 0; k < length; ++k) {
      tuple.push_back(index(joined({part(at, 0, index_rank - 1), {k}}), axis + k));
    }
    return x[joined({part(at, 0, axis), tuple, part(at, index_rank - 1, at.rank())})];
  });
}

Array scatter(const Array& x, const Array& indices, const Array& updates,
              const ScatterOptions& options, bool integers) {
  Array places(x.shape);
  std::iota(places.values.begin(), places.values.end(), 0);
  const Array targets = gather(places, indices, static_cast<int>(options.axis), options.indexing);
  Array y = x;
  Array counts(x.shape, 1);
  for (int64_t i = 0; i < updates.size(); ++i) {
    const auto place = static_cast<size_t>(targets.values[i]);
    const double old = y.values[place];
    const double update = updates.values[i];
    const double by_reduction[] = {
        update,      old + update, old * update, std::max(old, update), std::min(old, update),
        old + update};
    y.values[place] = by_reduction[static_cast<int>(options.reduction)];
    ++counts.values[place];
  }
  for (int64_t i = 0; options.reduction == ScatterReduction::kMean && i < y.size(); ++i) {
    y.values[i] /= counts.values[i];
    if (integers) y.values[i] = std::floor(y.values[i]);
  }
  return y;
}

}  // namespace swath::reference
