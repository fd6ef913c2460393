// ONNX's Attention.
#include "graph/nodes/attention_parts.h"

namespace swath::graph {
namespace {

enum Input : uint8_t { kQ, kK, kV, kMask, kPastKeys, kPastValues, kKeyCounts };

Binder attention(NodeReader& node) {
  ops::AttentionSpec given = read_attention_spec(node);
  given.options.causal = node.flag("is_causal");
  given.options.softcap = node.real("softcap", 0);
  given.before = node.integer("left_window_size", -1);
  given.after = node.integer("right_window_size", -1);
  given.pads_mask = true;
  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode is ", stage, "; it must be 0 to 3");
  given.stage = static_cast<ops::ScoreStage>(stage);
  node.ignore("softmax_precision");  // always float32
  const int64_t q_heads = node.integer("q_num_heads", 0);
  const int64_t kv_heads = node.integer("kv_num_heads", 0);

  return [=](Binding& binding) -> Work {
    const TensorInfo q = by_head(binding.input(kQ), q_heads).info();
    const TensorInfo k =
        with_past(binding.optional_input(kPastKeys), by_head(binding.input(kK), kv_heads).info());
    const TensorInfo v =
        with_past(binding.optional_input(kPastValues), by_head(binding.input(kV), kv_heads).info());
    const TensorInfo y = ops::check_attention(
        given, q, k, v, binding.has_input(kMask) ? &binding.info(kMask) : nullptr);
    const Shape& shape = y.shape;
    if (binding.has_input(kKeyCounts)) {
      const TensorInfo wanted{DType::kInt64, {shape[0]}};
      require(binding.info(kKeyCounts) == wanted, "nonpad_kv_seqlen is ", binding.info(kKeyCounts),
              "; it must be ", wanted);
    }
    if (binding.input(kQ).rank() == 3) {
      binding.output(0, {y.dtype, {shape[0], shape[2], shape[1] * shape[3]}});
    } else {
      binding.output(0, y, memory_order(binding.input(kQ)));
    }
    binding.output(1, k);
    binding.output(2, v);
    binding.extends(1, kPastKeys);
    binding.extends(2, kPastValues);
    if (binding.has_output(3)) {
      binding.output(3, {y.dtype, {shape[0], shape[1], shape[2], k.shape[2]}});
    }
    if (binding.input(kQ).rank() == 4 && binding.input(kK).rank() == 4 &&
        binding.input(kV).rank() == 4 && binding.inputs() <= kPastKeys && binding.outputs() == 1) {
      return AttentionWork{given, false};
    }

    const auto run = [=, heads = shape[1]](const Operands& io) {
      const Present keys(io.context(), io.optional_input(kPastKeys),
                         by_head(io.input(kK), kv_heads), io.optional_output(1));
      const Present values(io.context(), io.optional_input(kPastValues),
                           by_head(io.input(kV), kv_heads), io.optional_output(2));
      ops::AttentionSpec spec = given;
      if (io.has_input(kPastKeys)) spec.first_position = io.input(kPastKeys).shape()[2];
      ops::AttentionOperands operands{by_head(io.input(kQ), q_heads), keys.view(), values.view(),
                                      io.optional_input(kMask), by_head(io.output(), heads)};
      std::optional<ops::DenseInput> counts;
      if (io.has_input(kKeyCounts)) {
        operands.key_counts =
            counts.emplace(io.context(), io.input(kKeyCounts)).view().data<int64_t>();
      }
      operands.scores = io.optional_output(3);
      ops::attend(io.context(), spec, operands);
    };
    return Closure{.run = run,
                   .kernel = ops::explain_attention(binding.context(), given, shape[2]),
                   .flops = ops::attention_flops(shape, k.shape)};
  };
}

constexpr NodeType kTypes[] = {{"Attention", 23, 7, attention}};

}  // namespace

NodeTable attention_nodes() { return kTypes; }

}  // namespace swath::graph
