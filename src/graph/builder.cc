#include "base/check.h"
#include "graph/graph.h"

namespace swath {

GraphBuilder::GraphBuilder(int opset) : graph_(std::make_unique<graph::Graph>()), opset_(opset) {}
GraphBuilder::GraphBuilder(GraphBuilder&&) noexcept = default;
GraphBuilder& GraphBuilder::operator=(GraphBuilder&&) noexcept = default;
GraphBuilder::~GraphBuilder() = default;

std::string GraphBuilder::input(const std::string& name, const TensorInfo& info) {
  std::vector<ValueInfo::Dimension> shape;
  for (const int64_t size : info.shape) shape.push_back({std::max<int64_t>(size, -1)});
  graph_->inputs.push_back({name, info.dtype, shape});
  return name;
}

std::string GraphBuilder::constant(const TensorView& values) {
  std::string name = text("constant#", graph_->constants.size());
  graph_->constants.emplace(name, Tensor::copy_of(values));
  return name;
}

std::string GraphBuilder::add(const std::string& op, const std::vector<std::string>& inputs,
                              const Attributes& attributes) {
  std::string name = text(op, "#", graph_->nodes.size());
  add(op, inputs, attributes, {name});
  return name;
}

void GraphBuilder::add(const std::string& op, const std::vector<std::string>& inputs,
                       const Attributes& attributes, const std::vector<std::string>& outputs) {
  graph::Node node{.op = op, .opset = opset_, .inputs = inputs, .outputs = outputs};
  for (const auto& [name, attribute] : attributes) {
    graph::AttributeValue& stored = node.attributes[name];
    std::visit([&](const auto& value) { stored = value; }, attribute.value);
    if (auto* tensor = std::get_if<Tensor>(&stored)) *tensor = Tensor::copy_of(*tensor);
  }
  graph_->nodes.push_back(std::move(node));
}

void GraphBuilder::output(const std::string& name, const std::string& value) {
  if (name != value) add("Identity", {value}, {}, {name});
  graph_->outputs.push_back({name});
}

}  // namespace swath
