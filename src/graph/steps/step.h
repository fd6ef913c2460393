// A step is a node whose names have become indices of values. Errors come out with its name in
// front.
#pragma once

#include "base/check.h"
#include "base/function_ref.h"
#include "graph/graph.h"
#include "graph/steps/work.h"
#include "graph/value.h"

namespace swath::graph {

class Binding;
using Binder = std::function<Work(Binding&)>;

// All of a step but its operands. The copies of a step in plans share it.
struct Operation {
  std::string name, op;
  // The step's inputs after these are its captures.
  int own_inputs = 0;
  Binder binder{};
  // The node's `fingerprint`. Empty if this step must not be merged with an equal one.
  std::string fingerprint{};
  // As in nodes/random.h.
  bool is_random = false;
};

struct Step {
  bool has_input(int i) const { return i < operation->own_inputs && inputs[i] >= 0; }
  bool has_output(int i) const { return i < std::ssize(outputs) && outputs[i] >= 0; }

  std::shared_ptr<const Operation> operation;
  // An absent one is -1, and so are weights that the operation holds itself.
  std::vector<int> inputs, outputs;
};

struct BoundStep {
  Step step;
  Work work;
};

// What a binder has said of an output.
struct DeclaredOutput {
  enum class Kind : uint8_t { kUndeclared, kNew, kView, kKnown };

  Kind kind = Kind::kUndeclared;
  // For a new one, a placeholder.
  Value value;
  // For a view, the input that it is a view of. For a new one, any input that it extends.
  int source = -1;
};

// A step's tensors. While it is being planned, most are placeholders.
class Operands {
 public:
  Operands(const Context& context, const Step& step, std::span<const Value> values)
      : context_(context), step_(step), values_(values) {}

  const Context& context() const { return context_; }
  const Step& step() const { return step_; }
  // Those of another step of the same plan.
  Operands of(const Step& other) const { return {context_, other, values_}; }

  int inputs() const { return step_.operation->own_inputs; }
  bool has_input(int i) const { return step_.has_input(i); }
  bool has_output(int i) const { return step_.has_output(i); }
  const TensorView& input(int i) const;
  const MutableView& output(int i = 0) const;
  std::optional<TensorView> optional_input(int i) const {
    return has_input(i) ? std::optional(input(i)) : std::nullopt;
  }
  std::optional<MutableView> optional_output(int i) const {
    return has_output(i) ? std::optional(output(i)) : std::nullopt;
  }

 private:
  const Context& context_;
  const Step& step_;
  std::span<const Value> values_;
};

// What an error from that step starts with.
inline std::string subject_of(const Step& step) {
  return text("node '", step.operation->name, "' (", step.operation->op, "): ");
}

template <class Function>
auto as_step(const Step& step, const Function& function) {
  try {
    return function();
  } catch (const Error& error) {
    fail(subject_of(step), error.what());
  }
}

// `index_of` numbers the node's inputs, captures and outputs, in that order.
Step make_step(const Environment& environment, const Node& node, const Constants& constants,
               FunctionRef<int(const std::string&)> index_of);

Work bind_step(const Step& step, Binding& binding);

// Runs a step whose inputs all have contents, and puts its outputs, newly allocated, in `values`.
void run_alone(const Context& context, const BoundStep& bound,
               std::span<const DeclaredOutput> declared, std::span<Value> values);

// The same for a step that has yet to be bound.
void evaluate_step(const Environment& environment, const Run& run, const Step& step,
                   std::span<Value> values);

// A dense copy, made on the context's threads.
Tensor owned_copy(const Context& context, const TensorView& view);

}  // namespace swath::graph
