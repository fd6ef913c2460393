#include "graph/compile.h"
#include "graph/nodes/fused.h"
#include "graph/nodes/node.h"
#include "graph/onnx_types.h"

namespace swath::graph {

const Constant* NodeReader::constant(int i) const {
  if (constants_ == nullptr || !has_input(i)) return nullptr;
  const auto found = constants_->find(node_.inputs[i]);
  return found != constants_->end() ? &found->second : nullptr;
}

const Constant* NodeReader::take(int i) {
  if (constant(i) != nullptr) taken_.insert(i);
  return constant(i);
}

template <class T>
T NodeReader::get(const std::string& name, const char* kind, std::optional<T> fallback) {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) {
    if (!fallback) fail("the attribute ", name, " is missing");
    return *std::move(fallback);
  }
  read_.insert(name);
  if (const auto* unsupported = std::get_if<Unsupported>(&found->second)) {
    fail("the attribute ", name, " is ", unsupported->what, ", which is not supported");
  }
  const T* value = std::get_if<T>(&found->second);
  if (value == nullptr) fail("the attribute ", name, " must be ", kind);
  return *value;
}

int64_t NodeReader::integer(const std::string& name, std::optional<int64_t> fallback) {
  return get(name, "an integer", fallback);
}

float NodeReader::real(const std::string& name, std::optional<float> fallback) {
  return get(name, "a float", fallback);
}

std::string NodeReader::string(const std::string& name, std::optional<std::string> fallback) {
  // Some exporters write an empty string for an attribute that they leave at its default.
  const std::string value = get(name, "a string", fallback);
  return value.empty() && fallback ? *std::move(fallback) : value;
}

int NodeReader::choice(const std::string& name, std::initializer_list<std::string_view> choices) {
  const std::string value = string(name, text(*choices.begin()));
  return static_cast<int>(detail::find_name(name, choices, value));
}

std::vector<int64_t> NodeReader::integers(const std::string& name) {
  return get(name, "a list of integers", std::optional(std::vector<int64_t>()));
}

std::vector<float> NodeReader::reals(const std::string& name) {
  return get(name, "a list of floats", std::optional(std::vector<float>()));
}

std::vector<std::string> NodeReader::strings(const std::string& name) {
  return get(name, "a list of strings", std::optional(std::vector<std::string>()));
}

Tensor NodeReader::tensor(const std::string& name) { return get<Tensor>(name, "a tensor", {}); }

DType NodeReader::dtype(const std::string& name, std::optional<DType> fallback) {
  if (fallback && !has(name)) return *fallback;
  const int64_t code = integer(name);
  const std::optional<DType> dtype = dtype_from_onnx(code);
  if (!dtype)
    fail("the attribute ", name, " is ", onnx_type_name(code), ", which is not supported");
  return *dtype;
}

Activation NodeReader::activation() {
  return op().starts_with(kFusedDomain) ? get<Activation>("activation", "fused", Activation())
                                        : Activation();
}

Subgraph NodeReader::subgraph(const std::string& name) {
  const auto source = get<std::shared_ptr<const Graph>>(name, "a graph", {});
  Subgraph subgraph{source->inputs, source->outputs};
  if (constants_ == nullptr) return subgraph;

  // Outer constants become its own, so that its weights are packed once. Other captures are inputs.
  Graph graph = *source;
  for (const ValueInfo& input : graph.inputs) graph.constants.erase(input.name);
  for (const std::string& capture : source->captures) {
    if (const auto constant = constants_->find(capture); constant != constants_->end()) {
      graph.constants.insert(*constant);
    } else {
      const auto found = std::lower_bound(node_.captures.begin(), node_.captures.end(), capture);
      subgraph.captures.push_back(inputs() + static_cast<int>(found - node_.captures.begin()));
      graph.inputs.push_back({capture});
    }
  }
  const auto is_declared = [](const ValueInfo& output) { return output.dtype && output.shape; };
  if (op() != "If" && !std::ranges::all_of(graph.outputs, is_declared)) {
    subgraph.source = std::make_shared<const Graph>(graph);
  }
  subgraph.program = compile(environment_, std::move(graph));
  return subgraph;
}

std::vector<std::string> NodeReader::unread_attributes() const {
  std::vector<std::string> names;
  for (const auto& [name, value] : node_.attributes) {
    // ONNX leaves names with two underscores to tools, and the other was a hint about memory.
    const bool means_nothing = name.starts_with("__") || (name == "consumed_inputs" && opset() < 6);
    if (!read_.contains(name) && !means_nothing) names.push_back(name);
  }
  return names;
}

void NodeReader::require_all_read() const {
  std::string unread;
  for (const std::string& name : unread_attributes())
    unread += text(unread.empty() ? "" : ", ", name);
  require(unread.empty(), "unsupported attribute ", unread);
}

}  // namespace swath::graph
