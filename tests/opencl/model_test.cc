#include <thread>

#include "opencl/driver_calls.h"
#include "opencl/on_device.h"

namespace swath::test {
namespace {

std::string add_conv(GraphBuilder& graph, Random& random, const std::string& x,
                     const Shape& weights, int groups = 1) {
  const int64_t pad = weights[2] / 2;
  return graph.add("Conv",
                   {x, graph.constant(random.tensor(f32(weights), -0.3, 0.3)),
                    graph.constant(random.tensor(f32({weights[0]})))},
                   {{"pads", {pad, pad, pad, pad}}, {"group", groups}});
}

// Four convolutions, a residual, a concatenation and a classifier.
GraphBuilder small_network() {
  Random random(1);
  GraphBuilder graph;
  const std::string a = graph.add(
      "Relu", {add_conv(graph, random, graph.input("x", f32({-1, 3, 6, 6})), {12, 3, 3, 3})});
  const std::string b =
      add_conv(graph, random, add_conv(graph, random, a, {12, 1, 3, 3}, 12), {12, 12, 1, 1});
  const std::string both =
      graph.add("Concat", {graph.add("Add", {a, b}), add_conv(graph, random, a, {10, 12, 1, 1})},
                {{"axis", 1}});
  const std::string pooled = graph.add("Flatten", {graph.add("GlobalAveragePool", {both})});
  graph.output("y", graph.add("MatMul", {pooled, graph.constant(random.tensor(f32({22, 9})))}));
  return graph;
}

// The CPU and the device take turns, and write alternate channels of one tensor.
GraphBuilder mixed_network() {
  Random random(2);
  GraphBuilder graph;
  const std::string x = graph.input("x", f32({-1, 3, 6, 6}));
  const std::string a =
      add_conv(graph, random, graph.add("LRN", {x}, {{"size", 3}}), {12, 3, 3, 3});
  const std::string on_cpu = graph.add("LRN", {a}, {{"size", 3}});
  const std::string both = graph.add("Concat",
                                     {add_conv(graph, random, x, {9, 3, 3, 3}), on_cpu,
                                      add_conv(graph, random, on_cpu, {10, 12, 1, 1})},
                                     {{"axis", 1}});
  graph.output("y", add_conv(graph, random, both, {9, 31, 1, 1}));
  graph.output("z", graph.add("Hardmax", {both}));
  return graph;
}

void expect_as_on_cpu(const GraphBuilder& graph, const Model& model, const Tensor& x) {
  const Model::Outputs actual = model.run({{"x", x}});
  Model::DeviceTensors kept;
  model.run_on_device({{"x", DeviceTensor::copy_of(model.device(), x)}}, kept);
  for (const auto& [name, expected] : Model(cpu(), graph).run({{"x", x}})) {
    EXPECT_TRUE(close_to(actual.at(name), expected, 1e-5)) << name;
    EXPECT_TRUE(same_bits(kept.at(name).read(), actual.at(name))) << name;
  }
}

TEST(OpenClModel, RunsAsOnTheCpuForAnyBatchAndStrides) {
  Random random(3);
  for (const Device& device : {real_device(), like_a_card()}) {
    for (const auto make : {small_network, mixed_network}) {
      const GraphBuilder graph = make();
      const Model model(cpu(), graph, {.device = device});
      for (const int64_t batch : {1, 2, 1, 0}) {
        expect_as_on_cpu(graph, model,
                         random.sometimes_scattered(random.tensor(f32({batch, 3, 6, 6}))));
      }
    }
  }
}

TEST(OpenClModel, TheProfileSaysWhereEachStepRunsAndWhy) {
  const Model model(cpu(), mixed_network(), {.device = real_device()});
  std::string steps;
  for (const LayerProfile& layer : model.profile({{"x", zeros(f32({1, 3, 6, 6}))}})) {
    const bool is_on_cpu = layer.op == "LRN" || layer.op == "Hardmax";
    EXPECT_EQ(layer.device, is_on_cpu ? "cpu" : real_device().name());
    EXPECT_EQ(layer.why_on_cpu, is_on_cpu ? "the device has no kernel for this operator" : "");
    steps += layer.op + " ";
  }
  EXPECT_NE(steps.find("LRN ToDevice Conv ToCpu LRN ToDevice"), std::string::npos) << steps;
}

TEST(OpenClModel, AWarmRunCreatesNothingAndWaitsOnce) {
  for (const Device& device : {real_device(), like_a_card()}) {
    const Model model(cpu(), small_network(), {.device = device});
    const Tensor x = Random(4).tensor(f32({1, 3, 6, 6})), y(f32({1, 9}));
    const auto run = [&] { model.run({{"x", x}}, {{"y", y}}); };
    run();
    const Model::DeviceTensors inputs{{"x", DeviceTensor::copy_of(device, x)}};
    Model::DeviceTensors outputs;
    model.run_on_device(inputs, outputs);

    DriverCalls calls;
    run();
    EXPECT_EQ(calls.count("clCreate") + calls.count("clBuild") + calls.count("clGet"), 0);
    EXPECT_EQ(calls.waits(), 1);
    EXPECT_EQ(calls.count("clEnqueueNDRangeKernel"), 6);
    const bool maps = device.state()->limits.shares_memory;
    EXPECT_EQ(calls.count("clEnqueueMapBuffer"), maps);
    EXPECT_EQ(calls.count("clEnqueueReadBuffer"), !maps);

    calls.counts.clear();
    model.run_on_device(inputs, outputs);
    EXPECT_EQ(calls.count("clCreate") + calls.count("clBuild"), 0);
    EXPECT_EQ(calls.count("clEnqueue"), calls.count("clEnqueueNDRangeKernel"));
    EXPECT_EQ(calls.waits(), 1);
  }
}

TEST(OpenClModel, RunningOutOfHostMemoryIsAnError) {
  const Model model(cpu(), small_network(), {.device = real_device()});
  const Model::DeviceTensors inputs{
      {"x", DeviceTensor::copy_of(real_device(), zeros(f32({1, 3, 6, 6})))}};
  Model::DeviceTensors outputs;
  const RunOptions failing{.cancelled = []() -> bool { throw std::bad_alloc(); }};
  EXPECT_TRUE(throws([&] { model.run_on_device(inputs, outputs, failing); }, "out of memory"));
  model.run_on_device(inputs, outputs);
  EXPECT_EQ(outputs.size(), 1U);
}

TEST(OpenClModel, PlansShareTheirWeights) {
  const Device device = separate_device();
  const Model model(cpu(), small_network(), {.device = device});
  model.run({{"x", zeros(f32({2, 3, 6, 6}))}});
  const int64_t first = device.state()->bytes_in_use;
  model.run({{"x", zeros(f32({1, 3, 6, 6}))}});
  // A plan has only its biases and zeros to itself. The first layer alone has 16 x 27 weights.
  EXPECT_LT(device.state()->bytes_in_use - first, 16 * 27 * 4);
}

TEST(OpenClModel, ShapesThatDependOnData) {
  GraphBuilder graph;
  const std::string positive = graph.add("Relu", {graph.input("x", f32({4, 5}))});
  const std::string places = graph.add("Cast", {graph.add("NonZero", {positive})}, {{"to", 1}});
  graph.output("y", graph.add("Add", {places, graph.add("ReduceMax", {positive})}));
  graph.output("same", "x");
  Random random(5);
  for (const Device& device : {real_device(), like_a_card()}) {
    const Model model(cpu(), graph, {.device = device});
    for (int i = 0; i < 3; ++i) expect_as_on_cpu(graph, model, random.tensor(f32({4, 5})));
  }
}

TEST(OpenClModel, ASessionCarriesItsCache) {
  GraphBuilder graph;
  const std::string x = graph.input("x", f32({1, 1, 4}));
  const std::string all = graph.add(
      "Concat", {graph.input("past_key_values.0", f32({1, -1, 4})), graph.add("Neg", {x})},
      {{"axis", 1}});
  graph.output("present.0", all);
  graph.output("y", graph.add("ReduceSum", {all}));
  Session session = Model(cpu(), graph, {.device = real_device()}).session();
  for (int i = 1; i < 6; ++i) {
    EXPECT_TRUE(holds(session.run({{"x", Tensor::of<float>({1, 1, 4}, {1, 2, 3, 4})}}).at("y"),
                      {-10.0 * i}));
  }
}

TEST(OpenClModel, ABadIndexNamesItsNodeAndSpoilsNoLaterRun) {
  GraphBuilder graph;
  graph.output("y", graph.add("Gather", {graph.constant(Tensor::of<float>({3}, {5, 6, 7})),
                                         graph.input("i", {DType::kInt64, {2}})}));
  for (const Device& device : {real_device(), like_a_card()}) {
    const Model model(cpu(), graph, {.device = device});
    const auto run = [&](int64_t index) {
      return model.run({{"i", Tensor::of<int64_t>({2}, {0, index})}}).at("y");
    };
    for (const int64_t bad : {int64_t{3}, int64_t{-4}, int64_t{1} << 32}) {
      EXPECT_TRUE(throws([&] { run(bad); },
                         "(Gather): gather: an index is outside axis 0, which has 3 elements"));
      EXPECT_TRUE(holds(run(-1), {5, 7}));
    }
  }
}

TEST(OpenClModel, Float16IsGrantedOnlyWhereTheDeviceHasIt) {
  const GraphBuilder graph = small_network();
  const Model model(cpu(), graph, {.precision = Precision::kFloat16, .device = real_device()});
  const bool has_it = real_device().state()->limits.has_float16;
  EXPECT_EQ(model.precision(), has_it ? Precision::kFloat16 : Precision::kFloat32);
  const Tensor x = Random(6).tensor(f32({1, 3, 6, 6}));
  EXPECT_TRUE(close_to(model.run({{"x", x}}).at("y"), Model(cpu(), graph).run({{"x", x}}).at("y"),
                       has_it ? 3e-3 : 1e-5));
  EXPECT_EQ(model.profile({{"x", x}})[1].output.dtype, has_it ? DType::kFloat16 : DType::kFloat32);
  EXPECT_EQ(
      Model(cpu(), graph, {.precision = Precision::kBFloat16, .device = real_device()}).precision(),
      Precision::kFloat32);
}

TEST(OpenClModel, RefusesTensorsThatAreNotItsOwn) {
  const Device device = real_device();
  const Model model(cpu(), small_network(), {.device = device});
  const DeviceTensor x = DeviceTensor::copy_of(device, zeros(f32({1, 3, 6, 6})));
  const auto refused = [&](const Model::DeviceTensors& inputs, Model::DeviceTensors outputs,
                           std::string_view words) {
    return throws([&] { model.run_on_device(inputs, outputs); }, words);
  };
  EXPECT_TRUE(refused({}, {}, "input 'x' is missing"));
  EXPECT_TRUE(refused({{"x", x}, {"w", x}}, {}, "no input 'w'"));
  EXPECT_TRUE(refused({{"x", x}}, {{"w", x}}, "no output 'w'"));
  EXPECT_TRUE(refused({{"x", x}}, {{"y", x}}, "it must be float32[1, 9]"));
  EXPECT_TRUE(refused({{"x", DeviceTensor(like_a_card(), x.info())}}, {}, "another queue"));
  EXPECT_TRUE(refused({{"x", DeviceTensor(device, x.buffer(), x.info(), {0, 1, 18, 3})}}, {},
                      "must be dense"));
  Model::DeviceTensors outputs;
  EXPECT_TRUE(throws(
      [&] {
        Model(cpu(), small_network()).run_on_device({{"x", x}}, outputs);
      },
      "device is the CPU"));
}

TEST(OpenClThreads, ShareAModel) {
  const Model model(cpu(), mixed_network(), {.device = real_device()});
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, x = Random(i).tensor(f32({1 + i % 2, 3, 6, 6}))] {
      const Tensor expected = Model(cpu(), mixed_network()).run({{"x", x}}).at("y");
      for (int turn = 0; turn < 20; ++turn)
        EXPECT_TRUE(close_to(model.run({{"x", x}}).at("y"), expected, 1e-5));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace swath::test
