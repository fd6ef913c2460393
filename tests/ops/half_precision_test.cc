// Products with 16-bit operands, on the CPUs that have them, and float32 on the rest.
#include <cmath>

#include "graph/precision.h"
#include "ops/conv/convolution.h"
#include "reference/products.h"
#include "support/tables.h"

namespace swath::test {
namespace {

Precision half_precision_of(const Context& context) {
  return context.isa() == "avx512_bf16" ? Precision::kBFloat16
         : context.isa() == "neon_fp16" ? Precision::kFloat16
                                        : Precision::kFloat32;
}

TEST(HalfPrecision, ConvolutionMatchesReference) {
  for_each_case(24, rows_of<kernels::HalfGemmFamily>(), [](Case& c) {
    const DType operands = graph::operand_type(half_precision_of(c.context));
    if (operands == DType::kFloat32 && c.seed > 0) return;
    const int64_t groups = c.pick({1, 1, 2});
    const int64_t kernel = c.pick({1, 3});
    const int64_t inputs = c.seed % 4 == 0 ? c.between(130, 600) / kernel : c.between(1, 20);
    const Dims drawn{c.between(1, 70), c.size(1, 6), c.size(1, 7), c.between(1, 2)};
    const int64_t pad = kernel / 2;
    const ConvOptions options{{drawn[3], drawn[3]},
                              {{pad, pad}, {pad, pad}},
                              {1, 1},
                              groups,
                              c.pick({ActivationKind::kIdentity, ActivationKind::kRelu}),
                              Layout::kNCHW,
                              ConvMethod::kGemm};
    const Tensor x = c.sometimes_scattered(c.tensor(f32({1, groups * inputs, drawn[1], drawn[2]})));
    const Tensor weights = c.tensor(f32({groups * drawn[0], inputs, kernel, kernel}));
    const Tensor bias = c.tensor(f32({groups * drawn[0]}));
    c.describe(x.info(), " weights ", weights.shape(), " stride ", drawn[3]);
    const auto make = [&](const Context& on) {
      return ops::Convolution(on, weights, bias, options, {.operands = operands});
    };
    const Tensor y = c.run(make(c.context).check(x.info()),
                           [&](const Context& on, const MutableView& to) { make(on).run(x, to); });

    const auto rounded = [&](const Tensor& values) {
      return reference::Array(reference::Array(values).to_tensor(operands));
    };
    reference::Expected wanted =
        reference::conv(rounded(x), rounded(weights), reference::Array(bias), options, y.shape());
    if (operands == DType::kFloat16) {
      // Its sums have 13 bits fewer than float32's.
      for (double& tolerance : wanted.tolerance.values) tolerance *= 0x1p13;
    }
    EXPECT_TRUE(matches(y, wanted));
  });
}

TEST(HalfPrecision, AModelUsesItOnlyWhereAskedAndAble) {
  for_each_case(3, [](Case& c) {
    GraphBuilder graph;
    const Tensor x = c.tensor(f32({5, 300}));
    const std::string weights = graph.constant(c.tensor(f32({300, 40})));
    graph.output("y", graph.add("MatMul", {graph.input("x", x.info()), weights}));
    const auto asked = static_cast<Precision>(c.seed);
    const Model model(c.context, graph, {.precision = asked});
    const bool lowered = asked != Precision::kFloat32 && asked == half_precision_of(c.context);
    EXPECT_EQ(model.precision(), lowered ? asked : Precision::kFloat32);
    EXPECT_EQ(model.profile({{"x", x}})[0].kernel.starts_with("half_gemm"), lowered);

    const reference::Array y(model.run({{"x", x}}).at("y"));
    const reference::Array exact(Model(c.context, graph).run({{"x", x}}).at("y"));
    double error = 0;
    double norm = 0;
    for (int64_t i = 0; i < y.size(); ++i) {
      error += std::pow(y.values[i] - exact.values[i], 2);
      norm += std::pow(exact.values[i], 2);
    }
    EXPECT_EQ(error > 0, lowered);
    // The error of one layer that docs/performance.md states.
    EXPECT_LT(std::sqrt(error / norm), 4e-3);
  });
}

}  // namespace
}  // namespace swath::test
