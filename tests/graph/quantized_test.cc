#include "support/quantized.h"

#include "swath/model.h"

namespace swath::test {
namespace {

// Builds graphs as a quantizer would, with a random quantization for each tensor.
class QdqBuilder : public GraphBuilder {
 public:
  explicit QdqBuilder(Random& random) : random_(random) {}

  std::string dequantized(const std::string& levels, DType dtype, double scale) {
    const auto [step, zero_point] = parameters(dtype, scale);
    return add("DequantizeLinear", {levels, step, zero_point});
  }

  std::string rounded(const std::string& reals, double scale) {
    const auto [step, zero_point] = parameters(any_byte_type(random_), scale);
    return add("DequantizeLinear",
               {add("QuantizeLinear", {reals, step, zero_point}), step, zero_point});
  }

  std::string conv(const std::string& x, int64_t channels, int64_t groups) {
    const Tensor levels =
        random_.tensor({DType::kInt8, {channels, channels / groups, 3, 3}}, -127, 127);
    const std::string weights = add(
        "DequantizeLinear",
        {constant(levels), constant(random_.tensor(f32({channels}), 0.001, 0.002))}, {{"axis", 0}});
    const std::string bias = random_.chance(0.3) ? constant(random_.tensor(f32({channels}))) : "";
    return rounded(add("Conv", {x, weights, bias}, {{"pads", {1, 1, 1, 1}}, {"group", groups}}),
                   0.03);
  }

 private:
  std::pair<std::string, std::string> parameters(DType dtype, double scale) {
    const Quantization chosen = any_quantization(random_, dtype, scale);
    return {constant(Tensor::of({}, {chosen.scale})),
            constant(reference::Array({}, chosen.zero_point).to_tensor(dtype))};
  }

  Random& random_;
};

int64_t count_steps(const Model& model, Model::Inputs inputs, std::string_view op) {
  return std::ranges::count_if(model.profile(inputs),
                               [&](const LayerProfile& layer) { return layer.op.starts_with(op); });
}

TEST(QuantizedModel, AddsResidualsInTheEpilogueWithoutChangingAByte) {
  AcrossTiers tiers;
  for_each_case(24, [&](Case& c) {
    const int64_t channels = c.seed % 2 == 0 ? 16 * c.size(1, 5) : c.size(2, 70);
    const DType dtype = any_byte_type(c);
    const Tensor x = any_levels(c, dtype, {c.between(1, 2), channels, c.size(1, 9), c.size(2, 9)});
    QdqBuilder graph(c);
    const std::string input = graph.dequantized(graph.input("x", x.info()), dtype, 0.02);
    const std::string inner = graph.conv(input, channels, 1);
    const std::string branch = graph.conv(inner, channels, c.seed % 3 == 0 ? channels : 1);
    // The residual is the caller's memory, or may be overwritten, or is broadcast.
    const std::string row = graph.rounded(graph.constant(c.tensor(f32({x.shape()[3]}))), 0.01);
    std::string sum = graph.add("Add", {c.pick({input, inner, inner, row}), branch});
    if (c.chance(0.5)) sum = graph.add("Relu", {sum});
    graph.output("y", graph.rounded(sum, 0.04));

    const Model fused(c.threaded, graph);
    const Model apart(c.context, graph, {.disabled_passes = {"fuse_quantized_residual"}});
    const Tensor y = fused.run({{"x", x}}).at("y");
    EXPECT_TRUE(same_bits(y, apart.run({{"x", x}}).at("y")));
    EXPECT_TRUE(tiers.agree(c, y));
    EXPECT_EQ(count_steps(apart, {{"x", x}}, "QLinearConv"), 2);
    EXPECT_EQ(count_steps(apart, {{"x", x}}, "com.microsoft.QLinearAdd"), 1);
    EXPECT_EQ(count_steps(fused, {{"x", x}}, "QLinearConv+QLinearAdd"), 1);
  });
}

TEST(QuantizedModel, AddsToAMatrixProductInItsEpilogueWithoutChangingAByte) {
  AcrossTiers tiers;
  for_each_case(30, [&](Case& c) {
    const int64_t rows = c.size(1, 20), depth = c.size(1, 40);
    const int64_t columns = c.chance(0.5) ? 8 * c.size(1, 12) : c.size(1, 90);
    const Tensor x = any_levels(c, any_byte_type(c), {2, rows, depth});
    QdqBuilder graph(c);
    const auto any_constant = [&](const Shape& shape) {
      return graph.rounded(graph.constant(c.tensor(f32(shape))), 0.01);
    };
    const std::string input = graph.dequantized(graph.input("x", x.info()), x.dtype(), 0.02);
    const std::string right = any_constant(c.pick<Shape>({{depth, columns}, {2, depth, columns}}));
    const std::string product = graph.rounded(graph.add("MatMul", {input, right}), 0.05);
    const std::string other =
        any_constant(c.pick<Shape>({{columns}, {2, rows, columns}, {rows, 1}, {3, 1, 1, columns}}));
    graph.output("y", graph.rounded(graph.add("Add", {other, product}), 0.05));

    // With one column, the sum could become a table instead.
    const Model fused(c.threaded, graph, {.disabled_passes = {"tabulate_quantized"}});
    const Model apart(c.context, graph, {.disabled_passes = {"fuse_quantized_residual"}});
    const Tensor y = fused.run({{"x", x}}).at("y");
    EXPECT_TRUE(same_bits(y, apart.run({{"x", x}}).at("y")));
    EXPECT_TRUE(tiers.agree(c, y));
    EXPECT_EQ(count_steps(fused, {{"x", x}}, "QLinearMatMul+QLinearAdd"), 1);
  });
}

TEST(QuantizedModel, AllocatesNothingWhenWarm) {
  Random random(1);
  const Tensor x = random.tensor(f32({1, 8, 5, 5})), y(x.info());
  QdqBuilder graph(random);
  const std::string input = graph.rounded(graph.input("x", x.info()), 0.01);
  const std::string scores =
      graph.rounded(graph.add("MatMul", {graph.conv(input, 8, 1), input}), 0.1);
  graph.output("y", graph.rounded(graph.add("Softmax", {scores}), 0.004));
  const Model model(default_context(), graph);
  expect_only_runs([&] { model.run({{"x", x}}, {{"y", y}}); });
  EXPECT_EQ(count_steps(model, {{"x", x}}, "QLinearMatMul"), 1);
}

}  // namespace
}  // namespace swath::test
