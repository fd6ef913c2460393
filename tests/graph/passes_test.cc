// Each rewrite gives the answer that the graph gives without it.
#include <cmath>

#include "support/cases.h"
#include "swath/model.h"

namespace swath::test {
namespace {

using Names = std::vector<std::string>;

class Network {
 public:
  explicit Network(Case& c, int opset = 17) : c_(c), graph_(opset) {}

  std::string input(const Shape& shape, DType dtype = DType::kFloat32) {
    inputs_.emplace_back(text("input", inputs_.size()), c_.tensor({dtype, shape}, -2, 2));
    return graph_.input(inputs_.back().first, {dtype, shape});
  }
  std::string weights(const Shape& shape, double low = -1, double high = 1) {
    return graph_.constant(c_.tensor(f32(shape), low, high));
  }
  std::string number(double value, const Shape& shape = {}) { return weights(shape, value, value); }
  std::string operator()(const std::string& op, const Names& inputs,
                         const GraphBuilder::Attributes& attributes = {}) {
    return graph_.add(op, inputs, attributes);
  }
  // With its operands in either order.
  std::string either(const std::string& op, const std::string& a, const std::string& b) {
    return graph_.add(op, c_.chance(0.5) ? Names{a, b} : Names{b, a});
  }
  std::string conv(const std::string& x, const Shape& shape, int64_t groups = 1,
                   int64_t stride = 1) {
    const std::string w = weights(shape, -0.3, 0.3);
    const std::string bias = c_.chance(0.7) ? weights({shape[0]}) : "";
    const int64_t pad = shape.back() / 2;
    return graph_.add(
        "Conv", {x, w, bias},
        {{"group", groups}, {"strides", {stride, stride}}, {"pads", {pad, pad, pad, pad}}});
  }

  // Compares the pass on with off, and gives the steps that ran with it on.
  std::string steps(const std::string& pass, const Names& outputs) {
    for (const std::string& value : outputs) graph_.output("output " + value, value);
    std::vector<Named<TensorView>> feeds;
    for (const auto& [name, tensor] : inputs_) feeds.push_back({name, tensor});
    const Model rewritten(c_.context, graph_);
    const auto plain = Model(c_.context, graph_, {.disabled_passes = {pass}}).run(feeds);
    const auto threaded = Model(c_.threaded, graph_).run(feeds);
    for (const auto& [name, tensor] : rewritten.run(feeds)) {
      const reference::Array wanted(plain.at(name));
      double largest = 0;
      for (const double value : wanted.values) largest = std::max(largest, std::abs(value));
      // Both sides round each of a few sums of up to some hundred terms.
      const reference::Array tolerance(wanted.shape, 64 * reference::kFloatEpsilon * largest);
      EXPECT_TRUE(matches(tensor, {wanted, tolerance}));
      EXPECT_TRUE(same_bits(tensor, threaded.at(name)));
    }
    std::string steps;
    for (const LayerProfile& layer : rewritten.profile(feeds)) {
      steps += text(steps.empty() ? "" : " ", layer.op);
    }
    return steps;
  }

 private:
  Case& c_;
  GraphBuilder graph_;
  std::vector<std::pair<std::string, Tensor>> inputs_;
};

std::string batch_norm(Network& n, const std::string& x, int64_t channels) {
  return n("BatchNormalization", {x, n.weights({channels}), n.weights({channels}),
                                  n.weights({channels}), n.weights({channels}, 0.5, 2)});
}

TEST(Passes, FoldScalesIntoEveryKindOfProduct) {
  for_each_case(8, [](Case& c) {
    Network n(c);
    const std::string op = Names{"Conv", "ConvTranspose", "Gemm", "MatMul"}[c.seed % 4];
    const bool spatial = op.starts_with("Conv");
    const std::string x = n.input(spatial ? Shape{2, 4, 6, 6} : Shape{6, 4});
    std::string y;
    if (op == "Conv") y = n.conv(x, {6, 2, 3, 3}, 2);
    if (op == "ConvTranspose") y = n(op, {x, n.weights({4, 3, 2, 2})}, {{"group", 2}});
    if (op == "Gemm") y = n(op, {x, n.weights({6, 4})}, {{"transB", 1}, {"beta", 3.0}});
    if (op == "MatMul") y = n(op, {x, n.weights({4, 6})});
    const Shape channels = spatial ? Shape{6, 1, 1} : Shape{6};
    y = n.either("Add", n.either("Mul", y, n.weights(channels)), n.weights(channels));
    y = n("Sub", {n("Div", {y, n.number(-2)}), n.weights(channels)});
    if (op != "MatMul") y = batch_norm(n, y, 6);
    EXPECT_EQ(n.steps("fold_scales", {y}),
              op + "+Mul+Add+Div+Sub" + (op != "MatMul" ? "+BatchNormalization" : ""));
  });
}

TEST(Passes, FoldScalesLeavesSharedValuesAndOtherAxesAlone) {
  for_each_case(1, [](Case& c) {
    Network n(c);
    const std::string x = n.input({1, 5, 5, 5});
    const std::string w = n.weights({5, 5, 1, 1});
    const std::string shared = n("Conv", {x, w});
    const Names outputs{
        shared, batch_norm(n, shared, 5), batch_norm(n, n("Conv", {x, w}), 5),
        n("Mul", {n("Conv", {x, w}), n.weights({5})}),
        n("Div", {n.number(2), n("Conv", {n("Abs", {x}), n.number(1, {5, 5, 1, 1})})})};
    EXPECT_EQ(n.steps("fold_scales", outputs),
              "Conv BatchNormalization Conv+BatchNormalization Conv Mul Abs Conv Div");
  });
}

TEST(Passes, FoldScalesKnowsThatALaterGemmHasAnyRank) {
  for_each_case(1, [](Case& c) {
    Network n(c, 29);
    const std::string w = n.weights({4, 6});
    const Names outputs{batch_norm(n, n("Gemm", {n.input({2, 6, 4}), w}), 6),
                        n("Mul", {n("Gemm", {n.input({4}), w}), n.weights({1, 6})})};
    EXPECT_EQ(n.steps("fold_scales", outputs), "Gemm BatchNormalization Gemm Mul");
  });
}

TEST(Passes, FuseResidualsOfAnyShape) {
  for_each_case(4, [](Case& c) {
    Network n(c);
    const std::string x = n.input({1, 20, 5, 7});
    const Shape shapes[] = {{1, 20, 5, 7}, {7}, {3, 1, 5, 7}, {2, 1, 20, 1, 1}};
    const std::string residual = n("Neg", {n.input(shapes[c.seed])});
    const std::string y = n("Relu", {n.either("Add", n.conv(x, {20, 20, 3, 3}), residual)});
    EXPECT_EQ(n.steps("fuse_epilogues", {y}), "Neg Conv+Add+Relu");
  });
}

TEST(Passes, FuseKeepsWhatIsStillRead) {
  for_each_case(1, [](Case& c) {
    Network n(c);
    const std::string x = n("Neg", {n.input({1, 20, 6, 6})});
    const std::string own = n("Add", {n.conv(x, {20, 1, 3, 3}, 20), x});
    const std::string twice = n.conv(own, {20, 20, 1, 1});
    const std::string late = n("Add", {n("Tanh", {n.conv(own, {20, 20, 1, 1})}), x});
    EXPECT_EQ(n.steps("fuse_epilogues", {n("Add", {twice, twice}), late}),
              "Neg Conv+Add Conv Conv+Tanh Add Add");
  });
}

TEST(Passes, ExtendConcatsOfADenseBlock) {
  for_each_case(4, [](Case& c) {
    Network n(c);
    Names features{n.conv(n.input({c.between(1, 2), 3, 5, 6}), {6, 3, 1, 1})};
    for (int64_t channels = 6; channels < 18; channels += 4) {
      features.push_back(n.conv(n("Concat", features, {{"axis", 1}}), {4, channels, 3, 3}));
    }
    const Names other_axis{n("Concat", {features[1], features[2]}, {{"axis", 2}}),
                           n("Concat", {features[1], features[2], features[3]}, {{"axis", 3}})};
    n.steps("extend_concats", {n("Concat", features, {{"axis", 1}}), other_axis[0], other_axis[1]});
  });
}

TEST(Passes, RecognizeActivations) {
  for_each_case(12, [](Case& c) {
    Network n(c);
    const std::string x = n.input({3, 50});
    const auto times = [&](const std::string& value, double factor) {
      return n.either("Mul", value, n.number(factor, c.chance(0.5) ? Shape{} : Shape{1}));
    };
    const auto gelu = [&](const std::string& function) {
      const std::string gate = n.either("Add", function, n.number(1));
      return c.chance(0.5) ? times(n.either("Mul", x, gate), 0.5)
                           : n.either("Mul", times(x, 0.5), gate);
    };
    std::string y;
    const int form = c.seed % 6;
    if (form == 0) y = n.either("Mul", x, n("Sigmoid", {c.seed > 0 ? times(x, -1.7) : x}));
    if (form == 1) y = n.either("Mul", x, n("HardSigmoid", {x}, {{"alpha", 1.0 / 6}}));
    if (form == 2) {
      const std::string gate =
          n("Clip", {n.either("Add", x, n.number(3)), n.number(0), n.number(6)});
      y = n("Div", {n.either("Mul", x, gate), n.number(6)});
    }
    if (form == 3) y = gelu(n("Erf", {n("Div", {x, n.number(std::sqrt(2))})}));
    if (form == 4) {
      const std::string cube =
          c.seed > 4 ? n("Pow", {x, n.number(3)}) : n("Mul", {x, n("Mul", {x, x})});
      y = gelu(n("Tanh", {times(n.either("Add", x, times(cube, 0.044715)), 0.7978846)}));
    }
    if (form == 5) y = n("Mul", {x, n("HardSigmoid", {x})});  // its slope is a fifth
    EXPECT_EQ(n.steps("recognize_activations", {y}),
              (Names{"Swish", "HardSwish", "HardSwish", "Gelu", "Gelu", "HardSigmoid Mul"}[form]));
  });
}

TEST(Passes, RecognizeLayerNorm) {
  for_each_case(2, [](Case& c) {
    Network n(c, 11);
    const std::string x = n.input({2, 40, 40});
    const GraphBuilder::Attributes along{{"axes", {c.seed == 0 ? -1 : 1}}};
    const std::string centred = n("Sub", {x, n("ReduceMean", {x}, along)});
    const std::string variance = n("ReduceMean", {n("Pow", {centred, n.number(2)})}, along);
    std::string y = n("Div", {centred, n("Sqrt", {n("Add", {variance, n.number(0.1)})})});
    y = n.either("Add", n.either("Mul", y, n.weights({40})), n.weights({40}));
    EXPECT_EQ(n.steps("recognize_layer_norm", {y}) == "LayerNormalization", c.seed == 0);
  });
}

TEST(Passes, RecognizeSoftmax) {
  for_each_case(8, [](Case& c) {
    Network n(c, 11);
    const std::string x = n.input({20, 20, 20});
    const int64_t axis = c.between(-3, 2);
    // In the later cases, the sum is along another axis or loses its axis.
    const GraphBuilder::Attributes of_sum{{"axes", {c.seed / 2 == 2 ? (axis + 4) % 3 : axis}},
                                          {"keepdims", c.seed / 2 == 3 ? 0 : 1}};
    const std::string shifted = n("Sub", {x, n("ReduceMax", {x}, {{"axes", {axis}}})});
    const std::string exponentials = n("Exp", {shifted});
    const std::string sum = n("ReduceSum", {exponentials}, of_sum);
    const bool takes_log = c.seed % 2 == 1;
    const std::string y =
        takes_log ? n("Sub", {shifted, n("Log", {sum})}) : n("Div", {exponentials, sum});
    EXPECT_EQ(n.steps("recognize_softmax", {y}) == (takes_log ? "LogSoftmax" : "Softmax"),
              c.seed < 4);
  });
}

TEST(Passes, RecognizeAttentionAndWhatOnlyLooksLikeIt) {
  for_each_case(6, [](Case& c) {
    Network n(c, c.seed % 2 == 0 ? 17 : 11);
    const std::string q = n("Mul", {n.input({2, 3, 9, 8}), n.number(-0.5)});
    std::string scores = n("Div", {n("MatMul", {q, n.input({1, 3, 8, 21})}), n.number(3)});
    if (c.seed > 0) {
      scores =
          n.either("Add", scores, n.input(c.seed == 4 ? Shape{2, 1, 1, 9, 1} : Shape{2, 1, 1, 21}));
    }
    const std::string weights = n("Softmax", {scores}, {{"axis", c.seed / 2 == 1 ? 2 : -1}});
    const std::string y =
        n("MatMul", {weights, n.input(c.seed == 5 ? Shape{21} : Shape{3, 21, 5})});
    EXPECT_EQ(n.steps("recognize_attention", {y}), "swath.Attention");
  });
}

}  // namespace
}  // namespace swath::test
