// Folds a batch normalization, or a constant factor or term for each channel, into the scales and
// the bias of the product before it. The weights stay as they are, so they are packed only once.
#include <cmath>

#include "graph/nodes/products.h"
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

using Numbers = std::vector<double>;

// y = (x - centers) * factors + terms, for each channel.
struct Scaling {
  Numbers centers, factors, terms;
};

// Folded, (sum + bias) * factor becomes sum * factor + bias * factor. Where the sum and the bias
// cancel, as a constant channel and its mean do, the rounding error of the second product is left.
constexpr double kLargestMagnifiedBias = 256;

struct Channels {
  int64_t count;
  // Of the product's output: its rank, as far as that is known, and how many axes follow them.
  int rank, axes_after;
};

std::optional<Channels> channels_of(const Matcher& matcher, const Node& product) {
  if (!has_fixed_weights(matcher, product)) return {};
  NodeReader reader = matcher.reader(product);
  const Shape& shape = matcher.constant(product.input(ProductInput::kWeights))->shape();
  const bool is_transposed = is_form_of(product.op, "ConvTranspose");
  if (!is_transposed && !is_form_of(product.op, "Conv")) {
    return Channels{shape[reader.flag("transB") ? 0 : 1],
                    std::max(1, matcher.least_rank(product.outputs[0])), 0};
  }
  const int64_t groups = reader.integer("group", 1);
  if (shape.rank() < 3 || shape.rank() > 5 || groups < 1 || shape[0] < groups ||
      shape[0] % groups != 0) {
    return {};
  }
  return Channels{is_transposed ? shape[1] * groups : shape[0], shape.rank(), shape.rank() - 2};
}

// A constant that broadcasts to one number for each channel, with `axes_after` axes after those.
std::optional<Numbers> per_channel(const Matcher& matcher, const std::string& value,
                                   const Channels& channels, int axes_after) {
  const Constant* constant = matcher.float_constant(value);
  if (constant == nullptr || constant->rank() > channels.rank) return {};
  const int axis = constant->rank() - 1 - axes_after;
  const bool is_single = constant->elements() == 1;
  if (!is_single && (axis < 0 || constant->shape()[axis] != channels.count ||
                     constant->elements() != channels.count)) {
    return {};
  }
  const Numbers numbers = elements_as<double>(constant->tensor());
  return is_single ? Numbers(channels.count, numbers[0]) : numbers;
}

std::optional<Scaling> read_batch_norm(const Matcher& matcher, const Node& node,
                                       const Channels& channels) {
  NodeReader reader = matcher.reader(node);
  if (node.inputs.size() != 5 || reader.flag("training_mode")) return {};
  Numbers given[4];
  for (int i = 0; i < 4; ++i) {
    const auto numbers = per_channel(matcher, node.inputs[1 + i], channels, 0);
    if (!numbers || matcher.constant(node.inputs[1 + i])->shape() != Shape{channels.count})
      return {};
    given[i] = *numbers;
  }
  const auto& [scale, bias, mean, variance] = given;
  const double epsilon = reader.real("epsilon", 1e-5F);
  Scaling scaling{mean, scale, bias};
  for (int64_t c = 0; c < channels.count; ++c)
    scaling.factors[c] /= std::sqrt(variance[c] + epsilon);
  return scaling;
}

// What `node` does to its input `side`.
std::optional<Scaling> read_scaling(const Matcher& matcher, const Node& node, int side,
                                    const Node& product, const Channels& channels) {
  if (node.op == "BatchNormalization") {
    // A product of any rank may have its channels on another axis than the second.
    const bool any_rank = is_form_of(product.op, "MatMul") ||
                          (is_form_of(product.op, "Gemm") && product.opset >= kGemmTakesAnyRank);
    if (side != 0 || any_rank) return {};
    return read_batch_norm(matcher, node, channels);
  }
  if (side == 1 && node.op != "Add" && node.op != "Mul") return {};
  auto numbers = per_channel(matcher, node.inputs[1 - side], channels, channels.axes_after);
  if (!numbers) return {};
  for (double& number : *numbers) {
    number = node.op == "Div" ? 1 / number : node.op == "Sub" ? -number : number;
  }
  const Numbers zeros(channels.count, 0), ones(channels.count, 1);
  if (node.op == "Add" || node.op == "Sub") return Scaling{zeros, ones, *numbers};
  return Scaling{zeros, *numbers, zeros};
}

// Whether float32 holds each with its full precision.
bool fit_floats(const Numbers& numbers) {
  return std::ranges::all_of(
      numbers, [](double x) { return x == 0 || std::isnormal(static_cast<float>(x)); });
}

void set_numbers(Matcher& matcher, Node& product, int input, const Numbers& numbers) {
  const Tensor floats({DType::kFloat32, {std::ssize(numbers)}});
  std::ranges::copy(numbers, floats.data<float>());
  product.set_input(input, matcher.add_constant(product.outputs[0] + "/folded", floats));
}

bool fold(Matcher& matcher, Node& node, int side) {
  Node* product = matcher.producer(node.inputs[side]);
  if (product == nullptr || !matcher.is_read_once(node.inputs[side])) return false;
  const auto channels = channels_of(matcher, *product);
  if (!channels || channels->count == 0) return false;
  const auto read = [&](int input, double absent) {
    const std::string& name = product->input(input);
    return name.empty() ? Numbers(channels->count, absent)
                        : per_channel(matcher, name, *channels, 0);
  };
  const auto scaling = read_scaling(matcher, node, side, *product, *channels);
  if (!scaling) return false;
  std::optional<Numbers> scales = read(ProductInput::kScales, 1);
  std::optional<Numbers> bias = read(ProductInput::kBias, 0);
  if (!scales || !bias) return false;
  for (int64_t c = 0; c < channels->count; ++c) {
    const double factor = scaling->factors[c];
    const double magnified = ((*bias)[c] - scaling->centers[c]) * factor;
    if (std::abs(factor) > 1 && std::abs(magnified) > kLargestMagnifiedBias) return false;
    (*scales)[c] *= factor;
    (*bias)[c] = magnified + scaling->terms[c];
  }
  if (!fit_floats(*scales) || !fit_floats(*bias)) return false;

  const bool are_ones = std::ranges::count(*scales, 1) == channels->count;
  product->set_input(ProductInput::kScales, "");
  if (!are_ones) set_numbers(matcher, *product, ProductInput::kScales, *scales);
  set_numbers(matcher, *product, ProductInput::kBias, *bias);
  product->attributes.erase("beta");  // a Gemm without a bias may have had any
  matcher.absorb(*product, node);
  return true;
}

}  // namespace

void fold_scales(const Environment& environment, Graph& graph) {
  Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    const auto is = [&](std::string_view op) { return matches(node, op, 2); };
    const bool scales =
        is("BatchNormalization") || is("Add") || is("Sub") || is("Mul") || is("Div");
    if (scales && !fold(matcher, node, 0)) fold(matcher, node, 1);
  }
}

}  // namespace swath::graph
