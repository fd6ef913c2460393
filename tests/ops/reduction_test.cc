#include <cmath>

#include "base/dtypes.h"
#include "kernels/reduce/reduce.h"
#include "reference/math.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using reference::Array;

// One axis is sometimes long enough to be cut into sections or bands.
Shape some_shape(Case& c, int64_t shortest) {
  Shape shape;
  for (int64_t rank = c.between(1, 4); rank > 0; --rank) shape.push_back(c.size(shortest, 10));
  if (c.chance(0.4) && shape.rank() < 4) {
    shape[static_cast<int>(c.between(0, shape.rank() - 1))] =
        c.size(60, shape.rank() == 1 ? 20000 : 600);
  }
  return shape;
}

DType some_number_type(Case& c) {
  return c.chance(0.6) ? DType::kFloat32 : static_cast<DType>(c.between(0, 11));
}

TEST(Reduce, MatchesReference) {
  for_each_case(500, rows_of<kernels::ReduceFamily>(), [](Case& c) {
    const auto kind = static_cast<ReduceKind>(c.seed % 10);
    const bool real = kind == ReduceKind::kProd || kind >= ReduceKind::kLogSum;
    const DType dtype = real ? c.pick({DType::kFloat32, DType::kFloat64}) : some_number_type(c);
    const Shape shape = some_shape(c, is_float(dtype) && c.chance(0.1) ? 0 : 1);
    const double low = kind == ReduceKind::kProd ? 0.99 : real ? 0.1 : -3;
    const Tensor x = c.sometimes_scattered(c.tensor({dtype, shape}, low, real ? 1.01 : 3));
    Dims axes;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (c.chance(0.5)) axes.push_back(axis);
    }
    const ReduceOptions options{axes, c.chance(0.5)};
    c.describe(kind, " axes ", axes);
    const Tensor y =
        c.run_operator([&](const Context& on) { return Reduce(on, kind, options); }, x);
    const auto wanted =
        reference::reduce(kind, x, axes.rank() > 0 ? axes : row_major_order(shape.rank()));
    EXPECT_TRUE(matches(reshaped(Tensor::copy_of(y), wanted.value.shape), wanted));
  });
}

TEST(Reduce, PassesNaNOnFromAnyPlace) {
  for_each_case(40, [](Case& c) {
    const Tensor x = c.tensor(f32({c.size(8, 40), c.size(8, 80)}));
    x.data<float>()[c.between(0, x.elements() - 1)] = NAN;
    const ReduceKind kind = c.pick({ReduceKind::kMin, ReduceKind::kMax});
    const Dims axes{c.seed % 2};
    EXPECT_TRUE(
        matches(reduce(c.context, kind, x, {axes, true}), reference::reduce(kind, x, axes)));
  });
}

TEST(Reduce, KnownAnswers) {
  const Context& context = default_context();
  const Tensor tenths = Array({1 << 20}, 0.1F).to_tensor(DType::kFloat32);
  EXPECT_NEAR(*reduce(context, ReduceKind::kMean, tenths).data<float>(), 0.1, 2e-7);
  EXPECT_TRUE(holds(
      reduce(context, ReduceKind::kLogSumExp, Tensor::of<float>({2}, {1000, -INFINITY})), {1000}));
  EXPECT_TRUE(holds(reduce(context, ReduceKind::kProd, Tensor::of<int32_t>({2}, {-3, 5})), {-15}));
  EXPECT_TRUE(holds(reduce(context, ReduceKind::kMax, zeros({DType::kInt8, {0}})), {-128}));
  EXPECT_TRUE(holds(reduce(context, ReduceKind::kMin, zeros({DType::kBool, {0}})), {1}));
  EXPECT_TRUE(holds(reduce(context, ReduceKind::kMax, Tensor::of<bool>({2}, {false, true})), {1}));
}

// Few distinct values, so that there are ties, and sometimes a NaN.
Tensor with_ties(Case& c, const Shape& shape) {
  const DType dtype = some_number_type(c);
  Array values(c.tensor({DType::kInt32, shape}, dtype >= DType::kUInt8 ? 0 : -20, 20));
  if (is_float(dtype) && c.chance(0.3)) values.values[c.between(0, values.size() - 1)] = NAN;
  return c.sometimes_scattered(values.to_tensor(dtype));
}

TEST(ArgReduce, MatchesReference) {
  for_each_case(100, [](Case& c) {
    const Tensor x = with_ties(c, some_shape(c, 1));
    const ArgReduceOptions options{c.between(0, x.rank() - 1), true, c.chance(0.5)};
    const Extreme extreme = c.pick({Extreme::kMin, Extreme::kMax});
    const Tensor y =
        c.run_operator([&](const Context& on) { return ArgReduce(on, extreme, options); }, x);
    const Array values(x);
    Array wanted(y.shape());
    reference::for_each_index(y.shape(), [&](const Dims& index) {
      std::vector<double> line = reference::line_through(values, {options.axis}, index);
      for (double& v : line) v = std::isnan(v) ? HUGE_VAL : extreme == Extreme::kMax ? v : -v;
      wanted[index] = static_cast<double>(
          options.last ? line.rend() - 1 - std::max_element(line.rbegin(), line.rend())
                       : std::max_element(line.begin(), line.end()) - line.begin());
    });
    EXPECT_TRUE(matches(y, wanted));
  });
}

TEST(TopK, MatchesAStableSort) {
  for_each_case(100, [](Case& c) {
    const Tensor x = with_ties(c, some_shape(c, 1));
    const auto axis = static_cast<int>(c.between(0, x.rank() - 1));
    const int64_t k = c.between(0, std::min(x.shape()[axis], c.pick<int64_t>({3, 100})));
    const bool largest = c.chance(0.5);
    const auto [values, indices] = top_k(c.threaded, x, k, {axis, largest});
    const Array all(x);
    Array wanted_values(values.shape()), wanted_indices(values.shape());
    std::vector<std::pair<double, int64_t>> sorted;
    Shape lines = values.shape();
    lines[axis] = 1;
    reference::for_each_index(lines, [&](Dims index) {
      const std::vector<double> line = reference::line_through(all, {axis}, index);
      sorted.clear();
      for (const double v : line)
        sorted.emplace_back((std::isnan(v) ? HUGE_VAL : v) * (largest ? -1 : 1), sorted.size());
      std::sort(sorted.begin(), sorted.end());
      for (; index[axis] < k; ++index[axis]) {
        wanted_indices[index] = static_cast<double>(sorted[index[axis]].second);
        wanted_values[index] = line[sorted[index[axis]].second];
      }
    });
    EXPECT_TRUE(matches(values, wanted_values));
    EXPECT_TRUE(matches(indices, wanted_indices));
  });
}

TEST(Cumulative, MatchesReference) {
  for_each_case(60, [](Case& c) {
    const DType dtype = c.pick({DType::kFloat32, DType::kFloat64, DType::kInt32, DType::kInt64});
    const Shape shape{c.size(0, 5), c.size(1, 12), c.size(1, 12)};
    const Tensor x = c.sometimes_scattered(c.tensor({dtype, shape}, -3, 3));
    const CumulativeOptions options{c.between(0, 2), c.chance(0.5), c.chance(0.5)};
    const bool sum = c.chance(0.5);
    const auto kind = sum ? CumulativeKind::kSum : CumulativeKind::kProd;
    const Tensor y =
        c.run_operator([&](const Context& on) { return Cumulative(on, kind, options); }, x);
    const Array values(x);
    Array wanted(shape, sum ? 0 : 1);
    reference::for_each_index(shape, [&](const Dims& index) {
      std::vector<double> line = reference::line_through(values, {options.axis}, index);
      int64_t count = index[static_cast<int>(options.axis)];
      if (options.reverse)
        std::reverse(line.begin(), line.end()), count = std::ssize(line) - 1 - count;
      for (int64_t i = 0; i < count + (options.exclusive ? 0 : 1); ++i) {
        wanted[index] = sum ? wanted[index] + line[i] : wanted[index] * line[i];
      }
    });
    EXPECT_TRUE(matches(y, wanted));
  });
}

TEST(Reduce, WarmRunsAllocateNothing) {
  const Context& context = default_context();
  const Tensor x = Random(1).tensor(f32({3, 5000, 2}));
  const Tensor y(f32({3, 2})), places({DType::kInt64, {3, 2}});
  const auto run_all = [&] {
    Reduce(context, ReduceKind::kL2, {{1}}).run(x, y);
    ArgReduce(context, Extreme::kMax, {1}).run(x, places);
    TopK(context, 1, {1}).run(x, unsqueezed(y, 1), unsqueezed(places, 1));
    Cumulative(context, CumulativeKind::kSum).run(x, x);
  };
  run_all();
  EXPECT_EQ(count_allocations(run_all), 0);
}

TEST(Reduce, Refuses) {
  const Context& context = default_context();
  const TensorInfo flags{DType::kBool, {2}};
  EXPECT_TRUE(refuses(Reduce(context, ReduceKind::kSum, {{2}}), "axis is 2", f32({2, 3})));
  EXPECT_TRUE(
      refuses(Reduce(context, ReduceKind::kSum, {{1, -1}}), "repeats an axis", f32({2, 3})));
  EXPECT_TRUE(refuses(Reduce(context, ReduceKind::kMean), "x is bool", flags));
  EXPECT_TRUE(refuses(ArgReduce(context, Extreme::kMin), "axis 1 is empty", f32({2, 0})));
  EXPECT_TRUE(refuses(Cumulative(context, CumulativeKind::kSum), "x is bool", flags));
  EXPECT_TRUE(refuses(Cumulative(context, CumulativeKind::kSum), "there are 0 axes", f32({})));
  EXPECT_TRUE(throws([&] { top_k(context, zeros(f32({3})), 4); }, "k is 4"));
  EXPECT_TRUE(throws([&] { top_k(context, zeros(f32({3})), -1); }, "k is -1"));
}

}  // namespace
}  // namespace swath::test
