// Folds a batch normalization, or a constant factor or term for each channel, into the weights and
// the bias of the product before it.
#include <cmath>

#include "graph/nodes/products.h"
#include "graph/passes/matching.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

using Numbers = std::vector<float>;

// y = factors * x + terms, for each channel.
struct Scaling {
  Numbers factors, terms;
};

struct Channels {
  int64_t count, groups;
  // Of the product's output: its rank, as far as that is known, and how many axes follow them.
  int rank, axes_after;
  // Whether the weights have their input channels first.
  bool transposed;
};

std::optional<Channels> channels_of(const Matcher& matcher, const Node& product) {
  if (!has_fixed_weights(matcher, product)) return {};
  NodeReader reader = matcher.reader(product);
  const Shape& shape = matcher.float_constant(product.inputs[1])->shape();
  if (const auto linear = product.op.starts_with("Conv") ? std::nullopt : read_linear(reader)) {
    return Channels{linear->weights.shape()[0], 1,
                    std::max(1, matcher.least_rank(product.outputs[0])), 0,
                    product.op == "MatMul" || !reader.flag("transB")};
  }
  const int64_t groups = reader.integer("group", 1);
  if (shape.rank() < 3 || shape.rank() > 5 || groups < 1 || shape[0] < groups ||
      shape[0] % groups != 0) {
    return {};
  }
  const bool transposed = product.op == "ConvTranspose";
  return Channels{transposed ? shape[1] * groups : shape[0], groups, shape.rank(), shape.rank() - 2,
                  transposed};
}

// A constant that broadcasts to one number for each channel, with `axes_after` axes after those.
std::optional<Numbers> per_channel(const Matcher& matcher, const std::string& value,
                                   const Channels& channels, int axes_after) {
  const Tensor* constant = matcher.float_constant(value);
  if (constant == nullptr || constant->rank() > channels.rank) return {};
  const int axis = constant->rank() - 1 - axes_after;
  const bool is_single = constant->elements() == 1;
  if (!is_single && (axis < 0 || constant->shape()[axis] != channels.count ||
                     constant->elements() != channels.count)) {
    return {};
  }
  Numbers numbers(channels.count);
  ops::copy(matcher.context(),
            reframed(*constant, {channels.count}, {is_single ? 0 : constant->strides()[axis]}),
            MutableView(numbers.data(), {channels.count}));
  return numbers;
}

std::optional<Scaling> read_batch_norm(const Matcher& matcher, const Node& node,
                                       const Channels& channels) {
  NodeReader reader = matcher.reader(node);
  if (node.inputs.size() != 5 || reader.flag("training_mode")) return {};
  Numbers given[4];
  for (int i = 0; i < 4; ++i) {
    const auto numbers = per_channel(matcher, node.inputs[1 + i], channels, 0);
    if (!numbers || reader.constant(1 + i)->shape() != Shape{channels.count}) return {};
    given[i] = *numbers;
  }
  const auto& [scale, bias, mean, variance] = given;
  const double epsilon = reader.real("epsilon", 1e-5F);
  Scaling scaling;
  for (int64_t c = 0; c < channels.count; ++c) {
    const double factor = scale[c] / std::sqrt(variance[c] + epsilon);
    scaling.factors.push_back(static_cast<float>(factor));
    scaling.terms.push_back(static_cast<float>(bias[c] - mean[c] * factor));
  }
  return scaling;
}

// What `node` does to its input `side`.
std::optional<Scaling> read_scaling(const Matcher& matcher, const Node& node, int side,
                                    const Node& product, const Channels& channels) {
  if (node.op == "BatchNormalization") {
    // A product of any rank may have its channels on another axis than the second.
    const bool any_rank =
        product.op == "MatMul" || (product.op == "Gemm" && product.opset >= kGemmTakesAnyRank);
    if (side != 0 || any_rank) return {};
    return read_batch_norm(matcher, node, channels);
  }
  if (node.opset < 7 || (side == 1 && node.op != "Add" && node.op != "Mul")) return {};
  auto numbers = per_channel(matcher, node.inputs[1 - side], channels, channels.axes_after);
  if (!numbers) return {};
  for (float& number : *numbers) {
    number = node.op == "Div" ? 1 / number : node.op == "Sub" ? -number : number;
  }
  if (node.op == "Add" || node.op == "Sub") return Scaling{Numbers(channels.count, 1), *numbers};
  return Scaling{*numbers, Numbers(channels.count, 0)};
}

bool is_finite(const Numbers& numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](float x) { return std::isfinite(x); });
}

// The results are float32, so that 16-bit weights are not rounded a second time.
void scale_weights(Matcher& matcher, Node& product, const Channels& channels,
                   const Numbers& factors) {
  if (std::all_of(factors.begin(), factors.end(), [](float x) { return x == 1; })) return;
  const Tensor& old = *matcher.float_constant(product.inputs[1]);
  const Tensor weights({DType::kFloat32, old.shape()});
  ops::copy(matcher.context(), old, weights);
  Shape shape{channels.groups, 1, 1, 1, 1, 1};
  shape[channels.transposed ? 2 : 1] = channels.count / channels.groups;
  const MutableView grouped = ops::split_groups<MutableView>(weights, channels.groups);
  Binary(matcher.context(), BinaryKind::kMul)
      .run(grouped, TensorView(factors.data(), shape), grouped);
  matcher.set_input(product, 1, weights);
}

bool fold(Matcher& matcher, Node& node, int side) {
  Node* product = matcher.producer(node.inputs[side]);
  if (product == nullptr || !matcher.is_read_once(node.inputs[side])) return false;
  const auto channels = channels_of(matcher, *product);
  if (!channels || channels->count == 0) return false;
  const auto scaling = read_scaling(matcher, node, side, *product, *channels);
  if (!scaling || !is_finite(scaling->factors) || !is_finite(scaling->terms)) return false;
  std::optional<Numbers> old = Numbers(channels->count, 0);
  if (matcher.reader(*product).has_input(2))
    old = per_channel(matcher, product->inputs[2], *channels, 0);
  if (!old) return false;

  const Tensor bias({DType::kFloat32, {channels->count}});
  for (int64_t c = 0; c < channels->count; ++c) {
    bias.data<float>()[c] = std::fma((*old)[c], scaling->factors[c], scaling->terms[c]);
  }
  scale_weights(matcher, *product, *channels, scaling->factors);
  matcher.set_input(*product, 2, bias);
  product->attributes.erase("beta");  // a Gemm without a bias may have had any
  matcher.absorb(*product, node);
  return true;
}

}  // namespace

void fold_scales(const Environment& environment, Graph& graph) {
  Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    const std::string& op = node.op;
    const bool scales =
        op == "BatchNormalization" || op == "Add" || op == "Sub" || op == "Mul" || op == "Div";
    if (scales && node.inputs.size() >= 2 && node.outputs.size() == 1 && !fold(matcher, node, 0)) {
      fold(matcher, node, 1);
    }
  }
}

}  // namespace swath::graph
