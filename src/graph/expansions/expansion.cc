#include "graph/expansions/expansion.h"

#include "graph/onnx_types.h"

namespace swath::graph {

Expansion::Attributes Expansion::other_attributes() {
  Attributes others;
  for (const std::string& name : reader_.unread_attributes()) {
    others[name] = node_.attributes.at(name);
    reader_.ignore(name);
  }
  return others;
}

const std::string& Expansion::input(int i) const {
  require(reader_.has_input(i), "input ", i, " is missing");
  return node_.inputs[i];
}

std::optional<DType> Expansion::type_of(const std::string& value) const {
  for (const ConstantScope* scope = &scope_; scope != nullptr; scope = scope->outer) {
    const auto found = scope->constants.find(value);
    if (found != scope->constants.end()) return found->second.dtype();
  }
  return std::nullopt;
}

std::string Expansion::add(std::string op, Values inputs, Attributes attributes, int opset) {
  return add_with_outputs(1, std::move(op), std::move(inputs), std::move(attributes), opset)[0];
}

Expansion::Values Expansion::add_with_outputs(int count, std::string op, Values inputs,
                                              Attributes attributes, int opset) {
  while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();
  Values outputs(count);
  for (std::string& output : outputs) output = new_name();
  graph_.nodes.push_back({display_name(node_), std::move(op), opset, std::move(inputs), outputs,
                          std::move(attributes)});
  return outputs;
}

std::string Expansion::constant(Tensor tensor) {
  return graph_.constants.emplace(new_name(), std::move(tensor)).first->first;
}

std::string Expansion::integers(std::initializer_list<int64_t> values) {
  return constant(Tensor::of<int64_t>({std::ssize(values)}, values));
}

std::string Expansion::cast(const std::string& value, DType dtype) {
  return type_of(value) == dtype ? value : add("Cast", {value}, {{"to", onnx_code_of(dtype)}});
}

std::string Expansion::plus(const std::string& value, const std::string& term) {
  return term.empty() ? value : add("Add", {value, term});
}

void Expansion::result(int i, const std::string& value) {
  if (!reader_.has_output(i)) return;
  const bool can_be_renamed =
      value.starts_with(prefix_) && !graph_.constants.contains(value) && !results_.contains(value);
  results_[can_be_renamed ? value : add("Identity", {value})] = node_.outputs[i];
}

Graph Expansion::finish() && {
  reader_.require_all_read();
  for (int i = 0; i < reader_.outputs(); ++i) {
    const auto is_it = [&](const auto& result) { return result.second == node_.outputs[i]; };
    require(!reader_.has_output(i) || std::ranges::any_of(results_, is_it), "output ", i,
            " is not supported");
  }
  for (Node& node : graph_.nodes) {
    for (Values* names : {&node.inputs, &node.outputs}) {
      for (std::string& name : *names) {
        if (const auto result = results_.find(name); result != results_.end())
          name = result->second;
      }
    }
  }
  return std::move(graph_);
}

}  // namespace swath::graph
