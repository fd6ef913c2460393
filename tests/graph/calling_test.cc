// The ways in which a program hands its inputs, outputs and bytes to a model.
#include <cfenv>
#include <utility>

#include "support/cases.h"
#include "support/expect.h"
#include "swath/model.h"

namespace swath::test {
namespace {

std::string long_name(size_t index) { return "past_key_values." + std::to_string(index) + ".key"; }

// The sum of `count` inputs of one number each.
Model sum_of(size_t count) {
  GraphBuilder graph;
  std::vector<std::string> terms;
  for (size_t i = 0; i < count; ++i) terms.push_back(graph.input(long_name(i), f32({1})));
  graph.output("y", graph.add("Sum", terms));
  return Model(Context({.threads = 1}), graph);
}

TEST(Model, LoadsAndPlansAlikeInEveryRoundingMode) {
  Random random(1);
  const Tensor x = random.tensor(f32({1, 8, 5, 5}));
  GraphBuilder graph;
  const auto per_channel = [&] { return graph.constant(random.tensor(f32({8}), 0.5, 2)); };
  const std::string sums = graph.add(
      "Conv", {graph.input("x", x.info()), graph.constant(random.tensor(f32({8, 8, 1, 1})))});
  const std::string inner = graph.add(
      "BatchNormalization", {sums, per_channel(), per_channel(), per_channel(), per_channel()});
  graph.output("y", graph.add("Neg", {inner}));
  // Asking for an inner tensor runs the passes again, within the call.
  for (const std::string& name : {std::string("y"), inner}) {
    const auto answer = [&] {
      return Model(Context({.threads = 1}), graph).run({{"x", x}}, {name}).at(name);
    };
    const Tensor wanted = answer();
    for (const int mode : {FE_UPWARD, FE_DOWNWARD}) {
      std::fesetround(mode);
      const Tensor actual = answer();
      std::fesetround(FE_TONEAREST);
      EXPECT_TRUE(same_bits(actual, wanted)) << name;
    }
  }
}

TEST(NamedViews, OutliveTheirBracesAndTheirNames) {
  const Model model = sum_of(2);
  const float x[] = {1, 2};
  float y = 0;
  const Model::Inputs in = {{long_name(0), {&x[0], {1}}}, {long_name(1), {&x[1], {1}}}};
  const NamedViews<MutableView> out = {{std::string("y"), {&y, {1}}}};
  const Model::Inputs later = {{long_name(7), {}}, {long_name(8), {}}};
  model.run(in, out);
  EXPECT_EQ(y, 3);
  EXPECT_EQ(later[1].name, long_name(8));
}

TEST(NamedViews, OfSixtyFourAllocateNothing) {
  constexpr size_t kCount = 64;
  const Model model = sum_of(kCount);
  const Tensor x = Tensor::of<float>({1}, {1});
  const Tensor y(x.info());
  const auto run = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    const Model::Inputs in = {{model.inputs()[kIndex].name, x}...};
    model.run(in, {{"y", y}});
  };
  run(std::make_index_sequence<kCount>());
  EXPECT_EQ(count_allocations([&] { run(std::make_index_sequence<kCount>()); }), 0);
  EXPECT_TRUE(holds(y, {kCount}));
}

TEST(NamedViews, OfAnyLengthMayBeCopiedAndAssigned) {
  const float x[300]{};
  const auto list_of = [&](size_t count) {
    std::vector<std::string> names;
    for (size_t i = 0; i < count; ++i) names.push_back(long_name(i));
    std::vector<Named<TensorView>> views;
    for (size_t i = 0; i < count; ++i) views.push_back({names[i], {&x[i], {1}}});
    return std::make_unique<Model::Inputs>(std::move(views));
  };
  Model::Inputs assigned = {};
  for (const size_t count : {1, 300, 0, 80, 90, 300, 2}) {
    auto original = list_of(count);
    const Model::Inputs copy = *original;
    assigned = *original;
    *original = {{"other", {}}};
    original.reset();
    for (const Model::Inputs* list : {&copy, &std::as_const(assigned)}) {
      ASSERT_EQ(list->size(), count);
      for (size_t i = 0; i < count; ++i) {
        EXPECT_EQ((*list)[i].name, long_name(i));
        EXPECT_EQ((*list)[i].view.data(), &x[i]);
      }
    }
  }
}

TEST(NamedViews, FollowAVectorThatHasAName) {
  std::vector<Named<TensorView>> views{{"x", {}}};
  const Model::Inputs in = views;
  views[0].name = "z";
  EXPECT_EQ(in[0].name, "z");
}

TEST(Model, TakesOptionsWithoutOutputNames) {
  const Model model = sum_of(2);
  const Tensor x = Tensor::of<float>({1}, {1});
  const Model::Inputs in = {{long_name(0), x}, {long_name(1), x}};
  const RunOptions stop{[] { return true; }};
  EXPECT_TRUE(holds(model.run(in, {.cancelled = [] { return false; }}).at("y"), {2}));
  EXPECT_TRUE(throws([&] { model.run(in, stop); }, "cancelled"));
  EXPECT_TRUE(throws([&] { model.run(in, {}, stop); }, "cancelled"));
  EXPECT_TRUE(throws([&] { model.profile(in, stop); }, "cancelled"));
}

TEST(Model, LoadsFromAnyArrayOfBytes) {
  // y = Neg(x)
  const unsigned char file[] = {
      8,   8,   58, 52, 10, 13,  10, 1,  120, 18, 1,  121, 34, 3, 78, 101, 103, 58, 0,  18, 1,
      103, 90,  15, 10, 1,  120, 18, 10, 10,  8,  8,  1,   18, 4, 10, 2,   8,   1,  98, 15, 10,
      1,   121, 18, 10, 10, 8,   8,  1,  18,  4,  10, 2,   8,  1, 66, 4,   10,  0,  16, 17};
  const auto negates = [](const auto& bytes) {
    const Model model = Model::load(default_context(), bytes);
    return holds(model.run({{"x", Tensor::of<float>({1}, {2})}}).at("y"), {-2});
  };
  EXPECT_TRUE(negates(file));
  EXPECT_TRUE(negates(std::to_array(file)));
  EXPECT_TRUE(negates(std::as_bytes(std::span(file))));
  EXPECT_TRUE(negates(std::vector<uint8_t>(file, std::end(file))));
  EXPECT_TRUE(negates(std::vector<char>(file, std::end(file))));
  EXPECT_EQ(Model::load(default_context(), {&file[0], sizeof file}).inputs()[0].name, "x");

  const char path[] = "absent.onnx";
  EXPECT_TRUE(throws([&] { Model::load(default_context(), path); }, "cannot read absent.onnx"));
}

TEST(ValueInfo, BecomesATensorInfo) {
  const ValueInfo fixed{"x", DType::kInt8, {{{2}, {3}}}};
  EXPECT_EQ(fixed.tensor_info(), (TensorInfo{DType::kInt8, {2, 3}}));
  EXPECT_EQ(fixed.tensor_info({7}), fixed.tensor_info());

  const ValueInfo open{"x", DType::kFloat32, {{{-1, "batch"}, {3}, {-1}}}};
  EXPECT_EQ(open.tensor_info({1}), f32({1, 3, 1}));
  EXPECT_EQ(open.tensor_info({2, 5}), f32({2, 3, 5}));
  EXPECT_TRUE(throws([&] { open.tensor_info(); }, "x: float32[batch, 3, ?] needs"));
  EXPECT_TRUE(throws([&] { open.tensor_info({1, 2, 3}); }, "not [1, 2, 3]"));
  EXPECT_TRUE(throws([&] { open.tensor_info({-2}); }, "-2"));
  EXPECT_TRUE(throws([] { ValueInfo{"y"}.tensor_info(); }, "the type of 'y'"));
  EXPECT_TRUE(throws([] { ValueInfo{"y", DType::kBool}.tensor_info(); }, "the rank of 'y'"));
}

}  // namespace
}  // namespace swath::test
