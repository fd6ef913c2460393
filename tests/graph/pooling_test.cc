#include "reference/pooling.h"

#include "base/views.h"
#include "support/cases.h"
#include "swath/model.h"

namespace swath::test {
namespace {

using Attributes = GraphBuilder::Attributes;

// Runs one node whose first input is fed and whose others are constants.
Model::Outputs run_node(const std::string& op, const std::vector<Tensor>& inputs,
                        const Attributes& attributes,
                        const std::vector<std::string>& outputs = {"y"}, int opset = 21) {
  GraphBuilder graph(opset);
  std::vector<std::string> names{graph.input("x", inputs[0].info())};
  for (const Tensor& input : std::span(inputs).subspan(1)) names.push_back(graph.constant(input));
  std::vector<std::string> results;
  for (const std::string& name : outputs) results.push_back("node_" + name);
  graph.add(op, names, attributes, results);
  for (const std::string& name : outputs) graph.output(name, "node_" + name);
  return Model(default_context(), graph).run({{"x", inputs[0]}});
}

Tensor y_of(const std::string& op, const std::vector<Tensor>& inputs, const Attributes& attributes,
            int opset = 21) {
  return run_node(op, inputs, attributes, {"y"}, opset).at("y");
}

TEST(PoolingNodes, ReadTheirWindows) {
  const Tensor x = Tensor::of<float>({1, 1, 4}, {2, 4, 6, 8});
  const std::vector<int64_t> two{2};
  EXPECT_TRUE(holds(y_of("MaxPool", {x}, {{"kernel_shape", two}}), {4, 6, 8}));
  EXPECT_TRUE(holds(y_of("MaxPool", {x}, {{"kernel_shape", two}, {"dilations", two}}), {6, 8}));
  EXPECT_TRUE(holds(y_of("MaxPool", {x}, {{"kernel_shape", two}, {"pads", {0, 1}}}), {4, 6, 8, 8}));
  EXPECT_TRUE(holds(y_of("AveragePool", {x}, {{"kernel_shape", two}, {"auto_pad", "SAME_LOWER"}}),
                    {2, 3, 5, 7}));
  EXPECT_TRUE(holds(y_of("AveragePool", {x},
                         {{"kernel_shape", std::vector<int64_t>{3}},
                          {"strides", two},
                          {"pads", {1, 1}},
                          {"ceil_mode", 1},
                          {"count_include_pad", 1}}),
                    {2, 6, 4}));
  EXPECT_TRUE(throws([&] { y_of("MaxPool", {x}, {}); }, "kernel_shape is missing"));
}

TEST(PoolingNodes, GlobalPoolsAndPowers) {
  const Tensor x = Tensor::of<float>({1, 1, 1, 2}, {3, -4});
  EXPECT_TRUE(holds(y_of("GlobalMaxPool", {x}, {}), {3}));
  EXPECT_TRUE(holds(y_of("GlobalAveragePool", {x}, {}), {-0.5}));
  EXPECT_TRUE(holds(y_of("GlobalLpPool", {x}, {}), {5}));
  EXPECT_TRUE(holds(y_of("GlobalLpPool", {x}, {{"p", 1.0}}, 1), {7}));
  EXPECT_TRUE(holds(y_of("LpPool", {x}, {{"kernel_shape", {1, 2}}, {"p", 1}}), {7}));
}

TEST(PoolingNodes, IndicesFollowTheStorageOrder) {
  const Tensor x = Tensor::of<float>({1, 2, 2, 3}, {0, 9, 0, 0, 0, 0, 0, 0, 0, 0, 8, 0});
  for (const int order : {0, 1}) {
    const Attributes attributes{{"kernel_shape", {2, 3}}, {"storage_order", order}};
    const Model::Outputs outputs = run_node("MaxPool", {x}, attributes, {"y", "at"});
    EXPECT_TRUE(holds(outputs.at("y"), {9, 8}));
    EXPECT_TRUE(holds(outputs.at("at"), {1.0 + order, 10.0 - order}));
  }
}

TEST(PoolingNodes, UnpoolCountsInTheGivenShape) {
  const Tensor x = Tensor::of<float>({1, 2, 1}, {7, 8});
  const Tensor indices = Tensor::of<int64_t>({1, 2, 1}, {1, 3});
  const Attributes attributes{{"kernel_shape", std::vector<int64_t>{2}}};
  const auto unpool = [&](std::initializer_list<int64_t> shape) {
    return y_of("MaxUnpool", {x, indices, Tensor::of({3}, shape)}, attributes);
  };
  EXPECT_TRUE(holds(y_of("MaxUnpool", {x, indices}, attributes), {0, 7, 0, 8}));
  EXPECT_TRUE(holds(unpool({1, 2, 3}), {0, 7, 0, 8, 0, 0}));
  EXPECT_TRUE(throws([&] { unpool({1, 1, 6}); }, "output_shape is [1, 1, 6]"));
}

// Each pool reads one channel slice of the joined tensor and writes the next.
TEST(PoolingNodes, ChainInsideAConcatenation) {
  const Tensor x = transposed(Random(1).tensor(f32({2, 6, 7, 20})), {0, 3, 1, 2});
  GraphBuilder graph;
  std::vector<std::string> parts{graph.add("Relu", {graph.input("x", x.info())})};
  for (int i = 0; i < 2; ++i) {
    parts.push_back(
        graph.add("MaxPool", {parts.back()}, {{"kernel_shape", {3, 3}}, {"pads", {1, 1, 1, 1}}}));
  }
  graph.output("y", graph.add("Relu", {graph.add("Concat", parts, {{"axis", 1}})}));
  const Tensor y = Model(default_context(), graph).run({{"x", x}}).at("y");
  const PoolOptions twice{.kernel = 5, .stride = 1, .padding = 2};
  EXPECT_TRUE(matches(sliced(y, 1, 40, 20),
                      reference::pool(PoolKind::kMax, sliced(y, 1, 0, 20), twice).values));
}

TEST(RangeNode, TakesItsBoundsFromTheRun) {
  const auto range = []<class T>(T start, T limit, T delta) {
    return y_of("Range",
                {Tensor::of({}, {start}), Tensor::of({}, {limit}), Tensor::of({}, {delta})}, {});
  };
  EXPECT_TRUE(holds(range(10, 4, -2), {10, 8, 6}));
  EXPECT_TRUE(holds(range(1.0F, 2.0F, 0.5F), {1, 1.5}));
  EXPECT_TRUE(holds(range(int64_t{0}, (int64_t{1} << 53) + 1, int64_t{1} << 53), {0, 0x1p53}));
  EXPECT_TRUE(throws([&] { range(0, 1, 0); }, "step is 0"));
}

}  // namespace
}  // namespace swath::test
