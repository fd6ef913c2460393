// Running a model from C++. tests/python has the loader's tests, where ONNX files are easy to make.
#include "swath/model.h"

#include <future>
#include <thread>

#include "support/cases.h"
#include "support/float_probes.h"
#include "support/guarded.h"

namespace swath::test {
namespace {

// A little of everything that an image network has, for inputs of [batch, 3, height, width].
GraphBuilder small_network() {
  Random random(0);
  GraphBuilder graph;
  const auto weights = [&](const Shape& shape) {
    return graph.constant(random.tensor(f32(shape)));
  };
  const auto shape = [&](std::initializer_list<int64_t> values) {
    return graph.constant(Tensor::of<int64_t>({std::ssize(values)}, values));
  };
  const GraphBuilder::Attributes same{{"pads", {1, 1, 1, 1}}};
  std::string x = graph.input("x", f32({-1, 3, -1, -1}));
  x = graph.add("Relu", {graph.add("Conv", {x, weights({16, 3, 3, 3}), weights({16})}, same)});
  x = graph.add("MaxPool", {x}, {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}});
  graph.add("Split", {x}, {{"axis", 1}, {"num_outputs", 2}}, {"left", "right"});
  x = graph.add("Conv", {"left", weights({8, 1, 3, 3})}, {{"group", 8}, {"pads", {1, 1, 1, 1}}});
  x = graph.add("Concat", {graph.add("Add", {x, "left"}), "right"}, {{"axis", 1}});
  x = graph.add("Pad", {x, shape({0, 0, 1, 0, 0, 0, 0, 1})}, {{"mode", "edge"}});
  x = graph.add("Transpose", {graph.add("Reshape", {x, shape({0, 16, -1})})},
                {{"perm", {0, 2, 1}}});
  x = graph.add("LayerNormalization", {graph.add("MatMul", {x, weights({16, 12})}), weights({12})});
  x = graph.add("ReduceMean", {x, shape({1})}, {{"keepdims", 0}});
  x = graph.add("Gather", {x, shape({11, 0, 3, 4, 5})}, {{"axis", 1}});
  graph.output("y", graph.add("Softmax", {x}));
  return graph;
}

Tensor image(int64_t side) { return Random(side).tensor(f32({2, 3, side, side + 1})); }

TEST(Model, WarmRunsAllocateNothingEvenAsShapesAlternate) {
  const Model model(Context({.threads = 1}), small_network());
  const Tensor images[] = {image(8), image(21), Random(0).scattered(image(12))};
  const Tensor y(f32({2, 5}));
  const auto run_all = [&] {
    for (const Tensor& x : images) model.run({{"x", x}}, {{"y", y}});
  };
  EXPECT_GT(count_allocations(run_all), 0);
  EXPECT_EQ(count_allocations(run_all), 0);
  expect_only_runs(run_all);
}

// Runs each loop on its caller. The first loop after `interrupt` is set calls that beforehand.
struct InterruptibleScheduler final : Scheduler {
  int threads() const override { return 2; }
  void run(int count, Task task, void* argument) override {
    if (interrupt) std::exchange(interrupt, nullptr)();
    for (int i = 0; i < count; ++i) task(argument, i);
  }

  std::function<void()> interrupt;
};

TEST(Model, AWarmRunDoesNotWaitWhileAnotherPlansAndPacks) {
  GraphBuilder graph;
  const std::string weights = graph.constant(Random(0).tensor(f32({160, 32, 3, 3})));
  graph.output("y", graph.add("Conv", {graph.input("x", f32({1, 32, -1, -1})), weights}));
  const auto scheduler = std::make_shared<InterruptibleScheduler>();
  const Model model(Context({.scheduler = scheduler}), graph);
  // The larger one takes Winograd's method, and so other weights.
  const Tensor small = Random(1).tensor(f32({1, 32, 3, 3}));
  const Tensor large = Random(2).tensor(f32({1, 32, 18, 18}));
  const Tensor wanted = model.run({{"x", small}}).at("y");

  int checks = 0;
  std::future<Model::Outputs> meanwhile;
  scheduler->interrupt = [&] {
    EXPECT_EQ(checks, 1) << "no step may have begun";
    meanwhile = std::async(std::launch::async, [&] { return model.run({{"x", small}}); });
    EXPECT_EQ(meanwhile.wait_for(std::chrono::minutes(1)), std::future_status::ready);
  };
  model.run({{"x", large}}, {.cancelled = [&] { return ++checks < 0; }});
  EXPECT_TRUE(same_bits(meanwhile.get().at("y"), wanted));
}

TEST(Model, WritesIntoTheCallersMemory) {
  const Model model(default_context(), small_network());
  const Tensor x = image(8);
  const Tensor y = guarded_tensor(f32({2, 5}), {-1, 3});
  model.run({{"x", x}}, {{"y", y}});
  EXPECT_TRUE(same_bits(y, model.run({{"x", x}}).at("y")));
  EXPECT_TRUE(gaps_are_untouched(y));

  const Tensor wrong(f32({2, 6}));
  EXPECT_TRUE(throws([&] { model.run({{"x", x}}, {{"y", wrong}}); }, "float32[2, 5]"));
  EXPECT_TRUE(throws([&] { model.run({{"x", x}}, {{"y", reshaped(x, {2, 5})}}); }, "overlap"));
  EXPECT_TRUE(throws([&] { model.run({{"x", x}, {"x", x}}); }, "given twice"));
}

TEST(Model, EightThreadsGetTheSameBits) {
  // More shapes than the model keeps plans for, so plans are dropped while others use them.
  constexpr int kShapes = 20;
  const Model alone(Context({.threads = 1}), small_network());
  std::vector<Tensor> images, expected;
  for (int i = 0; i < kShapes; ++i) {
    images.push_back(image(4 + i));
    expected.push_back(alone.run({{"x", images[i]}}).at("y"));
  }
  const Model shared(Context({.threads = 3}), small_network());
  std::vector<std::jthread> threads;
  for (int first = 0; first < 8; ++first) {
    threads.emplace_back([&, first] {
      for (int turn = 0; turn < kShapes; ++turn) {
        const int i = (3 * first + turn) % kShapes;
        EXPECT_TRUE(same_bits(shared.run({{"x", images[i]}}).at("y"), expected[i]));
      }
    });
  }
}

TEST(Model, CanBeCancelledAtEveryStepAndRunsOn) {
  const Model model(default_context(), small_network());
  const Tensor x = image(8);
  int asked = 0;
  const Tensor expected =
      model.run({{"x", x}}, std::vector<std::string>(), {[&] { return ++asked < 0; }}).at("y");
  EXPECT_GE(asked, std::ssize(model.profile({{"x", x}})));
  for (int last = 1; last <= asked; ++last) {
    int count = 0;
    const RunOptions options{[&] { return ++count == last; }};
    EXPECT_TRUE(throws(
        [&] {
          model.run({{"x", x}}, std::vector<std::string>(), options);
        },
        "cancelled"));
    EXPECT_EQ(count, last);
    EXPECT_TRUE(same_bits(model.run({{"x", x}}).at("y"), expected));
  }
}

TEST(Model, KeepsTheCallersFloatingPointMode) {
  GraphBuilder graph;
  const Tensor tiny = Random(0).tensor(f32({40, 40}), 1e-40, 2e-40);
  const std::string x = graph.input("x", tiny.info());
  graph.output("product", graph.add("MatMul", {x, graph.constant(tiny)}));
  graph.output("negative", graph.add("Neg", {graph.add("Add", {x, x})}));
  const Model::Outputs outputs = Model(Context({.threads = 2}), graph).run({{"x", tiny}});
  EXPECT_EQ(outputs.at("product").data<float>()[0], 0);
  const float doubled = kVectorsFlushDenormals ? 0 : 2 * tiny.data<float>()[0];
  EXPECT_EQ(outputs.at("negative").data<float>()[0], -doubled);
  const volatile float denormal = 1e-40F;
  EXPECT_GT(denormal * 2, denormal);
}

}  // namespace
}  // namespace swath::test
