// How passes find patterns and rewrite them. Shapes and types are not known at this stage, so a
// rewrite must hold for all that the pattern could be given.
#pragma once

#include "graph/nodes/fused.h"
#include "graph/nodes/node.h"

namespace swath::graph {

// A product of values and a number.
struct Factors {
  // Whether the number is `wanted`, as far as the constants' type can tell.
  bool has_coefficient(double wanted) const;

  double coefficient = 1;
  double precision = 2e-6;
  std::vector<std::string> values;
};

// A value reduced along one axis, which is kept with a length of one.
struct AxisReduction {
  std::string x;
  int64_t axis;
};

// Knows who makes and who reads each value. A model's output and a subgraph's capture are reads
// too. Passes visit nodes in order, and replace the last node of a pattern. Pruning removes the
// rest.
class Matcher {
 public:
  Matcher(const Environment& environment, Graph& graph);

  const Context& context() const { return environment_.context; }
  NodeReader reader(const Node& node) const { return {environment_, node, &graph_.constants}; }

  // The node that makes `value`, or null.
  Node* producer(const std::string& value) const;
  // The same, if it `matches`.
  Node* producer(const std::string& value, std::string_view op, size_t inputs = 1) const;
  // The same, if nothing else reads the value.
  Node* sole_producer(const std::string& value, std::string_view op, size_t inputs = 1) const;
  int reads(const std::string& value) const { return facts(value).reads; }
  bool is_read_once(const std::string& value) const;
  // The node that reads `value` once, if nothing else does.
  const Node* sole_reader(const std::string& value) const;
  // The value has at least this many axes.
  int least_rank(const std::string& value) const;

  const Constant* constant(const std::string& value) const;
  // Of float32 or a 16-bit float.
  const Constant* float_constant(const std::string& value) const;
  // A constant with one element, which cannot add axes to `beside` by broadcasting.
  std::optional<double> number(const std::string& value, const std::string& beside) const;
  // For `op(x, wanted)`, in either order if that is the same, gives `x`.
  std::optional<std::string> with_number(const std::string& value, std::string_view op,
                                         double wanted) const;
  // For x * x or x^2, gives `x`.
  std::optional<std::string> squared(const std::string& value) const;
  // Takes apart multiplications, and divisions by numbers, as far as nothing else reads them.
  Factors factors(const Node& node) const;
  Factors factors(const std::string& value) const;
  // `op` is one of the Reduce operators.
  std::optional<AxisReduction> reduction(const std::string& value, std::string_view op) const;

  std::string unused_name(const std::string& base);
  // Returns its name.
  std::string add_constant(const std::string& base, Constant constant);
  // `product` becomes its fused type, and takes the place and the outputs of `last`, the only node
  // that read its result.
  void absorb(Node& product, Node& last);

 private:
  struct Facts {
    Node* producer = nullptr;
    const Node* reader = nullptr;
    int reads = 0;
    int least_rank = 0;
  };

  const Facts& facts(const std::string& value) const;
  int least_output_rank(const Node& node) const;
  bool collect(const Node& node, int depth, Factors& factors) const;
  void collect(const std::string& value, int depth, Factors& factors) const;

  const Environment& environment_;
  Graph& graph_;
  std::unordered_map<std::string, Facts> facts_;
  int64_t names_made_ = 0;
};

// Whether `node` is an `op` with one output and at least that many inputs, which broadcast as in
// NumPy. Before opset 7, the attribute `axis` could line them up otherwise.
bool matches(const Node& node, std::string_view op, size_t inputs = 1);

// Makes `node` another operator with the same name and outputs.
void become(Node& node, std::string op, int opset, std::vector<std::string> inputs,
            std::map<std::string, AttributeValue> attributes = {});

// Makes an ONNX product the fused type of the same name, unless it is one.
void become_fused(Node& product);

// Whether it is a Conv, ConvTranspose, Gemm or MatMul, plain or fused, with weights to pack once.
bool has_fixed_weights(const Matcher& matcher, const Node& node);

}  // namespace swath::graph
