// Builds a network in code, from ONNX's operator names and attributes.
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

/// The value of a node's attribute: `2`, `0.5`, `"edge"`, `{1, 1}` or a tensor.
struct Attribute {
  Attribute(int number) : value(int64_t{number}) {}
  Attribute(int64_t number) : value(number) {}
  /// Whichever of `long` and `long long` is not `int64_t`.
  template <std::signed_integral T>
  Attribute(T number) : value(static_cast<int64_t>(number)) {}
  Attribute(double number) : value(static_cast<float>(number)) {}
  Attribute(const char* text) : value(text) {}
  Attribute(std::string text) : value(std::move(text)) {}
  Attribute(std::initializer_list<int64_t> numbers) : value(std::vector(numbers)) {}
  Attribute(std::vector<int64_t> numbers) : value(std::move(numbers)) {}
  Attribute(std::vector<float> numbers) : value(std::move(numbers)) {}
  Attribute(Tensor tensor) : value(std::move(tensor)) {}

  std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor> value;
};

/// Values are known by name. Mistakes are reported when a `Model` is made from the graph.
class SWATH_API GraphBuilder {
 public:
  using Attributes = std::map<std::string, Attribute>;

  /// Operators mean what they do in this version of ONNX's operator set.
  explicit GraphBuilder(int opset = 21);
  GraphBuilder(GraphBuilder&&) noexcept;
  GraphBuilder& operator=(GraphBuilder&&) noexcept;
  ~GraphBuilder();

  /// A dimension of -1 may change from run to run.
  std::string input(const std::string& name, const TensorInfo& info);
  /// Copies the values.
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
