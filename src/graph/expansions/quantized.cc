// Dynamically quantized layers, in the form that `fuse_dynamic_quantized` finds, and the quantized
// operators that take their channels last.
#include "graph/expansions/expansion.h"

namespace swath::graph {
namespace {

struct QuantizedOperand {
  std::string levels, scale, zero_point;
};

// In float32, whose scales these are.
std::string dequantized_product(Expansion& e, const QuantizedOperand& a,
                                const QuantizedOperand& b) {
  const std::string sums = e.add("MatMulInteger", {a.levels, b.levels, a.zero_point, b.zero_point});
  return e.add("Mul", {e.cast(sums, DType::kFloat32), e.add("Mul", {a.scale, b.scale})});
}

// The same with a bias, in the type of the scales.
std::string product_to_float(Expansion& e, QuantizedOperand a, QuantizedOperand b,
                             const std::string& bias) {
  if (e.type_of(b.scale) == DType::kFloat32) return e.plus(dequantized_product(e, a, b), bias);
  const std::string like = b.scale;
  for (QuantizedOperand* operand : {&a, &b})
    operand->scale = e.cast(operand->scale, DType::kFloat32);
  return e.plus(e.add("CastLike", {dequantized_product(e, a, b), like}), bias);
}

void matmul_integer_to_float(Expansion& e) {
  e.result(0, product_to_float(e, {e.input(0), e.input(2), e.optional_input(4)},
                               {e.input(1), e.input(3), e.optional_input(5)}, e.optional_input(6)));
}

void dynamic_quantize_matmul(Expansion& e) {
  const auto a = e.add_with_outputs(3, "DynamicQuantizeLinear", {e.input(0)});
  const std::string sums =
      dequantized_product(e, {a[0], a[1], a[2]}, {e.input(1), e.input(2), e.optional_input(3)});
  e.result(0, e.plus(sums, e.optional_input(4)));
}

// The weights become floats at load. ONNX Runtime also quantizes the input and the state at each
// step, which only adds noise.
void dynamic_quantize_lstm(Expansion& e) {
  const auto weights = [&](int i, int scale) {
    // There is a number for each direction, or for each of its gates' units.
    const auto by_row = [&](int j) {
      return e.add("Reshape", {e.cast(e.input(j), DType::kFloat32), e.integers({0, -1, 1})});
    };
    const std::string levels =
        e.add("Transpose", {e.input(i)}, {{"perm", std::vector<int64_t>{0, 2, 1}}});
    const std::string centred = e.add("Sub", {e.cast(levels, DType::kFloat32), by_row(scale + 1)});
    return e.add("Mul", {centred, by_row(scale)});
  };
  Expansion::Values inputs{e.input(0), weights(1, 8), weights(2, 10)};
  for (int i = 3; i < 8; ++i) inputs.push_back(e.optional_input(i));
  const auto outputs = e.add_with_outputs(3, "LSTM", std::move(inputs), e.other_attributes());
  for (int i = 0; i < 3; ++i) e.result(i, outputs[i]);
}

// ONNX's `op`, between two views that move the channels.
void with_channels_last(Expansion& e, const char* op, bool are_last) {
  const auto moved = [&](const std::string& x, const char* equation) {
    return are_last ? e.add("Einsum", {x}, {{"equation", std::string(equation)}}) : x;
  };
  Expansion::Values inputs{moved(e.input(0), "n...c->nc...")};
  for (int i = 1; i < e.node().inputs(); ++i) inputs.push_back(e.optional_input(i));
  e.result(0, moved(e.add(op, std::move(inputs), e.other_attributes()), "nc...->n...c"));
}

void nhwc_max_pool(Expansion& e) { with_channels_last(e, "MaxPool", true); }

void qlinear_conv(Expansion& e) {
  with_channels_last(e, "QLinearConv", e.node().flag("channels_last"));
}

constexpr ExpansionType kTypes[] = {
    {"com.microsoft.DynamicQuantizeLSTM", 12, dynamic_quantize_lstm},
    {"com.microsoft.DynamicQuantizeMatMul", 5, dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", 7, matmul_integer_to_float},
    {"com.microsoft.NhwcMaxPool", 1, nhwc_max_pool},
    {"com.microsoft.QLinearConv", 9, qlinear_conv},
};

}  // namespace

ExpansionTable quantized_expansions() { return kTypes; }

}  // namespace swath::graph
