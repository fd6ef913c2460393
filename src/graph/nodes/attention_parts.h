// What the attention and rotary nodes share. An input without elements is always a fit start of a
// cache, since a session cannot know all the lengths of one before its first run.
#pragma once

#include "graph/nodes/node.h"
#include "ops/movement/copy.h"

namespace swath::graph {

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

// With the precision that the model may use, and the node's scale if it has one.
ops::AttentionSpec read_attention_spec(NodeReader& node);

// The keys or values that there are once `fresh` follows `past`.
TensorInfo with_past(const std::optional<TensorView>& past, TensorInfo fresh);

// The past and the fresh keys or values together, in `output` if there is one.
class Present {
 public:
  Present(const Context& context, const std::optional<TensorView>& past, const TensorView& fresh,
          const std::optional<MutableView>& output);

  const TensorView& view() const { return view_; }

 private:
  std::optional<ops::ScratchTensor> scratch_;
  TensorView view_;
};

// Rotates `x`, which is [batch, heads, positions, depth], by the rows of two tables that
// `position(item, i)` names. Refuses a position that they lack.
void rotate_by_table(const Context& context, const TensorView& x, const TensorView& cos,
                     const TensorView& sin, FunctionRef<int64_t(int64_t, int64_t)> position,
                     bool interleaved, const MutableView& y);

// For such an `x`, before there is data.
void check_rotary_tables(const TensorInfo& x, const TensorInfo& cos, const TensorInfo& sin);

}  // namespace swath::graph
