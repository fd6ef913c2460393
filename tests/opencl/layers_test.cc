#include <cmath>

#include "opencl/on_device.h"
#include "ops/conv/convolution.h"

namespace swath::test {
namespace {

Tensor channels_last(Case& c, const TensorInfo& info) {
  const Dims order = channels_last_order(info.shape.rank());
  return transposed(c.tensor({info.dtype, permuted(info.shape, order)}), inverse_order(order));
}

// With scales, a bias, an activation and sometimes a residual.
void expect_convolution(Case& c, const Device& device, const TensorInfo& input, const Shape& shape,
                        ConvOptions options, std::string_view kernels, double tolerance = 4e-6,
                        DType arithmetic = DType::kFloat32) {
  options.activation = c.pick({ActivationKind::kIdentity, ActivationKind::kRelu});
  const Tensor x = c.chance(0.7) ? channels_last(c, input) : c.sometimes_scattered(c.tensor(input));
  const Tensor weights = c.tensor(f32(shape)), bias = c.tensor(f32({shape[0]})),
               scales = c.tensor(f32({shape[0]}));
  c.describe("weights ", shape, " groups ", options.groups, " stride ", options.stride.values);
  const ops::FloatConstants constants{ops::copied_weights(weights), bias, scales};
  ConvOptions plain = options;
  plain.method = ConvMethod::kAuto;
  const ops::Convolution layer(cpu(), constants, plain, {.low_memory = true});
  const Tensor expected(layer.check(input)), residual = c.tensor(expected.info());
  const bool adds = c.chance(0.5);
  layer.prepare(x, adds ? &residual : nullptr, expected)
      ->run(x, adds ? &residual : nullptr, expected);

  const auto five = [](const View& view) { return ops::as_ncdhw(view, Layout::kNCHW); };
  expect_on(
      c, device, {x, c.sometimes_scattered(residual)}, expected,
      [&](Commands& commands, DeviceViews v) {
        opencl::convolve(
            commands,
            ops::conv_filter("conv", cpu(), constants, options, {.operands = arithmetic}, false),
            layer.resolve(input).window,
            {five(v[0]), adds ? std::optional(five(v[1])) : std::nullopt, five(v[2])});
        EXPECT_EQ(commands.kernel_names(), kernels);
      },
      tolerance);
}

// Kernels, strides, dilations and lopsided padding, some of it wider than the kernel.
ConvOptions any_window(Case& c, int axes, Shape& input, Shape& weights) {
  ConvOptions options{Dims(), 0, Dims()};
  options.padding.before = options.padding.after = Dims();
  for (int axis = 0; axis < axes; ++axis) {
    weights.push_back(c.pick({1, 3, 3, axes == 1 ? 9 : 2}));
    options.stride.values.push_back(c.pick({1, 1, 2, 3}));
    options.dilation.values.push_back(c.pick({1, 1, 2}));
    options.padding.before.values.push_back(c.between(0, 3));
    options.padding.after.values.push_back(c.between(0, 3));
    input.push_back((weights.back() - 1) * options.dilation.values.back() +
                    c.between(1, 8 / axes + 1));
  }
  return options;
}

TEST(OpenClConv, AnyWindowAndGroups) {
  for_each_device_case(30, [](Case& c, const Device& device) {
    const int64_t groups = c.pick({1, 1, 2, 3}), inputs = c.between(groups > 1 ? 2 : 1, 9);
    Shape input{c.between(1, 2), groups * inputs}, weights{groups * c.between(1, 19), inputs};
    ConvOptions options = any_window(c, c.seed % 3 + 1, input, weights);
    options.groups = groups;
    expect_convolution(c, device, f32(input), weights, options, "opencl/product");
  });
}

TEST(OpenClConv, PointwiseWithFewPixels) {
  for_each_device_case(6, [](Case& c, const Device& device) {
    const int64_t inputs = c.between(1, 21);
    expect_convolution(c, device, f32({1, inputs, 1, c.seed + 1}),
                       {c.between(17, 35), inputs, 1, 1}, {}, "opencl/product");
  });
}

TEST(OpenClConv, ATeamSharesTheInputsOfASmallLayer) {
  for_each_device_case(4, [](Case& c, const Device&) {
    const int64_t inputs = c.between(33, 70), side = c.seed % 2 == 0 ? 1 : 3,
                  groups = c.seed / 2 + 1;
    expect_convolution(c, like_a_card(), f32({1, groups * inputs, side, 2 * side - 1}),
                       {groups * 19, inputs, side, side}, {.padding = side / 2, .groups = groups},
                       "opencl/product_in_teams");
  });
}

TEST(OpenClConv, DepthwiseWithAnyWindow) {
  for_each_device_case(15, [](Case& c, const Device& device) {
    const int64_t channels = c.between(2, 19);
    Shape input{c.between(1, 2), channels}, weights{channels, 1};
    ConvOptions options = any_window(c, c.seed % 3 + 1, input, weights);
    options.groups = channels;
    expect_convolution(c, device, f32(input), weights, options, "opencl/depthwise");
  });
}

TEST(OpenClConv, Winograd) {
  for_each_device_case(6, [](Case& c, const Device& device) {
    const Shape input{c.between(1, 2), c.between(5, 13), c.between(3, 10), c.between(3, 10)};
    const Padding padding{{c.between(0, 2), c.between(0, 1)}, {c.between(0, 1), c.between(0, 2)}};
    // The transforms magnify rounding errors about ten times.
    expect_convolution(c, device, f32(input), {c.between(9, 19), input[1], 3, 3},
                       {.padding = padding, .method = ConvMethod::kWinograd4},
                       "opencl/winograd_inputs+product+winograd_outputs", 3e-5);
  });
}

// Where the device computes in float16, each product and each sum of four is rounded to that.
TEST(OpenClConv, Float16) {
  for_each_device_case(4, [](Case& c, const Device& device) {
    const TensorInfo input{DType::kFloat16, {1, 10, 6, 5}};
    if (c.seed % 2 == 0) {
      return expect_convolution(c, device, input, {10, 1, 3, 3}, {.padding = 1, .groups = 10},
                                "opencl/depthwise");
    }
    const bool is_native = device.state()->limits.has_float16;
    expect_convolution(c, device, input, {18, 10, 3, 3}, {.padding = 1}, "opencl/product",
                       is_native ? 2e-3 : 4e-6, is_native ? DType::kFloat16 : DType::kFloat32);
  });
}

TEST(OpenClMatMul, BroadcastsBatchesAndTakesVectors) {
  for_each_device_case(12, [](Case& c, const Device& device) {
    const int64_t m = c.between(1, 9), k = c.between(1, 11), n = c.between(1, 9);
    const Tensor a = c.tensor(f32(c.pick<Shape>({{k}, {m, k}, {2, 1, m, k}})));
    Tensor b = c.tensor(f32(c.pick<Shape>({{k}, {k, n}, {3, k, n}})));
    if (c.seed % 3 == 0) b = transposed(c.tensor(f32({n, k})), {1, 0});
    expect_on(
        c, device, {c.sometimes_scattered(a), b}, evaluate(MatMul(cpu()), a, b),
        [](Commands& commands, DeviceViews v) { opencl::matmul(commands, v[0], v[1], v[2]); });
  });
}

TEST(OpenClMatMul, AttentionWithMasksAndGroupedHeads) {
  for_each_device_case(6, [](Case& c, const Device& device) {
    const int64_t heads = c.seed % 3 == 0 ? 4 : c.seed % 3, keys = c.between(1, 19);
    const Tensor q = c.tensor(f32({2, 4, 5, 6})), k = c.tensor(f32({2, heads, keys, 6})),
                 v = c.tensor(f32({2, heads, keys, 7}));
    const Tensor mask = c.tensor({c.seed < 3 ? DType::kBool : DType::kFloat32, {5, keys}}, 0, 1);
    // The first query sees nothing.
    if (c.seed < 3) std::fill_n(mask.data<bool>(), keys, false);
    expect_on(c, device, {q, k, v, mask}, attention(cpu(), q, k, v, mask),
              [](Commands& commands, DeviceViews x) {
                opencl::attend(commands, {}, x[0], x[1], x[2], x[3], x[4]);
              });
  });
}

TEST(OpenClRows, SoftmaxAlongAnyAxis) {
  for_each_device_case(8, [](Case& c, const Device& device) {
    const SoftmaxOptions options{c.seed % 2, 2, c.chance(0.5)};
    Shape shape{3, 3};
    shape[c.seed % 2] = c.pick({1, 7, 70, 601});
    const Tensor x = c.tensor(f32(shape), -50, 50);
    x.data<float>()[0] = c.pick({NAN, -INFINITY, 1e30F});
    expect_on(
        c, device, {c.sometimes_scattered(x)}, evaluate(Softmax(cpu(), options), x),
        [&](Commands& commands, DeviceViews v) { opencl::softmax(commands, options, v[0], v[1]); });
  });
}

TEST(OpenClRows, TheLogarithmOfNearCertainty) {
  const Tensor x = Tensor::of<float>({2}, {0, -20}), y = Random(0).tensor(x.info());
  run_on(real_device(), {x}, {y}, [](Commands& commands, DeviceViews v) {
    opencl::softmax(commands, {.log = true}, v[0], v[1]);
  });
  EXPECT_NEAR(y.data<float>()[0] / -std::exp(-20.0), 1, 1e-5);
}

TEST(OpenClRows, LayerNormFarFromZero) {
  for_each_device_case(8, [](Case& c, const Device& device) {
    const LayerNormOptions options{.rms = c.seed % 4 == 3};
    const int64_t length = c.pick({2, 7, 70, 601});
    const double center = c.seed % 2 == 0 ? 1000 : 0;
    const Tensor x = c.tensor(f32({3, length}), center - 1, center + 1),
                 scale = c.tensor(f32({length})), bias = c.tensor(f32({3, 1}));
    expect_on(c, device, {c.sometimes_scattered(x), scale, bias},
              evaluate(LayerNorm(cpu(), {scale, bias}, options), x),
              [&](Commands& commands, DeviceViews v) {
                opencl::layer_norm(commands, options, v[0], v[1], v[2], v[3]);
              });
  });
}

TEST(OpenClRows, EveryReduction) {
  using enum ReduceKind;
  const std::vector kinds{kSum, kMean, kMin, kMax, kL1, kL2, kSumSquare, kMean, kMax};
  for_each_device_case(std::ssize(kinds), [&](Case& c, const Device& device) {
    const Dims axes = c.pick<Dims>({{0, 2}, {1}, {2}, {0, 1, 2}});
    const Tensor x = c.tensor(f32({3, 18, 33}), -0.5, 1);
    if (c.seed == 8) x.data<float>()[40] = NAN;
    expect_on(c, device, {c.sometimes_scattered(x)},
              evaluate(Reduce(cpu(), kinds[c.seed], {axes, true}), x),
              [&](Commands& commands, DeviceViews v) {
                opencl::reduce(commands, kinds[c.seed], axes, v[0], v[1]);
              });
  });
}

PoolOptions any_pool_window(Case& c, int axes, Shape& input) {
  PoolOptions options{Dims(), Dims(), 0, c.pick({1, 1, 2}), c.chance(0.5)};
  options.layout = c.pick<Layout>();
  options.padding = options.dilation.values[0] == 1 ? c.between(0, 1) : 0;
  input = {2, c.between(1, 9)};
  for (int axis = 0; axis < axes; ++axis) {
    options.kernel.values.push_back(c.between(2, 3));
    options.stride.values.push_back(c.between(1, 3));
    input.push_back(c.between(5, 7));
  }
  if (options.layout == Layout::kNHWC) input = permuted(input, channels_last_order(input.rank()));
  return options;
}

TEST(OpenClPooling, MeansAndMaxima) {
  for_each_device_case(24, [](Case& c, const Device& device) {
    Shape shape;
    ops::Pooling pooling{c.pick<PoolKind>(), any_pool_window(c, c.seed % 3 + 1, shape)};
    if (c.seed % 8 == 0) pooling.options = {.layout = pooling.options.layout};
    pooling.options.count_include_pad = pooling.kind != PoolKind::kMax && c.chance(0.5);
    if (pooling.kind == PoolKind::kL2 && c.chance(0.5)) pooling.p = 3;
    const Tensor x = c.tensor(f32(shape)), expected(ops::check_pooling(pooling, x.info()));
    ops::pool(cpu(), pooling, x, expected);
    expect_on(c, device, {c.sometimes_scattered(x)}, expected,
              [&](Commands& commands, DeviceViews v) {
                opencl::pool(commands, pooling, v[0], v[1], {});
              });
  });
}

// Few levels, so that there are ties.
TEST(OpenClPooling, IndicesAndUnpoolingAreTheCpus) {
  for_each_device_case(24, [](Case& c, const Device& device) {
    Shape shape;
    PoolOptions options = any_pool_window(c, c.seed % 3 + 1, shape);
    options.indices = static_cast<IndexKind>(c.seed % 4);
    Tensor x = c.tensor({DType::kInt8, shape}, -3, 3);
    if (c.seed >= 8) {
      x = cast(cpu(), x, DType::kFloat32);
      x.data<float>()[3] = x.data<float>()[4] = NAN;
      std::fill_n(x.data<float>() + 5, x.elements() / 3, -INFINITY);
      options.finite = c.chance(0.5);
    }
    const auto [values, indices] = max_pool_with_indices(cpu(), x, options);
    const Tensor y = c.sometimes_scattered(c.tensor(values.info())),
                 places = c.sometimes_scattered(c.tensor(indices.info()));
    run_on(device, {c.sometimes_scattered(x)}, {y, places}, [&](Commands& commands, DeviceViews v) {
      opencl::pool(commands, {PoolKind::kMax, options}, v[0], v[1], v[2]);
    });
    EXPECT_TRUE(close_to(y, values, 0));
    EXPECT_TRUE(same_bits(places, indices));

    const Shape size = ops::channels_first(x, options.layout).shape();
    const UnpoolOptions undo{options.kernel,   options.stride,
                             options.padding,  options.dilation,
                             *options.indices, Dims(std::span(size.begin() + 2, size.end())),
                             options.layout,   c.seed < 8 ? -5 : 0};
    // Other values than the maxima, so that it shows which of two equal indices wins.
    const Tensor fresh = c.tensor(values.info(), -99, 99);
    expect_on(
        c, device, {c.sometimes_scattered(fresh), places}, max_unpool(cpu(), fresh, indices, undo),
        [&](Commands& commands, DeviceViews v) {
          opencl::unpool(commands, "", undo, v[0], v[1], v[2]);
        },
        0);
  });
}

}  // namespace
}  // namespace swath::test
