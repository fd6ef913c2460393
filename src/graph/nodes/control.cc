// Nodes that run subgraphs. Their outputs' shapes depend on data, so each does its work as it is
// bound: while planning if its inputs are known by then, or else during the run. Each run of a
// subgraph looks for cancellation. An If whose condition follows from shapes costs a run nothing.
#include <limits>

#include "base/views.h"
#include "graph/dry_run.h"
#include "graph/nodes/node.h"
#include "graph/sketch.h"
#include "graph/steps/step.h"
#include "ops/movement/shared_with_nodes.h"

namespace swath::graph {
namespace {

const Tensor& as_tensor(const Value& value) {
  require(!value.sequence, "the subgraph gives a sequence where a tensor is needed");
  return value.tensor;
}

void require_trips(const Binding& binding, int64_t trips) {
  const int64_t limit = binding.options().limits.loop_trips;
  require(trips <= limit, "it repeats past the limit of ", limit, " loop trips");
}

// Inputs [first, last), in memory of their own: a loop without trips hands them on as they are.
std::vector<Value> owned_inputs(const Binding& binding, int first, int last) {
  std::vector<Value> values;
  for (int i = first; i < last; ++i) {
    const Value& value = binding.value(i);
    values.push_back(value.sequence ? value : owned_copy(binding.context(), value.tensor));
  }
  return values;
}

Runner set_outputs(Binding& binding, const std::vector<Value>& values) {
  for (int i = 0; i < std::ssize(values); ++i) binding.set(i, values[i]);
  return {};
}

// What one output of a subgraph gives on each trip.
class Pile {
 public:
  explicit Pile(const ValueInfo& declared)
      : declared_(&declared), part_{declared.dtype.value_or(DType::kFloat32), {}} {
    if (!declared.shape || std::ssize(*declared.shape) > kMaxRank) return;
    for (const auto& length : *declared.shape) {
      part_.shape.push_back(std::max<int64_t>(length.size, 0));
    }
  }

  // Fills in what the declaration leaves out.
  void expect(const TensorInfo& part) {
    part_.dtype = part.dtype;
    if (!declared_->shape) part_.shape = part.shape;
  }

  void add(const Binding& binding, const Value& value) {
    const Tensor& part = parts_.emplace_back(as_tensor(value));
    binding.require_within_limit({part.dtype(), with_axis(part.shape(), 0, std::ssize(parts_))});
  }

  Tensor stacked(const Context& context, int64_t axis = 0, bool reversed = false) const {
    std::vector<TensorView> views(parts_.begin(), parts_.end());
    if (reversed) std::reverse(views.begin(), views.end());
    if (!views.empty()) return stack(context, views, axis);
    const int first = normalize_axis("stack", axis, part_.shape.rank() + 1);
    return Tensor({part_.dtype, with_axis(part_.shape, first, 0)});
  }

 private:
  const ValueInfo* declared_;
  // What a trip would give, for when there is none. Free lengths are 0, as in ONNX Runtime.
  TensorInfo part_;
  std::vector<Tensor> parts_;
};

// A body's outputs: first those that it carries to its next trip, then those that pile up.
struct Trips {
  Trips(const Subgraph& body, std::vector<Value> initial) : carried(std::move(initial)) {
    for (size_t i = carried.size(); i < body.outputs.size(); ++i) {
      piles.emplace_back(body.outputs[i]);
    }
  }

  void record(const Binding& binding, std::vector<Value> results) {
    for (size_t i = 0; i < piles.size(); ++i) piles[i].add(binding, results[carried.size() + i]);
    results.resize(carried.size());
    carried = std::move(results);
  }

  // In place of any trip, works out what a first one with these arguments would pile up.
  void foresee(const Binding& binding, const Subgraph& body, const std::vector<Value>& arguments) {
    if (body.source == nullptr || piles.empty() || arguments.size() != body.inputs.size()) return;
    std::vector<Value> captures;
    for (const int index : body.captures) captures.push_back(binding.captured(index));
    const auto parts =
        foresee_outputs({binding.context(), binding.options()}, *body.source, arguments, captures);
    for (size_t i = 0; i < piles.size(); ++i) {
      if (const auto& part = parts[carried.size() + i]) piles[i].expect(*part);
    }
  }

  std::vector<Value> carried;
  std::vector<Pile> piles;
};

Binder branch(NodeReader& node) {
  const auto read = [&](const char* name) {
    Subgraph graph = node.subgraph(name);
    require(graph.inputs.empty() && std::ssize(graph.outputs) == node.outputs(), name, " has ",
            graph.inputs.size(), " inputs and ", graph.outputs.size(),
            " outputs; it must have 0 and ", node.outputs());
    return graph;
  };
  return [if_true = read("then_branch"), if_false = read("else_branch")](Binding& binding) {
    return BranchWork{binding.integer(0) != 0 ? &if_true : &if_false};
  };
}

template <class T>
Tensor one_element(const ValueInfo& declared, T value) {
  return Tensor::of<T>(loop_control_shape(declared), {value});
}

bool is_true(const Value& value) {
  const Tensor& condition = as_tensor(value);
  require(condition.dtype() == DType::kBool && condition.elements() == 1, "the condition is ",
          condition.info(), "; it must be one bool");
  return *static_cast<const uint8_t*>(condition.data()) != 0;
}

Binder loop(NodeReader& node) {
  Subgraph body = node.subgraph("body");
  const int inputs = std::max(node.inputs(), 2);
  require(std::ssize(body.inputs) == inputs && std::ssize(body.outputs) >= inputs - 1,
          "its body has ", body.inputs.size(), " inputs and ", body.outputs.size(),
          " outputs, which does not suit ", inputs - 2, " carried values");
  return [body = std::move(body)](Binding& binding) {
    const int64_t count =
        binding.has_input(0) ? binding.integer(0) : std::numeric_limits<int64_t>::max();
    // A loop with only a count ignores its body's condition.
    const bool only_counts = binding.has_input(0) && !binding.has_input(1);
    if (only_counts) require_trips(binding, count);
    std::vector<Value> initial = owned_inputs(binding, 2, binding.inputs());
    const bool starts = !binding.has_input(1) || binding.integer(1) != 0;
    initial.emplace(initial.begin(), one_element(body.inputs[1], starts));

    Trips trips(body, std::move(initial));
    const auto arguments = [&](int64_t trip) {
      std::vector<Value> values = trips.carried;
      values.emplace(values.begin(), one_element(body.inputs[0], trip));
      return values;
    };
    if (count <= 0 || !starts) trips.foresee(binding, body, arguments(0));
    for (int64_t trip = 0; trip < count && (only_counts || is_true(trips.carried[0])); ++trip) {
      require_trips(binding, trip + 1);
      trips.record(binding, body.run(binding, arguments(trip)));
    }
    std::vector<Value> outputs(trips.carried.begin() + 1, trips.carried.end());
    for (const Pile& pile : trips.piles) outputs.emplace_back(pile.stacked(binding.context()));
    return set_outputs(binding, outputs);
  };
}

class Scan {
 public:
  explicit Scan(NodeReader& node) : body_(node.subgraph("body")), is_batched_(node.opset() < 9) {
    const int inputs = node.inputs() - (is_batched_ ? 1 : 0);
    const int64_t scanned = node.integer("num_scan_inputs");
    require(scanned >= 1 && scanned <= inputs, "num_scan_inputs is ", scanned, ", but there are ",
            inputs, " inputs");
    states_ = inputs - static_cast<int>(scanned);
    const int64_t piles = std::ssize(body_.outputs) - states_;
    require(piles >= 0, "its body has ", body_.outputs.size(), " outputs for ", states_, " states");
    const auto list = [&](const char* name, int64_t count) {
      std::vector<int64_t> values = node.integers(name);
      if (values.empty()) values.resize(count);
      require(std::ssize(values) == count, name, " has ", values.size(), " numbers, not ", count);
      return values;
    };
    input_axes_ = list("scan_input_axes", scanned);
    input_reversed_ = list(is_batched_ ? "directions" : "scan_input_directions", scanned);
    output_axes_ = list("scan_output_axes", piles);
    output_reversed_ = list("scan_output_directions", piles);
  }

  Runner operator()(Binding& binding) const {
    const std::vector<Value> inputs = owned_inputs(binding, is_batched_ ? 1 : 0, binding.inputs());
    return set_outputs(binding, is_batched_ ? scan_batch(binding, inputs) : scan(binding, inputs));
  }

 private:
  std::vector<Value> scan(const Binding& binding, const std::vector<Value>& inputs) const {
    std::vector<std::pair<Tensor, int>> scanned;
    int64_t length = 0;
    for (size_t i = 0; i < input_axes_.size(); ++i) {
      const Tensor& x = as_tensor(inputs[states_ + i]);
      const int axis = normalize_axis("scan", input_axes_[i], x.rank());
      if (i == 0) length = x.shape()[axis];
      require(x.shape()[axis] == length, "one input has ", length, " steps and another has ",
              x.shape()[axis]);
      scanned.emplace_back(input_reversed_[i] != 0 ? sliced(x, axis, length - 1, length, -1) : x,
                           axis);
    }
    require_trips(binding, length);

    Trips trips(body_, {inputs.begin(), inputs.begin() + states_});
    if (length == 0) {
      std::vector<Value> arguments = trips.carried;
      for (const auto& [x, axis] : scanned) {
        arguments.emplace_back(uniform_tensor({x.dtype(), without_axis(x.shape(), axis)}));
      }
      trips.foresee(binding, body_, arguments);
    }
    for (int64_t trip = 0; trip < length; ++trip) {
      std::vector<Value> arguments = trips.carried;
      for (const auto& [x, axis] : scanned) arguments.emplace_back(selected(x, axis, trip));
      trips.record(binding, body_.run(binding, std::move(arguments)));
    }
    for (size_t i = 0; i < trips.piles.size(); ++i) {
      trips.carried.emplace_back(
          trips.piles[i].stacked(binding.context(), output_axes_[i], output_reversed_[i] != 0));
    }
    return std::move(trips.carried);
  }

  // Opset 8 puts a batch axis on everything. Steps past an item's own length give zeros.
  std::vector<Value> scan_batch(const Binding& binding, const std::vector<Value>& inputs) const {
    const Shape& shape = as_tensor(inputs.back()).shape();
    require(shape.rank() >= 2, "an input is ", shape, "; it needs a batch and a time axis");
    require_trips(binding, std::max(shape[0], product(shape, 0, 2)));
    const std::vector<int64_t> lengths =
        binding.has_input(0) ? binding.integers(0) : std::vector(shape[0], shape[1]);
    require(std::ssize(lengths) == shape[0], "there are ", lengths.size(),
            " lengths for a batch of ", shape[0]);

    if (shape[0] == 0) return scan_no_batch(binding, inputs);

    Trips items(body_, {});
    for (int64_t item = 0; item < shape[0]; ++item) {
      const int64_t length = lengths[item];
      require(length >= 0 && length <= shape[1], "a length is ", length, "; it must be 0 to ",
              shape[1]);
      std::vector<Value> values;
      for (const Value& input : inputs) {
        const Tensor& x = as_tensor(input);
        const int shared_axes = std::ssize(values) < states_ ? 1 : 2;
        require(x.rank() >= shared_axes &&
                    std::equal(shape.begin(), shape.begin() + shared_axes, x.shape().begin()),
                "the inputs ", x.shape(), " and ", shape, " do not start alike");
        values.emplace_back(selected(shared_axes == 1 ? x : sliced(x, 1, 0, length), 0, item));
      }
      values = scan(binding, values);
      for (size_t i = states_; i < values.size(); ++i) {
        Tensor& pile = values[i].tensor;
        PadOptions missing{Dims::filled(pile.rank(), 0), Dims::filled(pile.rank(), 0)};
        missing.after[0] = shape[1] - length;
        binding.require_within_limit(Pad(binding.context(), missing).validate(pile.info()).value());
        pile = pad(binding.context(), pile, missing);
      }
      items.record(binding, std::move(values));
    }
    std::vector<Value> outputs;
    for (const Pile& pile : items.piles) outputs.emplace_back(pile.stacked(binding.context()));
    return outputs;
  }

  // The states stay empty, and a scan of no steps tells the form of the other outputs.
  std::vector<Value> scan_no_batch(const Binding& binding, const std::vector<Value>& inputs) const {
    std::vector<Value> item;
    for (const Value& input : inputs) {
      TensorInfo x = as_tensor(input).info();
      const bool is_state = std::ssize(item) < states_;
      require(x.shape.rank() >= (is_state ? 1 : 2) && x.shape[0] == 0, "an input is ", x,
              ", but the batch is empty");
      x.shape = without_axis(x.shape, 0);
      if (!is_state) x.shape[0] = 0;
      item.emplace_back(uniform_tensor(x));
    }
    std::vector<Value> outputs = scan(binding, item);
    for (int i = 0; i < std::ssize(outputs); ++i) {
      TensorInfo y = outputs[i].tensor.info();
      if (i >= states_) y.shape[0] = inputs.back().tensor.shape()[1];
      outputs[i] = Tensor({y.dtype, with_axis(y.shape, 0, 0)});
    }
    return outputs;
  }

  Subgraph body_;
  bool is_batched_;
  int states_;
  std::vector<int64_t> input_axes_, input_reversed_, output_axes_, output_reversed_;
};

Binder scan(NodeReader& node) { return Scan(node); }

Binder sequence_map(NodeReader& node) {
  return [body = node.subgraph("body")](Binding& binding) {
    const size_t length = binding.sequence(0).size();
    std::vector<Sequence> mapped(body.outputs.size());
    for (size_t at = 0; at < length; ++at) {
      std::vector<Value> arguments;
      for (int i = 0; i < binding.inputs(); ++i) {
        const Value& input = binding.value(i);
        require(!input.sequence || input.sequence->size() == length, "input ", i,
                " is not as long as the first, which has ", length, " tensors");
        arguments.push_back(input.sequence ? (*input.sequence)[at] : input);
      }
      const std::vector<Value> results = body.run(binding, std::move(arguments));
      for (size_t i = 0; i < mapped.size(); ++i) mapped[i].push_back(as_tensor(results[i]));
    }
    return set_outputs(binding, {mapped.begin(), mapped.end()});
  };
}

constexpr NodeType kTypes[] = {
    {"If", 1, 1, branch},
    {"Loop", 1, NodeType::kAnyNumber, loop},
    {"Scan", 8, NodeType::kAnyNumber, scan},
    {"SequenceMap", 17, NodeType::kAnyNumber, sequence_map},
};

}  // namespace

NodeTable control_nodes() { return kTypes; }

}  // namespace swath::graph
