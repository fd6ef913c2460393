#include "graph/steps/step.h"

#include "graph/nodes/random.h"
#include "graph/nodes/registry.h"
#include "graph/steps/on_cpu.h"
#include "ops/movement/copy.h"

namespace swath::graph {

const TensorView& Operands::input(int i) const {
  require(has_input(i), "input ", i, " is missing");
  return values_[step_.inputs[i]].tensor;
}

const MutableView& Operands::output(int i) const {
  require(has_output(i), "output ", i, " has no name");
  return values_[step_.outputs[i]].tensor;
}

Step make_step(const Environment& environment, const Node& node, const Constants& constants,
               FunctionRef<int(const std::string&)> index_of) {
  const auto operation = std::make_shared<Operation>(
      Operation{display_name(node), display_op(node), static_cast<int>(node.inputs.size())});
  Step step{operation};
  NodeReader reader(environment, node, &constants);
  operation->binder = as_step(step, [&] { return make_binder(reader); });
  const auto number = [&](const std::string& name) { return name.empty() ? -1 : index_of(name); };
  bool holds_weights = false;
  for (int i = 0; i < operation->own_inputs; ++i) {
    holds_weights |= reader.is_taken(i);
    step.inputs.push_back(reader.is_taken(i) ? -1 : number(node.inputs[i]));
  }
  // A subgraph has the constants that it captures, and a second holder would keep them unpacked.
  for (const std::string& name : node.captures) {
    step.inputs.push_back(constants.contains(name) ? -1 : number(name));
  }
  std::ranges::transform(node.outputs, std::back_inserter(step.outputs), number);
  operation->is_random = is_random(node);
  if (!holds_weights && !operation->is_random) operation->fingerprint = fingerprint(node);
  return step;
}

Work bind_step(const Step& step, Binding& binding) {
  return as_step(step, [&] {
    Work work = step.operation->binder(binding);
    for (int i = 0; i < binding.outputs() && !std::holds_alternative<BranchWork>(work); ++i) {
      const bool is_declared = binding.declared()[i].kind != DeclaredOutput::Kind::kUndeclared;
      require(is_declared || !step.has_output(i), "output ", i, " is not supported");
    }
    return work;
  });
}

void run_alone(const Context& context, const BoundStep& bound,
               std::span<const DeclaredOutput> declared, std::span<Value> values) {
  const Step& step = bound.step;
  as_step(step, [&] {
    for (int i = 0; i < std::ssize(declared); ++i) {
      if (!step.has_output(i)) continue;
      const Tensor& form = declared[i].value.tensor;
      values[step.outputs[i]] = declared[i].kind == DeclaredOutput::Kind::kNew
                                    ? reframed(Tensor(form.info()), form.shape(), form.strides())
                                    : declared[i].value;
    }
    const Operands operands(context, step, values);
    if (const Runner run = lower(bound.work, operands).run) run(operands);
  });
}

void evaluate_step(const Environment& environment, const Run& run, const Step& step,
                   std::span<Value> values) {
  Binding binding(environment, run, step, values, nullptr);
  Work work = bind_step(step, binding);
  const auto* branch = std::get_if<BranchWork>(&work);
  if (branch == nullptr) {
    return run_alone(environment.context, {step, std::move(work)}, binding.declared(), values);
  }
  std::vector<Value> results = as_step(step, [&] { return branch->graph->run(binding, {}); });
  for (int i = 0; i < std::ssize(results); ++i) {
    if (step.has_output(i)) values[step.outputs[i]] = std::move(results[i]);
  }
}

Tensor owned_copy(const Context& context, const TensorView& view) {
  Tensor copy(view.info());
  ops::copy(context, view, copy);
  return copy;
}

}  // namespace swath::graph
