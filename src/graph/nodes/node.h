// How an ONNX node becomes a call of an operator, in two stages:
//
//   Binder factory(NodeReader&)    once, at load: reads the attributes
//   Work binder(Binding&)          for each set of input shapes: checks them, declares the outputs,
//                                  and says what is left to do in each run (see steps/work.h)
//
// A product's weights are packed later, when its step is lowered. Binders and runners are called
// from many threads at once, and their errors get the node's name added. There is no layout pass:
// shapes are always ONNX's, and the layout is in the strides. The work must suit any strides, even
// if they differ from those that its binder saw.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/steps/step.h"

namespace swath::graph {

class Program;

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
  // Without constants the node is only being checked, and its binder will never be called.
  NodeReader(const Environment& environment, const Node& node, const Constants* constants)
      : environment_(environment), node_(node), constants_(constants) {}

  const Context& context() const { return environment_.context; }
  const ModelOptions& options() const { return environment_.options; }
  const std::string& op() const { return node_.op; }
  int opset() const { return node_.opset; }

  int inputs() const { return static_cast<int>(node_.inputs.size()); }
  int outputs() const { return static_cast<int>(node_.outputs.size()); }
  bool has_input(int i) const { return i < inputs() && !node_.inputs[i].empty(); }
  bool has_output(int i) const { return i < outputs() && !node_.outputs[i].empty(); }
  const std::string& output_name(int i) const { return node_.outputs[i]; }
  // An input that is known at load, or null. A factory must also work without it.
  const Constant* constant(int i) const;
  // The same, for weights that the binder keeps. The step then lacks that input, so that no plan
  // holds on to the copy that was loaded.
  const Constant* take(int i);
  bool is_taken(int i) const { return taken_.contains(i); }
  // What `make` gives, or gave for an equal node on the same constants if that is still in use.
  template <class T>
  std::shared_ptr<const T> shared(FunctionRef<T()> make) const {
    return std::static_pointer_cast<const T>(environment_.store->shared(
        node_, *constants_, [&] { return std::make_shared<const T>(make()); }));
  }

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
  // That of a fused node; the identity if it has none.
  Activation activation();
  Subgraph subgraph(const std::string& name);

  std::vector<std::string> unread_attributes() const;
  void require_all_read() const;

 private:
  template <class T>
  T get(const std::string& name, const char* kind, std::optional<T> fallback);

  const Environment& environment_;
  const Node& node_;
  const Constants* constants_;
  std::set<std::string> read_;
  std::set<int> taken_;
};

// Most nodes are bound once for a set of the model's input shapes, before any data exists. A binder
// that asks for contents that are not known by then is called again during each run, and the nodes
// after it are planned for the shapes that it gives. A small node whose inputs are all known is run
// at once and folds away.
class Binding {
 public:
  // Thrown through a binder by `value`. It is no `Error`, so nothing else catches it.
  struct ContentsUnknown {};

  // `known` says which values have contents. Null means all.
  Binding(const Environment& environment, const Run& run, const Step& step,
          std::span<const Value> values, const std::vector<bool>* known);

  const Context& context() const { return environment_.context; }
  const ModelOptions& options() const { return environment_.options; }
  const Run& run() const { return run_; }
  int inputs() const { return step_.operation->own_inputs; }
  int outputs() const { return static_cast<int>(step_.outputs.size()); }
  bool has_input(int i) const { return step_.has_input(i); }
  bool has_output(int i) const { return step_.has_output(i); }

  bool is_sequence(int i) const { return present(i).sequence != nullptr; }
  // An input's type, shape and strides. Its elements must not be read.
  const TensorView& input(int i) const;
  const TensorInfo& info(int i) const { return input(i).info(); }
  std::optional<TensorView> optional_input(int i) const {
    return has_input(i) ? std::optional(input(i)) : std::nullopt;
  }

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
  void output(int i, const TensorInfo& info, const Dims& order = {});
  // New memory, in the order of the largest input of the same rank.
  void output_like_inputs(int i, const TensorInfo& info);
  // Says that new output `i` starts with the elements of input `source`. In a session the two may
  // then be the same memory, so the work must copy them only if they are not in place.
  void extends(int i, int source);
  // `view` was made from `input(source)` with base/views.h, and costs nothing to run.
  void alias(int i, int source, const TensorView& view);
  // A result that the binder worked out itself. It must own its memory.
  void set(int i, Value value);

  // Refuses a tensor past the model's limit. `output` does this itself.
  void require_within_limit(const TensorInfo& info) const;

  std::span<const DeclaredOutput> declared() const { return declared_; }

 private:
  const Value& present(int i) const;
  void declare(int i, DeclaredOutput output);

  const Environment& environment_;
  const Run& run_;
  const Step& step_;
  std::span<const Value> values_;
  const std::vector<bool>* known_;
  std::vector<DeclaredOutput> declared_;
};

// Declares the one output of an operator that takes the node's first `kInputs` inputs.
template <int kInputs, class Operator>
void declare_result(Binding& binding, const Operator& op) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    binding.output_like_inputs(0, op.validate(binding.info(kIndex)...).value());
  }
  (std::make_integer_sequence<int, kInputs>());
}

// The same, and gives a closure that calls it.
template <int kInputs, class Operator>
Closure bind_operator(Binding& binding, const Operator& op) {
  declare_result<kInputs>(binding, op);
  return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    Closure closure{[op](const Operands& io) { op.run(io.input(kIndex)..., io.output()); }};
    if constexpr (requires { op.explain(binding.info(kIndex)...); }) {
      closure.kernel = op.explain(binding.info(kIndex)...);
    }
    return closure;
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
