// How an ONNX node becomes a call of an operator, in three stages:
//
//   Binder factory(NodeReader&)    once, at load: reads the attributes
//   Runner binder(Binding&)        for each set of input shapes: checks them, declares the outputs
//   void runner(const Operands&)   on each run: calls the operator, and allocates nothing
//
// Binders and runners are called from many threads at once. Errors get the node's name added.
// There is no layout pass: shapes are always ONNX's, and the layout is in the strides. A runner
// must take any strides, even if they differ from those that its binder saw.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/check.h"
#include "base/function_ref.h"
#include "graph/graph.h"
#include "graph/value.h"

namespace swath::ops {
struct BandStage;
}

namespace swath::graph {

class Binding;
class Operands;
class Program;

// May be empty, if the binder has left nothing to do.
using Runner = std::function<void(const Operands&)>;
using Binder = std::function<Runner(Binding&)>;

// A node with its names turned into indices of values. An absent one is -1.
struct Step {
  std::string name, op;
  // The node's own inputs, and then its captures.
  std::vector<int> inputs;
  int own_inputs = 0;
  std::vector<int> outputs;
  Binder binder;
  // As in `Node`.
  bool may_stream = false;

  bool has_input(int i) const { return i < own_inputs && inputs[i] >= 0; }
  bool has_output(int i) const { return i < std::ssize(outputs) && outputs[i] >= 0; }
};

// A graph in a node's attribute.
struct Subgraph {
  // Runs it for the node being bound. The results own their memory.
  std::vector<Value> run(const Binding& binding, std::vector<Value> arguments) const;

  std::vector<ValueInfo> inputs, outputs;
  std::shared_ptr<const Program> program;
  // What a loop's program was made from, if an output's type or shape is not declared.
  std::shared_ptr<const Graph> source;
  // Where its captures are among the step's inputs.
  std::vector<int> captures;
};

// A node with an attribute that its factory did not read is refused, so read even those that make
// no difference. Getters without a fallback refuse a node that lacks the attribute.
class NodeReader {
 public:
  using Constants = std::unordered_map<std::string, Tensor>;

  // Without constants the node is only being checked, and its binder will never be called.
  NodeReader(const Environment& environment, const Node& node, const Constants* constants)
      : environment_(environment), node_(node), constants_(constants) {}

  const Context& context() const { return environment_.context; }
  const ModelOptions& options() const { return environment_.options; }
  const std::string& op() const { return node_.op; }
  int opset() const { return node_.opset; }
  const Fused& fused() const { return node_.fused; }

  int inputs() const { return static_cast<int>(node_.inputs.size()); }
  int outputs() const { return static_cast<int>(node_.outputs.size()); }
  bool has_input(int i) const { return i < inputs() && !node_.inputs[i].empty(); }
  bool has_output(int i) const { return i < outputs() && !node_.outputs[i].empty(); }
  // An input that is known at load, such as weights to pack once. It has any strides. A factory
  // must also work without it.
  std::optional<Tensor> constant(int i) const;

  bool has(const std::string& name) const { return node_.attributes.contains(name); }
  void ignore(const std::string& name) { read_.insert(name); }
  int64_t integer(const std::string& name, std::optional<int64_t> fallback = {});
  bool flag(const std::string& name, bool fallback = false) { return integer(name, fallback) != 0; }
  float real(const std::string& name, std::optional<float> fallback = {});
  std::string string(const std::string& name, std::optional<std::string> fallback = {});
  // The position of a string among `choices`. The first is the default.
  int choice(const std::string& name, std::initializer_list<std::string_view> choices);
  // A list that is not there is empty.
  std::vector<int64_t> integers(const std::string& name);
  Dims dims(const std::string& name) { return Dims(integers(name)); }
  std::vector<float> reals(const std::string& name);
  std::vector<std::string> strings(const std::string& name);
  Tensor tensor(const std::string& name);
  // An integer that names one of ONNX's element types.
  DType dtype(const std::string& name, std::optional<DType> fallback = {});
  Subgraph subgraph(const std::string& name);

  std::vector<std::string> unread_attributes() const;

 private:
  template <class T>
  T get(const std::string& name, const char* kind, std::optional<T> fallback);

  const Environment& environment_;
  const Node& node_;
  const Constants* constants_;
  std::set<std::string> read_;
};

// The type with this number in ONNX's TensorProto, if Swath has it.
std::optional<DType> dtype_from_onnx(int64_t code);
// Such as "string" or "float8e4m3fn".
std::string onnx_type_name(int64_t code);

// Most nodes are bound once for a set of the model's input shapes, before any data exists. A binder
// that asks for contents that are not known by then is simply called again during each run, as are
// those of the nodes after it. A node whose inputs are all known is run at once and folds away.
class Binding {
 public:
  // Thrown through a binder by `value`. It is no `Error`, so nothing else catches it.
  struct ContentsUnknown {};

  struct Output {
    enum class Kind : uint8_t { kUndeclared, kNew, kAlias, kKnown };
    Kind kind = Kind::kUndeclared;
    Value value;
    // The input that it is an alias of, or that it may overwrite.
    int input = -1;
  };
  struct Placement {
    int input;
    MutableView part;
  };
  // What a binder declared.
  struct Result {
    std::vector<Output> outputs;
    std::vector<Placement> placements;
    std::string kernel;
    double flops = 0;
    const Subgraph* replacement = nullptr;
    std::shared_ptr<const ops::BandStage> band_stage;
  };

  // `known` says which values have contents. Null means all, and outputs then get memory at once.
  Binding(const Environment& environment, const RunOptions& run_options, const Step& step,
          std::span<const Value> values, const std::vector<bool>* known);

  const Context& context() const { return environment_.context; }
  const ModelOptions& options() const { return environment_.options; }
  const RunOptions& run_options() const { return run_options_; }
  int inputs() const { return step_.own_inputs; }
  int outputs() const { return static_cast<int>(step_.outputs.size()); }
  bool has_input(int i) const { return step_.has_input(i); }
  bool has_output(int i) const { return step_.has_output(i); }

  bool is_sequence(int i) const { return present(i).sequence != nullptr; }
  // An input's type, shape and strides. Its elements must not be read.
  const TensorView& input(int i) const;
  const TensorInfo& info(int i) const { return input(i).info(); }

  // An input's contents, which last only as long as this run: copy what is kept.
  const Value& value(int i) const;
  const Tensor& tensor(int i) const;
  const Sequence& sequence(int i) const;
  // The elements of an integer or bool input, in row-major order.
  std::vector<int64_t> integers(int i) const;
  Dims dims(int i) const { return Dims(integers(i)); }
  // The elements of an input of any type.
  std::vector<double> reals(int i) const;
  // For an input with exactly one element.
  int64_t integer(int i) const;
  double real(int i) const;
  // Position `index` of the step's inputs, for captures.
  const Value& captured(int index) const;

  // Each of these declares output `i`, and does nothing if the node has no such output.
  // New memory, with its axes in this order (see base/views.h); empty is row-major.
  MutableView output(int i, const TensorInfo& info, const Dims& order = {});
  // New memory, in the order of the largest input of the same rank.
  MutableView output_like_inputs(int i, const TensorInfo& info);
  // `view` was made from `input(source)` with base/views.h, and costs nothing to run.
  void alias(int i, int source, const TensorView& view);
  // A result that the binder worked out itself. It must own its memory.
  void set(int i, Value value);
  // Declares all outputs: they are those of a subgraph without inputs, whose steps the planner
  // puts in this one's place.
  void replace_with(const Subgraph& subgraph);

  // Refuses a tensor past the model's limit. `output` does this itself.
  void require_within_limit(const TensorInfo& info) const;
  // Says that the runner still works if output 0 is exactly this input's memory.
  void may_overwrite(int input);
  // Asks for an input to be produced directly in `part`, a view made from output 0. The runner can
  // tell whether it was with `same_elements`.
  void prefer_placed(int input, const MutableView& part);
  // Offers another way to compute output 0 from input 0 and any `Fused::kResidual`. The stage may
  // refer to whatever the binder keeps alive.
  void allow_bands(FunctionRef<std::optional<ops::BandStage>()> make);
  // For profiles: `explain` gives the operator's explanation, which starts with its kernel.
  void describe(FunctionRef<std::string()> explain, double flops = 0);

  Result& result() { return result_; }

 private:
  const Value& present(int i) const;
  void declare(int i, Output output);

  const Environment& environment_;
  const RunOptions& run_options_;
  const Step& step_;
  std::span<const Value> values_;
  const std::vector<bool>* known_;
  Result result_;
};

class Operands {
 public:
  Operands(const Context& context, const Step& step, std::span<const Value> values)
      : context_(context), step_(step), values_(values) {}

  const Context& context() const { return context_; }
  int inputs() const { return step_.own_inputs; }
  bool has_input(int i) const { return step_.has_input(i); }
  bool has_output(int i) const { return step_.has_output(i); }
  const TensorView& input(int i) const;
  const MutableView& output(int i = 0) const;
  std::optional<TensorView> optional_input(int i) const {
    return has_input(i) ? std::optional(input(i)) : std::nullopt;
  }

 private:
  const Context& context_;
  const Step& step_;
  std::span<const Value> values_;
};

// Binds an operator that takes the node's first `kInputs` inputs and gives its one output.
template <int kInputs, class Operator>
Runner bind_operator(Binding& binding, const Operator& op) {
  return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>)->Runner {
    binding.output_like_inputs(0, op.validate(binding.info(kIndex)...).value());
    if constexpr (requires { op.explain(binding.info(kIndex)...); }) {
      binding.describe([&] { return op.explain(binding.info(kIndex)...); });
    }
    return [op](const Operands& io) { op.run(io.input(kIndex)..., io.output()); };
  }
  (std::make_integer_sequence<int, kInputs>());
}

struct NodeType {
  static constexpr int kAnyNumber = 1 << 30;

  const char* op;
  // The oldest operator set whose definition the factory follows. It takes all later ones.
  int since;
  int max_inputs;
  Binder (*factory)(NodeReader&);
};

// Each file in this folder has one table, which registry.cc lists.
using NodeTable = std::span<const NodeType>;

}  // namespace swath::graph
