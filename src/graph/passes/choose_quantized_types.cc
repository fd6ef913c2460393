// An int8 tensor is a uint8 one with its levels and its zero point 128 lower. Each CPU multiplies
// only one of the two without copying it first, so inner tensors are given that type. No result
// changes.
#include "graph/passes/quantized.h"
#include "kernels/quantized_gemm/quantized_gemm.h"

namespace swath::graph {
namespace {

// An operator whose operands and result may each have either type. An operand's zero point is the
// second input after it.
struct EitherType {
  std::string_view op;
  int first_operand, second_operand, output_zero_point;
};

using Product = QuantizedProductInput;
using Pair = QuantizedBinaryInput;
using Single = QuantizedUnaryInput;
constexpr int kNoOperand = -1, kQuantizerZeroPoint = 2, kQGemmZeroPoint = 8;

constexpr EitherType kEitherType[] = {
    {"DequantizeLinear", Single::kX, kNoOperand, Single::kYZeroPoint},
    {"QLinearConv", Product::kX, kNoOperand, Product::kYZeroPoint},
    {"QLinearMatMul", Product::kX, Product::kWeights, Product::kYZeroPoint},
    {"QuantizeLinear", kNoOperand, kNoOperand, kQuantizerZeroPoint},
    {"com.microsoft.QGemm", Product::kX, kNoOperand, kQGemmZeroPoint},
    {"com.microsoft.QLinearAdd", Pair::kA, Pair::kB, Pair::kYZeroPoint},
    {"com.microsoft.QLinearLeakyRelu", Single::kX, kNoOperand, Single::kYZeroPoint},
    {"com.microsoft.QLinearMul", Pair::kA, Pair::kB, Pair::kYZeroPoint},
    {"com.microsoft.QLinearSigmoid", Single::kX, kNoOperand, Single::kYZeroPoint},
    {"swath.QLinearActivation", Single::kX, kNoOperand, Single::kYZeroPoint},
    {"swath.QLinearAdd", Pair::kA, Pair::kB, Pair::kYZeroPoint},
    {"swath.QLinearBatchNorm", Single::kX, kNoOperand, Single::kYZeroPoint},
    {"swath.QLinearConv", Product::kX, kNoOperand, Product::kYZeroPoint},
    {"swath.QLinearGemm", Product::kX, kNoOperand, Product::kYZeroPoint},
    {"swath.QLinearMatMul", Product::kX, Product::kWeights, Product::kYZeroPoint},
    {"swath.QLinearMul", Pair::kA, Pair::kB, Pair::kYZeroPoint},
};

const EitherType* takes_either_type(const Node& node) {
  const auto* found = std::ranges::find(kEitherType, node.op, &EitherType::op);
  if (found == std::end(kEitherType) || node.attributes.contains("output_dtype")) return nullptr;
  // With a scale but no zero point, the result takes its type from elsewhere.
  const bool is_stated = node.input(found->output_zero_point).empty() ==
                         node.input(found->output_zero_point - 1).empty();
  return is_stated ? found : nullptr;
}

// For each tensor of type `from` that may change, the node inputs that are its zero point.
std::map<std::string, std::vector<std::string*>> find_zero_points(Graph& graph, DType from) {
  const auto zero_point = [&](Node& node, int i) -> std::string* {
    const auto found = graph.constants.find(node.input(i));
    const bool suits = found != graph.constants.end() && found->second.dtype() == from &&
                       found->second.elements() == 1;
    return suits ? &node.inputs[i] : nullptr;
  };
  std::map<std::string, std::vector<std::string*>> places;
  for (Node& node : graph.nodes) {
    const EitherType* type = takes_either_type(node);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const auto tensor = places.find(node.inputs[i]);
      if (tensor == places.end()) continue;
      const bool is_operand =
          type != nullptr && (i == type->first_operand || i == type->second_operand);
      if (std::string* place = is_operand ? zero_point(node, i + 2) : nullptr) {
        tensor->second.push_back(place);
      } else {
        places.erase(tensor);
      }
    }
    for (const std::string& name : node.captures) places.erase(name);
    if (std::string* place =
            type != nullptr ? zero_point(node, type->output_zero_point) : nullptr) {
      places[node.outputs[0]] = {place};
    }
  }
  for (const ValueInfo& output : graph.outputs) places.erase(output.name);
  return places;
}

}  // namespace

void choose_quantized_types(const Environment& environment, Graph& graph) {
  const bool wants_signed =
      kernels::select<kernels::QuantizedGemmFamily>(environment.context, {}).function().form ==
      kernels::LevelForm::kSigned;
  const auto tensors = find_zero_points(graph, wants_signed ? DType::kUInt8 : DType::kInt8);
  if (tensors.empty()) return;
  Matcher matcher(environment, graph);
  for (const auto& [name, places] : tensors) {
    for (std::string* place : places) {
      const Tensor old = matcher.constant(*place)->tensor();
      const Tensor flipped({wants_signed ? DType::kInt8 : DType::kUInt8, old.shape()});
      *static_cast<uint8_t*>(flipped.data()) = *static_cast<const uint8_t*>(old.data()) ^ 0x80;
      *place = matcher.add_constant(name + "/zero_point", flipped);
    }
  }
}

}  // namespace swath::graph
