// RNN, GRU and LSTM.
#include "swath/recurrent.h"

#include <cctype>

#include "base/views.h"
#include "graph/nodes/node.h"

namespace swath::graph {
namespace {

enum RecurrentInput : uint8_t { kX, kW, kR, kBias, kLengths, kHidden, kCell, kPeepholes };

struct NamedFunction {
  std::string_view name;
  ActivationKind kind;
  // Those that it takes, with the defaults of the ONNX operator of the same name.
  std::optional<float> alpha{}, beta{};
};

constexpr NamedFunction kFunctions[] = {
    {"affine", ActivationKind::kAffine, 1, 0},
    {"elu", ActivationKind::kElu, 1},
    {"hardsigmoid", ActivationKind::kHardSigmoid, 0.2F, 0.5F},
    {"leakyrelu", ActivationKind::kLeakyRelu, 0.01F},
    {"relu", ActivationKind::kRelu},
    {"scaledtanh", ActivationKind::kScaledTanh, 1, 1},
    {"sigmoid", ActivationKind::kSigmoid},
    {"softplus", ActivationKind::kSoftplus},
    {"softsign", ActivationKind::kSoftsign},
    {"tanh", ActivationKind::kTanh},
    {"thresholdedrelu", ActivationKind::kThresholdedRelu, 1},
};

// Exporters differ in their use of capitals.
const NamedFunction& find_function(std::string_view name) {
  const auto same_letter = [](unsigned char given, char own) { return std::tolower(given) == own; };
  for (const NamedFunction& function : kFunctions) {
    if (std::equal(name.begin(), name.end(), function.name.begin(), function.name.end(),
                   same_letter)) {
      return function;
    }
  }
  fail("the activation '", name, "' is not supported");
}

// Only the functions that take a parameter use one up.
std::vector<Activation> read_activations(NodeReader& node) {
  const std::vector<float> alphas = node.reals("activation_alpha");
  const std::vector<float> betas = node.reals("activation_beta");
  size_t alphas_used = 0;
  size_t betas_used = 0;
  std::vector<Activation> activations;
  for (const std::string& name : node.strings("activations")) {
    NamedFunction function = find_function(name);
    if (function.alpha && alphas_used < alphas.size()) function.alpha = alphas[alphas_used++];
    if (function.beta && betas_used < betas.size()) function.beta = betas[betas_used++];
    activations.emplace_back(function.kind, function.alpha, function.beta);
  }
  return activations;
}

RecurrentOptions recurrent_options(NodeReader& node, RecurrentKind kind, int direction) {
  RecurrentOptions options{direction == 1, node.flag("layout"), read_activations(node)};
  // An RNN's default lists two, whatever its direction, and some files spell that out.
  if (kind == RecurrentKind::kRnn && direction != 2 && options.activations.size() == 2) {
    options.activations.pop_back();
  }
  if (node.has("clip")) options.clip = node.real("clip");
  if (kind == RecurrentKind::kGru) options.linear_before_reset = node.flag("linear_before_reset");
  if (kind == RecurrentKind::kLstm) options.input_forget = node.flag("input_forget");
  return options;
}

// Null unless all its weights are constants.
std::shared_ptr<const Recurrent> packed_layer(const NodeReader& node, RecurrentKind kind,
                                              const RecurrentOptions& options) {
  for (const int i : {kW, kR, kBias, kPeepholes}) {
    if ((i <= kR || node.has_input(i)) && node.constant(i) == nullptr) return nullptr;
  }
  return node.shared<Recurrent>([&] {
    const auto contents = [&](int i) {
      return node.has_input(i) ? std::optional(node.constant(i)->tensor()) : std::nullopt;
    };
    return Recurrent(node.context(), kind,
                     {*contents(kW), *contents(kR), contents(kBias), contents(kPeepholes)},
                     options);
  });
}

void run_layer(const Recurrent& layer, const Operands& io) {
  layer.run(io.input(kX),
            {io.optional_input(kHidden), io.optional_input(kCell), io.optional_input(kLengths)},
            {io.optional_output(0), io.optional_output(1), io.optional_output(2)});
}

Binder recurrent_binder(NodeReader& node, RecurrentKind kind) {
  const int direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const RecurrentOptions options = recurrent_options(node, kind, direction);
  const int64_t hidden_size = node.integer("hidden_size", 0);
  const std::shared_ptr<const Recurrent> packed = packed_layer(node, kind, options);
  return [=](Binding& binding) -> Work {
    const TensorInfo& x = binding.info(kX);
    const Shape& r = binding.info(kR).shape;
    const int64_t directions = direction == 2 ? 2 : 1;
    require(x.shape.rank() == 3, "X is ", x, "; it must have three axes");
    require(r.rank() == 3 && r[0] == directions && (hidden_size == 0 || r[2] == hidden_size),
            "R is ", r, ", but there are ", directions, " directions and hidden_size is ",
            hidden_size);
    if (packed) packed->validate(x).value();
    Shape sequence = with_axis(x.shape, options.batch_first ? 2 : 1, directions);
    sequence[3] = r[2];
    const TensorInfo state{x.dtype, without_axis(sequence, options.batch_first ? 1 : 0)};
    binding.output(0, {x.dtype, sequence});
    for (const int i : {1, 2}) binding.output(i, state);
    const auto rows = static_cast<double>(product(x.shape, 0, 2));
    const auto run = [packed, kind, options](const Operands& io) {
      if (packed) return run_layer(*packed, io);
      // Weights that come with the run are packed for it.
      const RecurrentWeights weights{io.input(kW), io.input(kR), io.optional_input(kBias),
                                     io.optional_input(kPeepholes)};
      run_layer(Recurrent(io.context(), kind, weights, options), io);
    };
    const auto weights = static_cast<double>(binding.info(kW).elements() + product(r));
    return Closure{.run = run, .kernel = text(kind), .flops = 2 * rows * weights};
  };
}

template <RecurrentKind kKind>
Binder recurrent_layer(NodeReader& node) {
  return recurrent_binder(node, kKind);
}

constexpr NodeType kTypes[] = {
    {"GRU", 7, 6, recurrent_layer<RecurrentKind::kGru>},
    {"LSTM", 7, 8, recurrent_layer<RecurrentKind::kLstm>},
    {"RNN", 7, 6, recurrent_layer<RecurrentKind::kRnn>},
};

}  // namespace

NodeTable recurrent_nodes() { return kTypes; }

}  // namespace swath::graph
