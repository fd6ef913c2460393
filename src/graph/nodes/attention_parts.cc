#include "graph/nodes/attention_parts.h"

#include "base/dtypes.h"
#include "graph/precision.h"
#include "swath/indexing.h"
#include "swath/rotary.h"

namespace swath::graph {

ops::AttentionSpec read_attention_spec(NodeReader& node) {
  ops::AttentionSpec spec{.may_narrow = granted_precision(node.context(), node.options()) ==
                                        Precision::kBFloat16};
  // ONNX Runtime's operators write a scale of zero for the default.
  if (node.has("scale") && (node.real("scale") != 0 || node.op() == "Attention")) {
    spec.options.scale = node.real("scale");
  }
  return spec;
}

TensorInfo with_past(const std::optional<TensorView>& past, TensorInfo fresh) {
  if (!past) return fresh;
  const Shape& old = past->shape();
  require(past->dtype() == fresh.dtype && old.rank() == 4 &&
              (old[2] == 0 || without_axis(old, 2) == without_axis(fresh.shape, 2)),
          "the past is ", past->info(), ", which cannot come before ", fresh);
  fresh.shape[2] = checked_add(fresh.shape[2], old[2]);
  return fresh;
}

Present::Present(const Context& context, const std::optional<TensorView>& past,
                 const TensorView& fresh, const std::optional<MutableView>& output)
    : view_(fresh) {
  if (!past && !output) return;
  const int64_t old = past ? past->shape()[2] : 0;
  const MutableView& all = output ? *output : scratch_.emplace(with_past(past, fresh.info()));
  if (old > 0 && past->data() != all.data()) ops::copy(context, *past, sliced(all, 2, 0, old));
  ops::copy(context, fresh, sliced(all, 2, old, fresh.shape()[2]));
  view_ = all;
}

void check_rotary_tables(const TensorInfo& x, const TensorInfo& cos, const TensorInfo& sin) {
  require(is_float(x.dtype), "the input is ", x, "; it must hold floats");
  require(
      cos == sin && is_float(cos.dtype) && cos.shape.rank() == 2 && cos.shape[1] <= x.shape[3] / 2,
      "cos_cache is ", cos, " and sin_cache is ", sin,
      "; both must be floats of one shape, [positions, at most ", x.shape[3] / 2, "]");
}

void rotate_by_table(const Context& context, const TensorView& x, const TensorView& cos,
                     const TensorView& sin, FunctionRef<int64_t(int64_t, int64_t)> position,
                     bool interleaved, const MutableView& y) {
  const int64_t items = x.shape()[0], count = x.shape()[2], known = cos.shape()[0];
  if (x.elements() == 0) return;
  const ops::ScratchTensor positions({DType::kInt64, {items, 1, count}});
  int64_t* const first = positions.data<int64_t>();
  bool is_one_run = true;
  for (int64_t i = 0; i < items * count; ++i) {
    first[i] = position(i / count, i % count);
    require(first[i] >= 0 && first[i] < known, "position ", first[i],
            " is outside the model's context of ", known, " positions");
    is_one_run &= first[i] == first[0] + i % count;
  }
  const RotaryEmbedding op(context, {interleaved});
  if (is_one_run) {
    return op.run(x, sliced(cos, 0, first[0], count), sliced(sin, 0, first[0], count), y);
  }
  const TensorInfo rows{cos.dtype(), {items, 1, count, cos.shape()[1]}};
  const ops::ScratchTensor cos_rows(rows), sin_rows(rows);
  Gather(context).run(cos, positions, cos_rows);
  Gather(context).run(sin, positions, sin_rows);
  op.run(x, cos_rows, sin_rows, y);
}

}  // namespace swath::graph
