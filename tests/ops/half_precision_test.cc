// Products with 16-bit operands, on the CPUs that have them, and float32 on the rest.
#include <cmath>

#include "graph/precision.h"
#include "kernels/depthwise/depthwise.h"
#include "ops/conv/convolution.h"
#include "reference/activation.h"
#include "reference/pooling.h"
#include "reference/products.h"
#include "support/tables.h"

namespace swath::test {
namespace {

// The one that the context's highest tier adds.
Precision half_precision_of(const Context& context) {
  const std::string tier = context.isa();
  if (tier.ends_with("_bf16") || tier == "amx" || tier == "sme") return Precision::kBFloat16;
  return tier == "neon_fp16" ? Precision::kFloat16 : Precision::kFloat32;
}

// Whether any of the context's tiers has it.
bool has_instructions(const Context& context, [[maybe_unused]] Precision precision) {
  [[maybe_unused]] const auto has = [&](Isa isa) { return context.state().isas.has(isa); };
#if defined(__x86_64__)
  return precision == Precision::kBFloat16 && (has(Isa::kAvx512Bf16) || has(Isa::kAmx));
#elif defined(__aarch64__)
  return precision == Precision::kBFloat16
             ? has(Isa::kNeonBf16)
             : precision == Precision::kFloat16 && has(Isa::kNeonFp16);
#else
  return false;
#endif
}

void for_each_half_case(int count, const std::vector<TableRow>& rows,
                        FunctionRef<void(Case&)> body) {
  for_each_case(count, rows, body, Emulation::kBFloat16);
}

reference::Array rounded(const Tensor& values, DType dtype) {
  return reference::Array(reference::Array(values).to_tensor(dtype));
}

double relative_error(const reference::Array& actual, const reference::Array& exact) {
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < exact.size(); ++i) {
    error += std::pow(actual.values[i] - exact.values[i], 2);
    norm += std::pow(exact.values[i], 2);
  }
  return std::sqrt(error / norm);
}

void check_lowered_conv(Case& c, int64_t groups, const Shape& shape, int64_t stride) {
  const DType operands = graph::operand_type(half_precision_of(c.context));
  const bool is_float16 = operands == DType::kFloat16;
  const int64_t pad = shape.back() / 2;
  const ConvOptions options{{stride, stride}, {{pad, pad}, {pad, pad}}, {1, 1}, groups};
  const Activation activation =
      c.pick({ActivationKind::kIdentity, ActivationKind::kRelu, ActivationKind::kHardSwish});
  const Shape image{1, groups * shape[1], c.size(1, 4), c.between(1, shape[1] > 20 ? 4 : 20)};
  const Tensor x = c.sometimes_scattered(c.tensor(f32(image)));
  const Tensor weights = c.tensor(f32(shape));
  const Tensor bias = c.tensor(f32({shape[0]}));
  // Powers of two scale the sums exactly as they would the weights.
  std::optional<Tensor> scales;
  reference::Array scaled_weights = rounded(weights, operands);
  if (c.chance(0.5)) {
    float* factors = scales.emplace(f32({shape[0]})).data<float>();
    std::generate_n(factors, shape[0], [&] { return c.pick({-2.0F, 0.5F, 4.0F}); });
    for (int64_t i = 0; i < weights.elements(); ++i)
      scaled_weights.values[i] *= factors[i / product(shape, 1)];
  }
  c.describe(x.info(), scales ? " scaled" : "", " weights ", shape, " stride ", stride, " ",
             activation.kind);
  const auto make = [&](const Context& on) {
    ConvOptions chosen = options;
    chosen.activation = activation;
    if (!is_float16) chosen.method = ConvMethod::kGemm;
    return ops::Convolution(on, {ops::borrowed_weights(weights), bias, scales}, chosen,
                            {.low_memory = true, .operands = operands});
  };
  const TensorInfo info = make(c.context).check(x.info());
  const Tensor addend = c.tensor(info);
  const Tensor y = c.run(info, [&](const Context& on, const MutableView& to) {
    make(on).prepare(x, &addend, to)->run(x, &addend, to);
  });

  const DType sums = is_float16 ? operands : DType::kFloat32;
  reference::Expected wanted =
      reference::add(reference::conv(rounded(x, operands), scaled_weights, rounded(bias, sums),
                                     {options.stride,
                                      options.padding,
                                      options.dilation,
                                      groups,
                                      {},
                                      Layout::kNCHW,
                                      ConvMethod::kGemm},
                                     y.shape()),
                     rounded(addend, sums));
  wanted = reference::activate(wanted, activation);
  // Float16 sums have 13 bits fewer than float32's.
  for (double& tolerance : wanted.tolerance.values) tolerance *= is_float16 ? 0x1p13 : 1;
  EXPECT_TRUE(matches(y, wanted));
}

TEST(HalfPrecision, ConvolutionMatchesReference) {
  const auto rows = named("i16", named("f32", rows_of<kernels::GemmFamily>(), false), false);
  for_each_half_case(20, rows, [](Case& c) {
    const Precision precision = half_precision_of(c.context);
    if (precision == Precision::kFloat32 && c.seed > 0) return;
    const int64_t step = precision == Precision::kFloat16 ? 2 : 1;
    const int64_t groups = c.pick({1, 1, 2});
    const int64_t kernel = c.pick({1, 3});
    const int64_t inputs = c.seed % 4 == 1 ? c.between(130, 600) / kernel : c.between(2, 20);
    const int64_t outputs = c.between(2, 70);
    const Shape shape{groups * round_up(outputs, step), round_up(inputs, step), kernel, kernel};
    check_lowered_conv(c, groups, shape, c.between(1, 2));
  });
}

TEST(HalfPrecision, DepthwiseConvolutionMatchesReference) {
  for_each_case(16, named("f16", rows_of<kernels::DepthwiseFamily>()), [](Case& c) {
    if (half_precision_of(c.context) != Precision::kFloat16 && c.seed > 0) return;
    const int row = c.seed % 8;
    const int64_t channels = 2 * (row == 7 ? c.between(1, 3) : c.between(4, 13));
    const int64_t kernel = row < 6 ? 3 + row / 2 * 2 : 4;
    check_lowered_conv(c, channels, {channels, 1, kernel, kernel}, 1 + row % 2);
  });
}

TEST(HalfPrecision, WinogradMultipliesInBFloat16) {
  for_each_half_case(8, {}, [](Case& c) {
    if (half_precision_of(c.context) != Precision::kBFloat16) return;
    // Small whole numbers lose no bits, even when they are transformed.
    const bool is_exact = c.seed % 2 == 0;
    const auto draw = [&](const Shape& shape) {
      return is_exact ? reference::Array(c.tensor({DType::kInt8, shape}, -7, 7))
                            .to_tensor(DType::kFloat32)
                      : c.tensor(f32(shape));
    };
    const int64_t inputs = c.between(1, 40);
    const Tensor x = draw({1, inputs, c.between(3, 7), c.between(3, 7)});
    const Tensor weights = draw({c.between(10, 90), inputs, 3, 3});
    const Tensor exact =
        conv(c.context, x, weights, {}, {.padding = 1, .method = ConvMethod::kGemm});
    const Tensor y = c.run(exact.info(), [&](const Context& on, const MutableView& to) {
      ops::Convolution(on, {ops::borrowed_weights(weights)},
                       {.padding = 1, .method = ConvMethod::kWinograd2},
                       {.operands = DType::kBFloat16})
          .prepare(x, nullptr, to)
          ->run(x, nullptr, to);
    });
    const double error = relative_error(y, exact);
    EXPECT_EQ(error == 0, is_exact);
    // The error of such a layer that docs/precision.md states.
    EXPECT_LT(error, 6e-3);
  });
}

TEST(HalfPrecision, AttentionMultipliesInBFloat16) {
  for_each_half_case(8, {}, [](Case& c) {
    const bool lowered = has_instructions(c.context, Precision::kBFloat16);
    if (!lowered && c.seed > 0) return;
    const int64_t queries = c.between(8, 30), keys = c.between(2, 90), depth = c.between(1, 40);
    const Tensor q = c.tensor(f32({2, queries, depth})), k = c.tensor(f32({2, depth, keys}));
    const Tensor v = c.tensor(f32({2, keys, c.between(1, 70)}));
    GraphBuilder graph;
    std::string scores =
        graph.add("MatMul", {graph.input("q", q.info()), graph.input("k", k.info())});
    scores = graph.add("Mul", {scores, graph.constant(Tensor::of<float>({}, {0.3F}))});
    if (c.chance(0.5)) scores = graph.add("Add", {scores, graph.constant(c.tensor(f32({keys})))});
    graph.output("y",
                 graph.add("MatMul", {graph.add("Softmax", {scores}), graph.input("v", v.info())}));

    const auto run = [&](const Model& loaded) {
      return loaded.run({{"q", q}, {"k", k}, {"v", v}}).at("y");
    };
    const Model model(c.context, graph, {.precision = Precision::kBFloat16});
    EXPECT_EQ(model.profile({{"q", q}, {"k", k}, {"v", v}})[0].kernel.starts_with("gemm.bf16"),
              lowered);
    const Tensor y = run(model);
    const double error = relative_error(y, run(Model(c.context, graph)));
    EXPECT_EQ(error > 0, lowered);
    EXPECT_LT(error, 4e-3);
    EXPECT_TRUE(same_bits(y, run(Model(c.threaded, graph, {Precision::kBFloat16}))));
  });
}

TEST(HalfPrecision, MaxPoolingIsExact) {
  for_each_case(6, [](Case& c) {
    const Tensor x = c.tensor({DType::kFloat16, {1, 5, 6, c.between(8, 21)}});
    x.data<Float16>()[c.between(0, x.elements() - 1)] = static_cast<Float16>(NAN);
    const PoolOptions options{.kernel = {2, 3},
                              .stride = {2, 1},
                              .padding = {{0, 1}, {0, 1}},
                              .dilation = {1, 1},
                              .layout = Layout::kNHWC};
    const auto make = [&](const Context& on) { return Pool(on, PoolKind::kMax, options); };
    EXPECT_TRUE(
        matches(c.run_operator(make, x), reference::pool(PoolKind::kMax, x, options).values));
    EXPECT_EQ(make(c.context).explain(x.info()).starts_with("pool.max_f16.neon_fp16"),
              has_instructions(c.context, Precision::kFloat16));
  });
}

TEST(HalfPrecision, TensorsBetweenConvolutionsAndPoolsStayInFloat16) {
  for_each_case(1, [](Case& c) {
    GraphBuilder graph;
    const auto conv = [&](const std::string& x, const Shape& shape, int64_t groups) {
      const std::string weights = graph.constant(c.tensor(f32(shape), -0.5, 0.5));
      const int64_t pad = shape.back() / 2;
      return graph.add("Conv", {x, weights}, {{"group", groups}, {"pads", {pad, pad, pad, pad}}});
    };
    const Tensor x = c.tensor(f32({1, 3, 8, 8}));
    std::string value = conv(graph.input("x", x.info()), {16, 3, 1, 1}, 1);
    const std::string pooled = graph.add("MaxPool", {value}, {{"kernel_shape", {2, 2}}});
    value = graph.add("Relu", {conv(pooled, {16, 1, 3, 3}, 16)});
    graph.output("y", graph.add("Add", {conv(value, {16, 16, 1, 1}, 1), pooled}));

    const Model model(c.context, graph, {.precision = Precision::kFloat16});
    const bool lowered = model.precision() == Precision::kFloat16;
    const std::vector<LayerProfile> layers = model.profile({{"x", x}});
    ASSERT_EQ(layers.size(), 4);
    for (int i = 0; i < 4; ++i) {
      EXPECT_EQ(layers[i].output.dtype, lowered && i < 3 ? DType::kFloat16 : DType::kFloat32);
      // SME multiplies float32 faster than NEON does float16.
      const bool takes_sme = c.context.isa() == "sme" && i == 3;
      EXPECT_EQ(layers[i].kernel.ends_with("neon_fp16"), lowered && i > 0 && !takes_sme)
          << layers[i].kernel;
    }
    const Tensor exact = Model(c.context, graph).run({{"x", x}}).at("y");
    EXPECT_LT(relative_error(model.run({{"x", x}}).at("y"), exact), 4e-3);
    const Model unstored(c.context, graph, {Precision::kFloat16, false, {"store_float16"}});
    EXPECT_LT(relative_error(unstored.run({{"x", x}}).at("y"), exact), 4e-3);
    EXPECT_EQ(model.run({{"x", x}}, {pooled}).at(pooled).dtype(), DType::kFloat32);
  });
}

TEST(HalfPrecision, AModelUsesItOnlyWhereAskedAndAble) {
  for_each_half_case(3, {}, [](Case& c) {
    GraphBuilder graph;
    const Tensor x = c.tensor(f32({5, 300}));
    const std::string weights = graph.constant(c.tensor(f32({300, 40})));
    graph.output("y", graph.add("MatMul", {graph.input("x", x.info()), weights}));
    const auto asked = static_cast<Precision>(c.seed);
    const Model model(c.context, graph, {.precision = asked});
    const bool lowered = has_instructions(c.context, asked);
    EXPECT_EQ(model.precision(), lowered ? asked : Precision::kFloat32);
    EXPECT_EQ(model.profile({{"x", x}})[0].kernel.starts_with("gemm.f32"), !lowered);

    const double error = relative_error(model.run({{"x", x}}).at("y"),
                                        Model(c.context, graph).run({{"x", x}}).at("y"));
    EXPECT_EQ(error > 0, lowered);
    // The error of one layer that docs/precision.md states.
    EXPECT_LT(error, 4e-3);
  });
}

}  // namespace
}  // namespace swath::test
