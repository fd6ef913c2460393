// The planner shares memory in four ways: views, reuse, overwriting and placing in a Concat. Random
// graphs that mix them must give what their nodes give one at a time.
#include "graph/plan/arena.h"
#include "graph/plan/stages.h"
#include "graph/program.h"
#include "support/cases.h"

namespace swath::test {
namespace {

class RandomGraph {
 public:
  explicit RandomGraph(Case& c) : c_(c) {
    const Shape shape{c.between(1, 2), c.between(1, 6), c.between(1, 4), c.between(1, 4)};
    values_.push_back({graph_.input("x", f32(shape)), c.tensor(f32(shape))});
    for (int64_t left = c.between(1, 16); left > 0; --left) add_node();
  }

  void check() {
    std::map<std::string, Tensor> expected;
    for (const Known& known : {values_.back(), any(), any()}) {
      const std::string name = text("y", expected.size());
      graph_.output(name, known.name);
      expected[name] = known.tensor;
    }
    const Model model(c_.threaded, graph_);
    const Tensor x = Tensor::copy_of(values_[0].tensor);
    for (int run = 0; run < 2; ++run) {
      for (const auto& [name, y] : model.run({{"x", x}})) EXPECT_TRUE(same_bits(y, expected[name]));
    }
    EXPECT_TRUE(same_bits(x, values_[0].tensor));
  }

 private:
  struct Known {
    std::string name;
    Tensor tensor;
  };

  // Favours the latest, so that chains form.
  Known any() {
    const int64_t last = std::ssize(values_) - 1;
    return values_[c_.chance(0.5) ? last : c_.between(0, last)];
  }

  // One whose shape is that of `x`, except perhaps along `axis`.
  Known like(const Known& x, int axis = -1) {
    for (int attempt = 0; attempt < 8; ++attempt) {
      Known other = any();
      Shape shape = other.tensor.shape();
      if (axis >= 0) shape[axis] = x.tensor.shape()[axis];
      if (shape == x.tensor.shape()) return other;
    }
    return x;
  }

  Known list(std::initializer_list<int64_t> numbers) {
    const Tensor tensor = Tensor::of<int64_t>({std::ssize(numbers)}, numbers);
    return {graph_.constant(tensor), tensor};
  }

  void add_node() {
    const Known x = any();
    const Shape s = x.tensor.shape();
    const int axis = c_.pick({0, 1, 1, 1, 2, 3});
    switch (x.tensor.elements() > 2000 ? 0 : c_.between(0, 9)) {
      case 0:
        return add("Slice", {x, list({s[axis] / 2}), list({c_.pick<int64_t>({-99, 99})}),
                             list({axis}), list({c_.pick<int64_t>({1, 1, 2, -1})})});
      case 1:
        return add("Neg", {x});
      case 2:
        return add("Sub", {x, like(x)});
      case 3:
        return add("Transpose", {x},
                   {{"perm", c_.pick<Attribute>({{0, 3, 1, 2}, {0, 2, 3, 1}, {0, 1, 3, 2}})}});
      case 4:
        return add("Reshape", {x, list({s[0], s[2], s[1], s[3]})}, {{"allowzero", 1}});
      case 5:  // which slices are kept depends on data, so its readers are planned during the run
        return add("Unique", {x}, {{"axis", axis}, {"sorted", 0}});
      case 6:
        return add("Relu", {x});
      default:
        return add("Concat", {like(x, axis), x, like(x, axis)}, {{"axis", axis}});
    }
  }

  void add(const std::string& op, const std::vector<Known>& inputs,
           const GraphBuilder::Attributes& attributes = {}) {
    GraphBuilder alone;
    std::vector<std::string> names, constants;
    for (const Known& input : inputs) {
      names.push_back(input.name);
      constants.push_back(alone.constant(input.tensor));
    }
    alone.output("y", alone.add(op, constants, attributes));
    values_.push_back(
        {graph_.add(op, names, attributes), Model(c_.context, alone).run({}).at("y")});
    c_.describe(values_.back().name, values_.back().tensor.shape(), " of ", names[0]);
  }

  Case& c_;
  GraphBuilder graph_;
  std::vector<Known> values_;
};

TEST(Planner, RandomGraphsGiveWhatTheirNodesDoAlone) {
  for_each_case(300, [](Case& c) { RandomGraph(c).check(); });
}

// A draft of a plan for one input, with every value placed.
struct Placed {
  Placed(const graph::Graph& network, const TensorInfo& x)
      : program(environment, network),
        draft(bind_steps(environment, {RunOptions()}, program.code(),
                         {graph::InputLayout{x, dense_strides(x.shape)}})) {
    place_values(draft);
  }

  graph::Plan::Home& home_of(int action) {
    const int value = draft.plan.actions[action].step.outputs[0];
    return *std::ranges::find(draft.plan.in_arena, value, &graph::Plan::Home::value);
  }

  std::string fault() const {
    try {
      check_plan(draft);
    } catch (const std::logic_error& error) {
      return error.what();
    }
    return "";
  }

  graph::Environment environment{default_context(), {}};
  graph::Program program;
  graph::Draft draft;
};

Placed concat_of_concats() {
  return {
      {.inputs = {{"x"}},
       .outputs = {{"y"}},
       .nodes = {{"", "Transpose", 21, {"x"}, {"t"}, {{"perm", std::vector<int64_t>{0, 3, 1, 2}}}},
                 {"", "Neg", 21, {"t"}, {"a"}},
                 {"", "Abs", 21, {"a"}, {"b"}},
                 {"", "Concat", 21, {"a", "b"}, {"ab"}, {{"axis", int64_t{1}}}},
                 {"", "Neg", 21, {"ab"}, {"c"}},
                 {"", "Concat", 21, {"c", "ab"}, {"y"}, {{"axis", int64_t{2}}}}}},
      f32({2, 5, 5, 8})};
}

TEST(Planner, ProducersWriteStraightIntoAConcatOfConcats) {
  const Placed placed = concat_of_concats();
  const graph::Plan& plan = placed.draft.plan;
  const Tensor& y = plan.values[plan.outputs[0]].tensor;
  EXPECT_EQ(memory_order(y), channels_last_order(4));
  EXPECT_EQ(plan.arena_bytes, y.info().bytes());
  EXPECT_EQ(placed.fault(), "");
}

TEST(PlanChecker, FindsEachKindOfFault) {
  const auto expect_fault = [](std::string_view words, const auto& spoil) {
    Placed placed = concat_of_concats();
    spoil(placed);
    EXPECT_NE(placed.fault().find(words), std::string::npos) << placed.fault();
  };
  // Abs works in place, though the Concat still needs its input.
  expect_fault("was overwritten", [](Placed& p) { p.home_of(1).offset = p.home_of(0).offset; });
  // Interleaved with its neighbour, but one channel too far.
  expect_fault("was overwritten", [](Placed& p) { p.home_of(1).offset -= 4; });
  expect_fault("was overwritten", [](Placed& p) {
    std::get<graph::ConcatWork>(p.draft.plan.actions[2].work).parts[0].conversion.emplace();
  });
  expect_fault("outside the arena", [](Placed& p) { p.draft.plan.arena_bytes -= 4; });
  expect_fault("has no home",
               [](Placed& p) { p.draft.plan.in_arena.erase(p.draft.plan.in_arena.begin()); });
  expect_fault("has no home", [](Placed& p) { p.draft.plan.in_inputs.clear(); });
  expect_fault("was not written",
               [](Placed& p) { std::swap(p.draft.plan.actions[0], p.draft.plan.actions[1]); });
}

TEST(Arena, BuffersThatLiveTogetherLieApart) {
  for_each_case(50, [](Case& c) {
    constexpr int kSteps = 20;
    std::vector<graph::ArenaBuffer> buffers;
    for (int step = 0; step < kSteps; ++step) {
      buffers.push_back({c.between(1, 1000), step, static_cast<int>(c.between(step, kSteps))});
    }
    const int64_t bytes = lay_out(buffers, kSteps);
    for (const graph::ArenaBuffer& a : buffers) {
      EXPECT_LE(a.offset + a.bytes, bytes);
      for (const graph::ArenaBuffer& b : buffers) {
        if (b.first_step <= a.first_step || b.first_step > a.last_step) continue;
        EXPECT_TRUE(a.offset + a.bytes <= b.offset || b.offset + b.bytes <= a.offset);
      }
    }
  });
}

}  // namespace
}  // namespace swath::test
