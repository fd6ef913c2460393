// ONNX's Attention.
#include "ops/gemm/attention.h"

#include "base/views.h"
#include "graph/nodes/node.h"
#include "graph/precision.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "swath/elementwise.h"
#include "swath/normalization.h"

namespace swath::graph {
namespace {

enum Input : uint8_t { kQ, kK, kV, kMask, kPastKeys, kPastValues, kKeyCounts };

// [batch, heads, positions, depth], from that or from [batch, positions, heads * depth].
template <class View>
View by_head(const View& view, int64_t heads) {
  if (view.rank() == 4) return view;
  const Shape& shape = view.shape();
  require(view.rank() == 3, "an input has the shape ", shape, "; it needs three or four axes");
  require(heads > 0 && shape[2] % heads == 0, "an input has the shape ", shape,
          "; it needs four axes, or three and a number of heads that divides the last");
  const int64_t depth = shape[2] / heads;
  const Strides& strides = view.strides();
  return reframed(view, {shape[0], heads, shape[1], depth},
                  {strides[0], depth * strides[2], strides[1], strides[2]});
}

TensorInfo with_past(const Binding& binding, int past, TensorInfo fresh) {
  if (!binding.has_input(past)) return fresh;
  const TensorInfo& old = binding.info(past);
  require(old.dtype == fresh.dtype && old.shape.rank() == 4 &&
              without_axis(old.shape, 2) == without_axis(fresh.shape, 2),
          "input ", past, " is ", old, ", which cannot come before ", fresh);
  fresh.shape[2] += old.shape[2];
  return fresh;
}

// The past and the fresh keys or values together, in the node's output if it has that one.
class Present {
 public:
  Present(const Operands& io, int past, int output, const TensorView& fresh) : view_(fresh) {
    if (!io.has_input(past) && !io.has_output(output)) return;
    const int64_t old = io.has_input(past) ? io.input(past).shape()[2] : 0;
    TensorInfo info = fresh.info();
    info.shape[2] += old;
    const MutableView& all = io.has_output(output) ? io.output(output) : scratch_.emplace(info);
    if (old > 0) ops::copy(io.context(), io.input(past), sliced(all, 2, 0, old));
    ops::copy(io.context(), fresh, sliced(all, 2, old, fresh.shape()[2]));
    view_ = all;
  }

  const TensorView& view() const { return view_; }

 private:
  std::optional<ops::ScratchTensor> scratch_;
  TensorView view_;
};

Binder attention(NodeReader& node) {
  ops::AttentionSpec given{
      .options = {.causal = node.flag("is_causal"), .softcap = node.real("softcap", 0)},
      .before = node.integer("left_window_size", -1),
      .after = node.integer("right_window_size", -1),
      .pads_mask = true,
      .may_narrow = granted_precision(node.context(), node.options()) == Precision::kBFloat16};
  if (node.has("scale")) given.options.scale = node.real("scale");
  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode is ", stage, "; it must be 0 to 3");
  given.stage = static_cast<ops::ScoreStage>(stage);
  node.ignore("softmax_precision");  // always float32
  const int64_t q_heads = node.integer("q_num_heads", 0);
  const int64_t kv_heads = node.integer("kv_num_heads", 0);

  return [=](Binding& binding) -> Work {
    const TensorInfo q = by_head(binding.input(kQ), q_heads).info();
    const TensorInfo k = with_past(binding, kPastKeys, by_head(binding.input(kK), kv_heads).info());
    const TensorInfo v =
        with_past(binding, kPastValues, by_head(binding.input(kV), kv_heads).info());
    ops::AttentionSpec spec = given;
    if (binding.has_input(kPastKeys)) spec.first_position = binding.info(kPastKeys).shape[2];
    const TensorInfo y = ops::check_attention(
        spec, q, k, v, binding.has_input(kMask) ? &binding.info(kMask) : nullptr);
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
    if (binding.has_output(3)) {
      binding.output(3, {y.dtype, {shape[0], shape[1], shape[2], k.shape[2]}});
    }
    if (binding.input(kQ).rank() == 4 && binding.input(kK).rank() == 4 &&
        binding.input(kV).rank() == 4 && binding.inputs() <= kPastKeys && binding.outputs() == 1) {
      return AttentionWork{spec, false};
    }

    const auto run = [=, heads = shape[1]](const Operands& io) {
      const Present keys(io, kPastKeys, 1, by_head(io.input(kK), kv_heads));
      const Present values(io, kPastValues, 2, by_head(io.input(kV), kv_heads));
      ops::AttentionOperands operands{by_head(io.input(kQ), q_heads), keys.view(), values.view(),
                                      io.optional_input(kMask), by_head(io.output(), heads)};
      std::optional<ops::DenseInput> counts;
      if (io.has_input(kKeyCounts)) {
        operands.key_counts =
            counts.emplace(io.context(), io.input(kKeyCounts)).view().data<int64_t>();
      }
      if (io.has_output(3)) operands.scores = io.output(3);
      ops::attend(io.context(), spec, operands);
    };
    return Closure{.run = run,
                   .kernel = ops::explain_attention(binding.context(), spec, shape[2]),
                   .flops = ops::attention_flops(shape, k.shape)};
  };
}

constexpr NodeType kTypes[] = {{"Attention", 23, 7, attention}};

}  // namespace

NodeTable attention_nodes() { return kTypes; }

}  // namespace swath::graph
