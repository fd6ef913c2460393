// The binders hold each operator's rules, so a node is simply bound to its inputs' sketches. When
// that fails and some lengths were only guessed, it is bound again with other lengths, to learn
// whether the guess was at fault, and to find outputs to go on with.
#include "graph/sketch.h"

#include "base/dtypes.h"
#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/movement/shared_with_nodes.h"

namespace swath::graph {
namespace {

using Doubt = Sketch::Doubt;
using Contents = Sketch::Contents;
using Sketches = std::vector<Sketch>;

// Binders see the contents of tensors up to the first size, and nodes are run for results up to the
// second. That covers arithmetic on shapes, and keeps weights from being packed.
constexpr int64_t kMostElementsRead = 1 << 16;
constexpr int64_t kMostElementsComputed = 1 << 10;

// Stand-ins for a free length. The last is large, and has many divisors.
constexpr int64_t kTrialLengths[] = {1, 2, 240};
constexpr int kMostTrialAxes = 5;
constexpr int kMostOptionalInputs = 9;

bool is_readable(const Sketch& sketch, Contents least_sure) {
  return sketch.contents <= least_sure &&
         (sketch.value.sequence || sketch.value.tensor.elements() <= kMostElementsRead);
}

// Such as a shape, or a list of axes.
bool is_integer_list(const Sketch& sketch) {
  const Tensor& tensor = sketch.value.tensor;
  return !sketch.value.sequence && tensor.rank() == 1 && is_integer(tensor.dtype());
}

// Many long axes would make a shape too large.
Shape trial_shape(int rank, int64_t length) {
  return Dims::filled(rank, rank > kMostTrialAxes ? std::min<int64_t>(length, 12) : length);
}

// Takes another length on every axis, and another rank, as far as those are in doubt.
Sketch resized(Sketch sketch, int rank, int64_t length) {
  if (sketch.doubt == Doubt::kNone || sketch.value.sequence) return sketch;
  const Tensor& old = sketch.value.tensor;
  const Shape shape = trial_shape(sketch.doubt == Doubt::kRank ? rank : old.rank(), length);
  sketch.value = uniform_tensor({old.dtype(), shape});
  return sketch;
}

std::string without_shapes(std::string_view message) {
  bool in_shape = false;
  std::string rest;
  for (const char letter : message) {
    if (letter == '[' || letter == ']') in_shape = letter == '[';
    if (!in_shape) rest += letter;
  }
  return rest;
}

// A refusal of a rank shows the whole shape, and ends by saying which axes are needed.
bool is_about_rank(std::string_view reason) {
  return reason.ends_with(" axes") || reason.ends_with(" axes or more") ||
         reason.ends_with(" axis");
}

class NodeTrial {
 public:
  NodeTrial(const Environment& environment, const Node& node, const Sketches& inputs)
      : environment_(environment), node_(node), inputs_(inputs) {
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (!node.inputs[i].empty()) present_.push_back(i);
    }
    for (const int i : present_) doubt_ = std::max(doubt_, inputs[i].doubt);
  }

  Sketches outputs() const {
    if (doubt_ == Doubt::kType) return Sketches(node_.outputs.size());
    Constants constants;
    for (const int i : present_) {
      if (is_readable(inputs_[i], Contents::kExact) && !inputs_[i].value.sequence) {
        constants[node_.inputs[i]] = inputs_[i].value.tensor;
      }
    }
    const Step step = make(constants);
    const Attempt sure = bind(step, inputs_, Contents::kExact);
    if (sure.outputs) return finished(step, *sure.outputs, doubt_);
    if (!sure.reason.empty() && is_certain(step, sure.reason)) throw Error(sure.reason);

    // The length of a list that a binder reads may be the rank of its result.
    Doubt doubt = std::max(doubt_, Doubt::kLengths);
    for (const int i : present_) {
      if (is_integer_list(inputs_[i]) && inputs_[i].doubt != Doubt::kNone) doubt = Doubt::kRank;
    }
    const Attempt guessed = bind(step, inputs_, Contents::kGuessed);
    if (guessed.outputs) return finished(step, *guessed.outputs, doubt);
    const std::optional<Outputs> any = bind_somehow();
    return any ? sketches_of(*any, doubt) : Sketches(node_.outputs.size());
  }

 private:
  using Outputs = std::vector<DeclaredOutput>;

  // With neither, the binder wanted contents that it could not have.
  struct Attempt {
    std::optional<Outputs> outputs;
    std::string reason;
  };

  // Its values are the inputs that are present, and then the outputs.
  Step make(const Constants& constants) const {
    Step step = make_step(environment_, node_, constants, [](const std::string&) { return 0; });
    int next = 0;
    for (; next < std::ssize(present_); ++next) {
      if (step.has_input(present_[next])) step.inputs[present_[next]] = next;
    }
    for (int& output : step.outputs) output = output < 0 ? output : next++;
    return step;
  }

  std::vector<Value> values_of(const Sketches& inputs) const {
    std::vector<Value> values(present_.size() + node_.outputs.size());
    for (size_t at = 0; at < present_.size(); ++at) values[at] = inputs[present_[at]].value;
    return values;
  }

  Attempt bind(const Step& step, const Sketches& inputs, Contents least_sure) const {
    const std::vector<Value> values = values_of(inputs);
    std::vector<bool> known(values.size());
    for (size_t at = 0; at < present_.size(); ++at) {
      known[at] = is_readable(inputs[present_[at]], least_sure);
    }
    const RunOptions options;
    const Run run{options};
    Binding binding(environment_, run, step, values, &known);
    try {
      bind_step(step, binding);
    } catch (const Binding::ContentsUnknown&) {
      return {};
    } catch (const Error& error) {
      return {std::nullopt, error.what()};
    }
    return {Outputs(binding.declared().begin(), binding.declared().end()), ""};
  }

  // Whether the node is refused in the same words for other lengths, and other ranks if those are
  // in doubt. A message about lengths shows them, so it would change.
  bool is_certain(const Step& step, const std::string& reason) const {
    if (doubt_ == Doubt::kNone) return true;
    const bool ranks_vary = doubt_ == Doubt::kRank;
    const bool shows_shapes = !ranks_vary && is_about_rank(reason);
    const auto is_refused_alike = [&](const Sketches& others) {
      const std::string other = bind(step, others, Contents::kExact).reason;
      return shows_shapes ? without_shapes(other) == without_shapes(reason) : other == reason;
    };
    for (int rank = 0; rank <= (ranks_vary ? kMostTrialAxes : 0); ++rank) {
      for (const int64_t length : kTrialLengths) {
        Sketches others = inputs_;
        for (const int i : present_) others[i] = resized(inputs_[i], rank, length);
        if (!is_refused_alike(others)) return false;
      }
    }
    // An empty tensor may stand for an optional input that is left out.
    for (const int i : present_) {
      if (i >= kMostOptionalInputs) break;
      Sketches others = inputs_;
      others[i] = resized(inputs_[i], 1, 0);
      if (!is_refused_alike(others)) return false;
    }
    return true;
  }

  // Outputs of the right types and ranks, from made-up inputs: first only those that are in doubt,
  // and then all.
  std::optional<Outputs> bind_somehow() const {
    const Step step = make({});
    for (const bool replaces_all : {false, true}) {
      for (const int64_t length : {kTrialLengths[0], kTrialLengths[2]}) {
        for (const double number : {1, 0}) {
          Sketches others = inputs_;
          for (const int i : present_) make_up(others[i], replaces_all, length, number);
          Attempt attempt = bind(step, others, Contents::kGuessed);
          if (attempt.outputs) return std::move(attempt.outputs);
        }
      }
    }
    return std::nullopt;
  }

  static void make_up(Sketch& input, bool even_if_exact, int64_t length, double number) {
    if (input.value.sequence || (input.contents == Contents::kExact && !even_if_exact)) return;
    TensorInfo info = input.value.tensor.info();
    const bool keeps_shape =
        input.doubt == Doubt::kNone && (info.elements() == 0 || is_integer_list(input) ||
                                        (info.shape.rank() == 1 && !even_if_exact));
    if (!keeps_shape) info.shape = trial_shape(info.shape.rank(), length);
    input = {uniform_tensor(info, number), input.doubt, Contents::kGuessed};
  }

  Sketches sketches_of(const Outputs& outputs, Doubt doubt) const {
    // Squeeze without a list drops the axes that happen to have one element.
    const bool may_drop_axes = node_.op == "Squeeze" && !node_.attributes.contains("axes") &&
                               (present_.size() < 2 || inputs_[1].value.tensor.elements() == 0);
    Sketches sketches;
    for (const DeclaredOutput& output : outputs) {
      Sketch& sketch = sketches.emplace_back(Sketch{output.value, doubt});
      if (output.kind == DeclaredOutput::Kind::kKnown) {
        sketch.contents = doubt == Doubt::kNone ? Contents::kExact : Contents::kGuessed;
      }
      if (doubt == Doubt::kNone) continue;
      // The tensors of a sequence need not have one rank.
      if (may_drop_axes || output.value.sequence) sketch.doubt = Doubt::kRank;
      // A doubt about lengths is one about the contents of a shape.
      if (node_.op == "Shape")
        sketch.doubt = doubt == Doubt::kRank ? Doubt::kLengths : Doubt::kNone;
      if (node_.op == "Size") sketch.doubt = Doubt::kNone;
    }
    return sketches;
  }

  // Also runs the node, if its inputs have contents and its results are small.
  Sketches finished(const Step& step, const Outputs& outputs, Doubt doubt) const {
    Sketches sketches = sketches_of(outputs, doubt);
    const bool is_sure = doubt == Doubt::kNone && !step.operation->is_random;
    Contents contents = is_sure ? Contents::kExact : Contents::kGuessed;
    for (const int i : present_) {
      if (!is_readable(inputs_[i], Contents::kGuessed)) return sketches;
      contents = std::max(contents, inputs_[i].contents);
    }
    for (const Sketch& sketch : sketches) {
      if (sketch.value.tensor.elements() > kMostElementsComputed) return sketches;
    }
    std::vector<Value> values = values_of(inputs_);
    try {
      evaluate_step(environment_, {RunOptions()}, step, values);
    } catch (const Error&) {
      if (contents == Contents::kExact) throw;
      return sketches;
    }
    for (int i = 0; i < std::ssize(sketches); ++i) {
      if (!step.has_output(i) || sketches[i].contents != Contents::kUnknown) continue;
      sketches[i].value = values[step.outputs[i]];
      sketches[i].contents = contents;
    }
    return sketches;
  }

  const Environment& environment_;
  const Node& node_;
  const Sketches& inputs_;
  // The positions of the inputs that the node has.
  std::vector<int> present_;
  // The greatest among them.
  Doubt doubt_ = Doubt::kNone;
};

}  // namespace

Tensor uniform_tensor(const TensorInfo& info, double number) {
  require_addressable(info.shape);
  return broadcast_to(Tensor::copy_of(ops::Scalar("tensor", info.dtype, number).view()),
                      info.shape);
}

std::vector<Sketch> sketch_outputs(const Environment& environment, const Node& node,
                                   const std::vector<Sketch>& inputs) {
  return NodeTrial(environment, node, inputs).outputs();
}

}  // namespace swath::graph
