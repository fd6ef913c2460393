/// @file
/// Builds a network in code, from ONNX's operator names and attributes.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "swath/tensor.h"

namespace swath {

namespace graph {
struct Graph;
}

/// The value of a node's attribute: `2`, `0.5`, `"edge"`, `{1, 1}` or a tensor. The C++ type
/// chooses the ONNX type, so write `1.0` for a float.
struct Attribute {
  /// Holds an integer.
  Attribute(int number) : value(int64_t{number}) {}
  /// Holds a 64-bit integer.
  Attribute(int64_t number) : value(number) {}
  /// Holds any other signed integer, such as whichever of `long` and `long long` is not `int64_t`.
  template <std::signed_integral T>
  Attribute(T number) : value(static_cast<int64_t>(number)) {}
  /// Holds a float, rounded to float32.
  Attribute(double number) : value(static_cast<float>(number)) {}
  /// Holds a copy of a string literal.
  Attribute(const char* text) : value(text) {}
  /// Holds a string.
  Attribute(std::string text) : value(std::move(text)) {}
  /// Holds a braced list of integers.
  Attribute(std::initializer_list<int64_t> numbers) : value(std::vector(numbers)) {}
  /// Holds a list of integers.
  Attribute(std::vector<int64_t> numbers) : value(std::move(numbers)) {}
  /// Holds a list of floats.
  Attribute(std::vector<float> numbers) : value(std::move(numbers)) {}
  /// Holds a tensor, whose elements `GraphBuilder::add` copies.
  Attribute(Tensor tensor) : value(std::move(tensor)) {}

  /// The value, in its ONNX type.
  std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor> value;
};

/// Builds a graph node by node. Values are known by name. Mistakes are reported when a `Model` is
/// made from the graph.
class SWATH_API GraphBuilder {
 public:
  /// A node's attributes, by their ONNX names.
  using Attributes = std::map<std::string, Attribute>;

  /// Starts an empty graph, whose operators mean what they do in version `opset` of ONNX's operator
  /// set.
  explicit GraphBuilder(int opset = 21);
  /// Takes over another builder's graph.
  GraphBuilder(GraphBuilder&&) noexcept;
  /// Replaces this builder's graph with another's.
  GraphBuilder& operator=(GraphBuilder&&) noexcept;
  /// Frees the graph. Models that were made from it keep working.
  ~GraphBuilder();

  /// Adds an input, and returns its name. A dimension of -1 may change from run to run.
  std::string input(const std::string& name, const TensorInfo& info);
  /// Adds a copy of `values` as a constant, and returns its name.
  std::string constant(const TensorView& values);
  /// Adds a node with one output, and returns that output's name. An absent input is "".
  std::string add(const std::string& op, const std::vector<std::string>& inputs,
                  const Attributes& attributes = {});
  /// Adds a node whose outputs the caller names.
  void add(const std::string& op, const std::vector<std::string>& inputs,
           const Attributes& attributes, const std::vector<std::string>& outputs);
  /// Makes `value` an output of the model, called `name`.
  void output(const std::string& name, const std::string& value);

 private:
  friend class Model;

  std::unique_ptr<graph::Graph> graph_;
  int opset_;
};

}  // namespace swath
