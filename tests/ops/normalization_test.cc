#include <cmath>

#include "kernels/normalize/normalize.h"
#include "kernels/softmax/softmax.h"
#include "reference/math.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using reference::Array;

DType some_float(Case& c) {
  return c.chance(0.6) ? DType::kFloat32 : static_cast<DType>(c.between(0, 3));
}

// The mean is sometimes far larger than the spread, which a one-pass variance gets wrong.
Tensor some_input(Case& c, const Shape& shape) {
  const double center = c.pick({0.0, 0.0, 100.0});
  return c.sometimes_scattered(c.tensor({some_float(c), shape}, center - 2, center + 2));
}

// Reshapes a reference's answer that was computed with an axis split in two.
reference::Expected with_shape(reference::Expected expected, const Shape& shape) {
  expected.value.shape = expected.tolerance.shape = shape;
  return expected;
}

TEST(Softmax, MatchesReference) {
  for_each_case(160, rows_of<kernels::SoftmaxFamily>(), [](Case& c) {
    Shape shape{c.size(0, 6), c.size(1, 12), c.size(1, 20)};
    if (c.chance(0.3)) shape = {c.size(1, 2), c.size(1, 5), c.size(100, 3000)};
    const Tensor x = c.sometimes_scattered(c.tensor({some_float(c), shape}, -c.pick({1, 60}), 5));
    const SoftmaxOptions options{c.between(0, 2), c.pick({1.0F, 1.0F, 0.125F, -2.0F}),
                                 c.chance(0.5)};
    c.describe("axis ", options.axis, " scale ", options.scale, options.log ? " log" : "");
    const Tensor y = c.run_operator([&](const Context& on) { return Softmax(on, options); }, x);
    EXPECT_TRUE(matches(y, reference::softmax(x, options)));
    Softmax(c.context, options).run(x, x);
    EXPECT_TRUE(same_bits(x, y)) << "in place";
  });
}

TEST(Softmax, HandlesMasksAndNaN) {
  const Tensor x = Tensor::of<float>(
      {5, 2}, {-3e38F, -3e38F, 1e30F, -INFINITY, 0, -3e38F, NAN, 1, -INFINITY, -INFINITY});
  for_each_tier([&](const Context& context) {
    EXPECT_TRUE(holds(softmax(context, x), {0.5, 0.5, 1, 0, 1, 0, NAN, NAN, NAN, NAN}));
  });
}

TEST(LayerNorm, MatchesReference) {
  for_each_case(120, rows_of<kernels::NormalizeFamily>(), [](Case& c) {
    const Shape shape =
        c.seed == 0 ? Shape{1, 2, 17000} : Shape{c.size(0, 5), c.size(1, 9), c.size(1, 100)};
    const Tensor x = some_input(c, shape);
    const LayerNormOptions options{c.pick({2, 2, 1, 0}), 1e-3F, c.chance(0.3)};
    const auto parameter = [&] {
      const Shape own = c.pick({Shape{shape[2]}, Shape{shape[2]}, Shape{}, Shape{shape[1], 1}});
      return c.sometimes_scattered(c.tensor({some_float(c), own}));
    };
    const Tensor scale = parameter();
    const Tensor bias = parameter();
    const auto make = [&](const Context& on) { return LayerNorm(on, {scale, bias}, options); };
    const Tensor y = c.run_operator(make, x);
    Dims axes;
    for (int64_t axis = options.axis; axis < 3; ++axis) axes.push_back(axis);
    EXPECT_TRUE(
        matches(y, reference::normalize(x, axes, !options.rms, options.epsilon, scale, bias)));
    make(c.context).run(x, x);
    EXPECT_TRUE(same_bits(x, y)) << "in place";
  });
}

// Runs an operator on NCHW `x` in either layout, and returns NCHW.
template <class Make>
Tensor in_some_layout(Case& c, const Tensor& x, const Make& make) {
  if (c.chance(0.5))
    return c.run_operator([&](const Context& on) { return make(on, Layout::kNCHW); }, x);
  const Dims order = channels_last_order(x.rank());
  const Tensor y = c.run_operator([&](const Context& on) { return make(on, Layout::kNHWC); },
                                  c.sometimes_scattered(transposed(x, order)));
  return transposed(y, inverse_order(order));
}

TEST(GroupNorm, MatchesReference) {
  for_each_case(60, [](Case& c) {
    const Shape split{c.size(0, 3), c.size(1, 6), c.size(1, 5), c.size(1, 20), c.size(1, 20)};
    const Tensor x = some_input(c, {split[0], split[1] * split[2], split[3], split[4]});
    const Tensor scale = c.tensor(f32({x.shape()[1]}));
    const Tensor bias = c.tensor(f32({x.shape()[1]}));
    const std::optional<int64_t> groups = split[2] == 1 ? std::nullopt : std::optional(split[1]);
    const Tensor y = in_some_layout(c, x, [&](const Context& on, Layout layout) {
      return GroupNorm(on, groups, {scale, bias}, {1e-3F, layout});
    });
    const Shape channels{split[1], split[2], 1, 1};
    EXPECT_TRUE(matches(
        y,
        with_shape(reference::normalize(reshaped(Tensor::copy_of(x), split), {2, 3, 4}, true, 1e-3F,
                                        reshaped(scale, channels), reshaped(bias, channels)),
                   x.shape())));
  });
}

TEST(BatchNorm, MatchesReference) {
  for_each_case(40, [](Case& c) {
    const Tensor x = some_input(c, {c.size(0, 3), c.size(1, 30), c.size(1, 200)});
    const TensorInfo channels{some_float(c), {x.shape()[1]}};
    const Tensor given[] = {c.tensor(channels), c.tensor(channels, 0.5, 2), c.tensor(channels),
                            c.tensor(channels)};
    const Tensor y = in_some_layout(c, x, [&](const Context& on, Layout layout) {
      return BatchNorm(on, given[0], given[1], {given[2], given[3]}, {0.25F, layout});
    });
    const Array mean(given[0]), variance(given[1]), scale(given[2]), bias(given[3]);
    reference::Expected wanted{Array(x)};
    reference::for_each_index(x.shape(), [&](const Dims& index) {
      const Dims channel{index[1]};
      double& value = wanted.value[index];
      wanted.tolerance[index] = 8 * reference::epsilon_of(x.dtype()) * (std::abs(value) + 2);
      value = (value - mean[channel]) / std::sqrt(variance[channel] + 0.25) * scale[channel] +
              bias[channel];
    });
    EXPECT_TRUE(matches(y, wanted));
  });
}

TEST(MeanVarianceNorm, MatchesReference) {
  for_each_case(30, [](Case& c) {
    const Tensor x = some_input(c, {c.size(4, 6), c.size(0, 12), c.size(4, 30)});
    const Dims axes = c.pick({Dims{0, 2}, Dims{2}, Dims{0, 1, 2}});
    const Tensor y =
        c.run_operator([&](const Context& on) { return MeanVarianceNorm(on, axes, 0); }, x);
    EXPECT_TRUE(matches(y, reference::normalize(x, axes, true, 0, Array({}, 1), Array({}, 0))));
  });
}

// Each is given [2, 4, length], and normalizes what `axes` covers.
struct CenteredNorm {
  const char* name;
  Dims axes;
  double epsilon;
  Tensor (*run)(const Context&, const TensorView&);
};

const CenteredNorm kCenteredNorms[] = {
    {"instance",
     {2},
     1e-5F,
     [](const Context& on, const TensorView& x) {
       return evaluate(GroupNorm(on, std::nullopt), x);
     }},
    {"group",
     {1, 2},
     1e-5F,
     [](const Context& on, const TensorView& x) { return evaluate(GroupNorm(on, 1), x); }},
    {"layer",
     {2},
     1e-5F,
     [](const Context& on, const TensorView& x) { return evaluate(LayerNorm(on), x); }},
    {"wide layer",
     {1, 2},
     1e-5F,
     [](const Context& on, const TensorView& x) {
       return evaluate(LayerNorm(on, {}, {.axis = 1}), x);
     }},
    {"mean-variance",
     {0, 2},
     0,
     [](const Context& on, const TensorView& x) {
       return evaluate(MeanVarianceNorm(on, {0, 2}, 1e-9F), x);
     }},
};

TEST(Normalization, OfAConstantIsZero) {
  for_each_case(40, [](Case& c) {
    const int64_t length = c.seed < 2 ? 4 : c.size(1, c.pick({20, 900, 6000}));
    const double value =
        c.seed < 2 ? std::array{255, 60001}[c.seed] : c.pick({0.1, -7777.7, 60001.0, 1e30});
    const DType dtype = c.seed < 2 || value > 65504 ? DType::kFloat32 : some_float(c);
    const Tensor x = c.sometimes_scattered(c.tensor({dtype, {2, 4, length}}, value, value));
    c.describe(x.info(), " of ", value);
    const reference::Expected zero{Array(x.shape(), 0), Array(x.shape(), 0)};
    for (const CenteredNorm& norm : kCenteredNorms) {
      EXPECT_TRUE(matches(norm.run(c.context, x), zero)) << norm.name;
    }
    const Tensor mean = c.tensor({dtype, {4}}, value, value);
    EXPECT_TRUE(matches(evaluate(BatchNorm(c.context, mean, zeros(f32({4}))), x), zero));
  });
}

// Adding a number to every element changes no answer, so it must not widen the tolerance either.
TEST(Normalization, ALargeMeanCostsNoDigits) {
  for_each_case(30, [](Case& c) {
    const Shape shape{2, 4, c.size(4, c.pick({20, 900, 6000}))};
    const double mean = c.pick({255.0, -60001.0, 4e6});
    const Tensor x = c.sometimes_scattered(c.tensor(f32(shape), mean - 1, mean + 1));
    Array centered(x);
    reference::for_each_index(shape, [&](const Dims& index) { centered[index] -= mean; });
    const Tensor small = centered.to_tensor(DType::kFloat32);
    c.describe(shape, " around ", mean);
    for (const CenteredNorm& norm : kCenteredNorms) {
      EXPECT_TRUE(matches(
          norm.run(c.context, x),
          reference::normalize(small, norm.axes, true, norm.epsilon, Array({}, 1), Array({}, 0))))
          << norm.name;
    }
    const double means[] = {mean, mean, mean, mean}, variance = 1;
    const BatchNorm batch(c.context, TensorView(means, {4}), TensorView(&variance, {}), {}, {0});
    EXPECT_TRUE(same_bits(evaluate(batch, x), small));
  });
}

TEST(LpNorm, MatchesReference) {
  for_each_case(30, [](Case& c) {
    const Tensor x = some_input(c, {c.size(0, 4), c.size(1, 12), c.size(1, 30)});
    const LpNormOptions options{c.between(0, 2), c.between(1, 2)};
    const Tensor y = c.run_operator([&](const Context& on) { return LpNorm(on, options); }, x);
    const Array norms =
        reference::reduce(options.p == 1 ? ReduceKind::kL1 : ReduceKind::kL2, x, {options.axis})
            .value;
    Array wanted(x);
    reference::for_each_index(
        x.shape(), [&](const Dims& index) { wanted[index] /= norms.broadcast_at(index); });
    EXPECT_TRUE(matches(y, {wanted, Array(x.shape(), 8 * reference::epsilon_of(x.dtype()))}));
  });
  EXPECT_TRUE(holds(lp_norm(default_context(), zeros(f32({2}))), {0, 0}));
}

TEST(LocalResponseNorm, MatchesReference) {
  for_each_case(30, [](Case& c) {
    const Tensor x = some_input(c, {c.size(0, 2), c.size(1, 20), c.size(1, 30)});
    const int64_t size = c.pick<int64_t>({1, 2, 4, 5, 1000000000000});
    const Tensor y = in_some_layout(c, x, [&](const Context& on, Layout layout) {
      return LocalResponseNorm(on, size, {0.5F, 0.75F, 2, layout});
    });
    EXPECT_TRUE(matches(y, reference::local_response_norm(x, size, {0.5F, 0.75F, 2})));
  });
}

TEST(LocalResponseNorm, WithinAMapMatchesReference) {
  for_each_case(20, [](Case& c) {
    const Tensor x = some_input(c, {c.size(1, 2), c.size(1, 4), c.size(1, 6), c.size(1, 19)});
    const int64_t size = c.pick({1, 3, 4, 5, 99}), axes = 1 + c.seed % 2;
    const Tensor y = in_some_layout(c, x, [&](const Context& on, Layout layout) {
      return LocalResponseNorm(on, size, {0.5F, 0.75F, 2, layout, axes});
    });
    EXPECT_TRUE(
        matches(y, reference::local_response_norm(x, size, {0.5F, 0.75F, 2, Layout::kNCHW, axes})));
  });
  EXPECT_TRUE(refuses(LocalResponseNorm(default_context(), 3, {.spatial_axes = 2}),
                      "spatial_axes is 2", f32({2, 4, 5})));
}

TEST(Normalization, WarmRunsAllocateNothing) {
  const Context& context = default_context();
  const Tensor x = Random(1).tensor(f32({2, 4, 9}));
  const Tensor ones = Tensor::of<float>({4}, {1, 1, 1, 1});
  const auto run_all = [&] {
    Softmax(context).run(x, x);
    LayerNorm(context).run(x, x);
    BatchNorm(context, ones, ones).run(x, x);
    GroupNorm(context, 2).run(x, x);
    MeanVarianceNorm(context, {0, 2}).run(x, x);
    LpNorm(context).run(x, x);
    LocalResponseNorm(context, 3).run(x, x);
  };
  run_all();
  EXPECT_EQ(count_allocations(run_all), 0);
}

TEST(Normalization, Refuses) {
  const Context& context = default_context();
  const TensorView three = zeros(f32({3}));
  const TensorInfo x = f32({2, 4, 5});
  EXPECT_TRUE(refuses(Softmax(context), "x is int32", TensorInfo{DType::kInt32, {2}}));
  EXPECT_TRUE(refuses(Softmax(context, {.axis = 3}), "axis is 3", x));
  EXPECT_TRUE(refuses(Softmax(context, {.scale = NAN}), "scale is nan", x));
  EXPECT_TRUE(refuses(LayerNorm(context, {three}), "scale is float32[3]", x));
  EXPECT_TRUE(refuses(LayerNorm(context, {}, {.epsilon = -1}), "epsilon is -1", x));
  EXPECT_TRUE(refuses(BatchNorm(context, three, three), "each of 4 channels", x));
  EXPECT_TRUE(refuses(GroupNorm(context, 3), "groups is 3", x));
  EXPECT_TRUE(refuses(GroupNorm(context, 0), "groups is 0", x));
  EXPECT_TRUE(refuses(GroupNorm(context, 1), "a batch and a channel axis", f32({4})));
  EXPECT_TRUE(refuses(MeanVarianceNorm(context, {0, 0}), "repeats an axis", x));
  EXPECT_TRUE(refuses(LpNorm(context, {.p = 3}), "p is 3", x));
  EXPECT_TRUE(refuses(LocalResponseNorm(context, 0), "size is 0", x));
}

}  // namespace
}  // namespace swath::test
