// How one node is written out as several. Types and shapes are not known at this stage.
#pragma once

#include "graph/nodes/node.h"

namespace swath::graph {

// The constants of a graph, and those of the graphs around it.
struct ConstantScope {
  const Constants& constants;
  const ConstantScope* outer = nullptr;
};

// Values are known by name, and an absent one is "". What no result needs is pruned later, so an
// expansion may compute every output.
class Expansion {
 public:
  using Attributes = std::map<std::string, AttributeValue>;
  using Values = std::vector<std::string>;

  static constexpr int kOpset = 24;

  // The names of new values start with `prefix`.
  Expansion(const Environment& environment, const Node& node, const ConstantScope& scope,
            std::string prefix)
      : node_(node),
        reader_(environment, node, nullptr),
        scope_(scope),
        prefix_(std::move(prefix)) {}

  // For the attributes. One that is not read is refused.
  NodeReader& node() { return reader_; }
  // The attributes that have not been read, to hand on to a new node.
  Attributes other_attributes();

  const std::string& input(int i) const;
  const std::string& optional_input(int i) const { return node_.input(i); }
  // Known only for a constant.
  std::optional<DType> type_of(const std::string& value) const;

  // Each of these adds one node or constant, and returns what it gives.
  std::string add(std::string op, Values inputs, Attributes attributes = {}, int opset = kOpset);
  Values add_with_outputs(int count, std::string op, Values inputs, Attributes attributes = {},
                          int opset = kOpset);
  std::string constant(Tensor tensor);
  std::string integers(std::initializer_list<int64_t> values);
  std::string cast(const std::string& value, DType dtype);
  // `value` alone, if there is no term.
  std::string plus(const std::string& value, const std::string& term);

  // Makes `value` the node's output `i`, if it has that one.
  void result(int i, const std::string& value);

  // The new nodes, in order, and their constants.
  Graph finish() &&;

 private:
  std::string new_name() { return text(prefix_, names_++); }

  const Node& node_;
  NodeReader reader_;
  const ConstantScope& scope_;
  std::string prefix_;
  int names_ = 0;
  Graph graph_;
  // From a new value to the node's output that it is.
  std::map<std::string, std::string> results_;
};

struct ExpansionType {
  const char* op;
  int max_inputs;
  void (*expand)(Expansion&);
};

// Each of the other files in this folder has one table, which expand.cc lists.
using ExpansionTable = std::span<const ExpansionType>;

}  // namespace swath::graph
