#include "graph/step.h"

#include "graph/nodes/registry.h"
#include "ops/movement/copy.h"

namespace swath::graph {
namespace {

template <class Work>
auto as_step(const Step& step, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("node '", step.name, "' (", step.op, "): ", error.what());
  }
}

}  // namespace

Step make_step(const Environment& environment, const Node& node,
               const NodeReader::Constants& constants,
               FunctionRef<int(const std::string&)> index_of) {
  Step step{.name = display_name(node),
            .op = node.op + node.fused.label,
            .own_inputs = static_cast<int>(node.inputs.size()),
            .may_stream = node.may_stream};
  const auto number = [&](const std::vector<std::string>& names, std::vector<int>& indices) {
    for (const std::string& name : names) indices.push_back(name.empty() ? -1 : index_of(name));
  };
  number(node.inputs, step.inputs);
  number(node.captures, step.inputs);
  number(node.outputs, step.outputs);
  step.binder = as_step(step, [&] { return make_binder(environment, node, &constants); });
  return step;
}

Runner bind_step(const Step& step, Binding& binding) {
  return as_step(step, [&] {
    Runner runner = step.binder(binding);
    if (binding.result().replacement != nullptr) return runner;
    for (int i = 0; i < binding.outputs(); ++i) {
      const bool declared = binding.result().outputs[i].kind != Binding::Output::Kind::kUndeclared;
      require(declared || !step.has_output(i), "output ", i, " is not supported");
    }
    return runner;
  });
}

void run_step(const Context& context, const Step& step, const Runner& runner,
              std::span<const Value> values) {
  as_step(step, [&] { runner(Operands(context, step, values)); });
}

void evaluate_step(const Environment& environment, const RunOptions& run_options, const Step& step,
                   std::span<Value> values) {
  Binding binding(environment, run_options, step, values, nullptr);
  const Runner runner = bind_step(step, binding);
  for (int i = 0; i < binding.outputs(); ++i) {
    if (step.has_output(i)) values[step.outputs[i]] = std::move(binding.result().outputs[i].value);
  }
  if (runner) run_step(environment.context, step, runner, values);
}

Tensor owned_copy(const Context& context, const TensorView& view) {
  Tensor copy(view.info());
  ops::copy(context, view, copy);
  return copy;
}

}  // namespace swath::graph
