#include "graph/nodes/registry.h"

#include "graph/expansions/expand.h"
#include "graph/nodes/fused.h"

namespace swath::graph {

NodeTable activation_nodes();
NodeTable attention_nodes();
NodeTable control_nodes();
NodeTable conv_nodes();
NodeTable deform_conv_nodes();
NodeTable detection_nodes();
NodeTable determinant_nodes();
NodeTable einsum_nodes();
NodeTable elementwise_nodes();
NodeTable fused_attention_nodes();
NodeTable grid_sample_nodes();
NodeTable group_query_attention_nodes();
NodeTable indexing_nodes();
NodeTable joining_nodes();
NodeTable matmul_nodes();
NodeTable movement_nodes();
NodeTable multi_head_attention_nodes();
NodeTable normalization_nodes();
NodeTable optional_nodes();
NodeTable pooling_nodes();
NodeTable quantization_nodes();
NodeTable quantized_product_nodes();
NodeTable random_nodes();
NodeTable range_nodes();
NodeTable recurrent_nodes();
NodeTable reduction_nodes();
NodeTable resize_nodes();
NodeTable rotary_nodes();
NodeTable sequence_nodes();
NodeTable shape_nodes();
NodeTable signal_nodes();
NodeTable small_weight_nodes();
NodeTable softmax_nodes();
NodeTable spelled_out_nodes();

namespace {

// clang-format off
constexpr NodeTable (*kTables[])() = {
    activation_nodes,
    attention_nodes,
    control_nodes,
    conv_nodes,
    deform_conv_nodes,
    detection_nodes,
    determinant_nodes,
    einsum_nodes,
    elementwise_nodes,
    fused_attention_nodes,
    grid_sample_nodes,
    group_query_attention_nodes,
    indexing_nodes,
    joining_nodes,
    matmul_nodes,
    movement_nodes,
    multi_head_attention_nodes,
    normalization_nodes,
    optional_nodes,
    pooling_nodes,
    quantization_nodes,
    quantized_product_nodes,
    random_nodes,
    range_nodes,
    recurrent_nodes,
    reduction_nodes,
    resize_nodes,
    rotary_nodes,
    sequence_nodes,
    shape_nodes,
    signal_nodes,
    small_weight_nodes,
    softmax_nodes,
    spelled_out_nodes,
};
// clang-format on

const NodeType* find_type(std::string_view op) {
  for (const auto table : kTables) {
    for (const NodeType& type : table()) {
      if (type.op == op) return &type;
    }
  }
  return nullptr;
}

}  // namespace

Binder make_binder(NodeReader& reader) {
  const NodeType* type = find_type(reader.op());
  if (type == nullptr) fail("the operator is not supported");
  require(reader.opset() >= type->since, "opset ", reader.opset(), " is not supported; it must be ",
          type->since, " or later");
  require(reader.inputs() <= type->max_inputs, "it has ", reader.inputs(), " inputs; at most ",
          type->max_inputs, " are supported");

  Binder binder = type->factory(reader);
  reader.require_all_read();
  return binder;
}

}  // namespace swath::graph

std::map<std::string, int> swath::supported_operators() {
  std::map<std::string, int> operators;
  for (const auto table : graph::kTables) {
    for (const graph::NodeType& type : table()) {
      if (std::string_view(type.op).starts_with(graph::kFusedDomain)) continue;
      operators.emplace(type.op, type.since);
    }
  }
  for (const std::string& op : graph::expanded_operators()) operators.emplace(op, 1);
  return operators;
}
