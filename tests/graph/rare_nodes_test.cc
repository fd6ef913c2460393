// Nodes without a public operator. The Python tests compare more of their cases with ONNX Runtime.
#include <cmath>

#include "base/views.h"
#include "support/cases.h"
#include "support/expect.h"
#include "swath/model.h"

namespace swath::test {
namespace {

// Runs one node on `inputs`, which are fed, and sees that a warm run allocates nothing.
Tensor run_node(const Context& context, const std::string& op, const std::vector<Tensor>& inputs,
                const GraphBuilder::Attributes& attributes = {}) {
  GraphBuilder graph;
  std::vector<std::string> names;
  for (const Tensor& x : inputs)
    names.push_back(graph.input(std::to_string(names.size()), x.info()));
  graph.output("y", graph.add(op, names, attributes));
  std::vector<Named<TensorView>> feeds;
  for (size_t i = 0; i < inputs.size(); ++i) feeds.push_back({names[i], inputs[i]});
  const Model model(context, graph);
  Tensor first = model.run(feeds).at("y");
  const Tensor later(first.info());
  const auto run = [&] { model.run(feeds, {{"y", later}}); };
  context.warm(run);
  if (op != "Conv") {
    EXPECT_EQ(count_allocations(run), 0) << op;
  }
  return first;
}

Tensor uniform(const Shape& shape, float value) {
  return broadcast_to(Tensor::of<float>({}, {value}), shape);
}

// Small integers keep both sums exact.
Tensor whole_numbers(Random& random, const Shape& shape) {
  const Tensor levels = random.tensor({DType::kInt8, shape}, -4, 4), floats(f32(shape));
  std::copy_n(levels.data<int8_t>(), levels.elements(), floats.data<float>());
  return floats;
}

TEST(DeformConv, MovingEveryTapByOnePixelMovesThePadding) {
  for_each_case(12, [](Case& c) {
    const int axes = 1 + c.seed % 3;
    const int64_t groups = c.between(1, 3), parts = c.between(1, 2);
    Shape image{2, groups * parts}, filter{2 * groups, parts}, offsets{2, parts * axes};
    std::vector<int64_t> before(2 * axes), after(2 * axes);
    for (int axis = 0; axis < axes; ++axis) {
      image.push_back(c.between(2, 5));
      filter.push_back(2);
      offsets.push_back(image.back());
      offsets[1] *= 2;
      before[axis] = after[axes + axis] = 1;
    }
    const Tensor x = whole_numbers(c, image), weights = whole_numbers(c, filter);
    const Context context({.threads = 1 + c.seed % 2});
    const Tensor moved = run_node(context, "DeformConv", {x, weights, uniform(offsets, 1)},
                                  {{"group", groups}, {"offset_group", parts}, {"pads", before}});
    const Tensor plain =
        run_node(context, "Conv", {x, weights}, {{"group", groups}, {"pads", after}});
    EXPECT_TRUE(holds(moved, {plain.data<float>(), plain.data<float>() + plain.elements()}));
  });
}

TEST(DeformConv, AnOffsetThatIsHugeOrNoNumberReadsZeros) {
  const Tensor offsets = Tensor::of<float>({1, 1, 5}, {NAN, -INFINITY, 3e38F, -3.75F, 0.5F});
  EXPECT_TRUE(holds(run_node(Context({.threads = 1}), "DeformConv",
                             {uniform({1, 1, 5}, 8), uniform({1, 1, 1}, 1), offsets}),
                    {0, 0, 0, 2, 4}));
}

TEST(Det, PivotsAndTakesSingularAndEmptyMatrices) {
  const Context context({.threads = 1});
  const Tensor x = Tensor::of<float>({3, 2, 2}, {0, 2, 3, 1, 1, 2, 2, 4, 0, 1, 0, 5});
  EXPECT_TRUE(holds(run_node(context, "Det", {x}), {-6, 0, 0}));
  EXPECT_TRUE(holds(run_node(context, "Det", {Tensor(f32({0, 0}))}), {1}));
}

TEST(RandomNodes, GiveTheSameBitsOnAnyNumberOfThreads) {
  for (const char* op : {"Bernoulli", "Multinomial", "RandomNormalLike", "RandomUniformLike"}) {
    const auto draw = [&](int threads) {
      return run_node(Context({.threads = threads}), op, {uniform({71, 65}, 0.5F)});
    };
    EXPECT_TRUE(same_bits(draw(1), draw(3))) << op;
  }
}

TEST(Model, RunAnyGivesSequencesAndEmptyOptionals) {
  GraphBuilder graph;
  graph.output("rows", graph.add("SplitToSequence", {graph.input("x", f32({2, 1}))}));
  graph.output("none", graph.add("Optional", {}));
  const Model model(Context({.threads = 1}), graph);
  const Tensor x = Tensor::of<float>({2, 1}, {3, 4});
  const Model::AnyValues outputs = model.run_any({{"x", x}});
  EXPECT_TRUE(holds(std::get<std::vector<Tensor>>(outputs.at("rows")).at(1), {4}));
  EXPECT_TRUE(std::holds_alternative<std::monostate>(outputs.at("none")));
  EXPECT_TRUE(throws([&] { model.run({{"x", x}}); }, "only tensors are returned"));
  EXPECT_TRUE(throws([&] { model.run_any({{"x", std::vector{x}}}); }, "'x' is a sequence"));
}

}  // namespace
}  // namespace swath::test
