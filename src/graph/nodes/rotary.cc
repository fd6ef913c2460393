// Rotary position embedding.
#include "swath/rotary.h"

#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/movement/copy.h"
#include "swath/indexing.h"

namespace swath::graph {
namespace {

// As [batch, sequence, heads, features], from [batch, heads, sequence, features] or from
// [batch, sequence, heads * features].
template <class View>
View with_head_axis(const View& x, int64_t heads) {
  if (x.rank() == 4) return transposed(x, {0, 2, 1, 3});
  const int64_t features = x.shape()[2] / heads;
  return reframed(x, {x.shape()[0], x.shape()[1], heads, features},
                  with_axis(x.strides(), 2, features * x.strides()[2]));
}

Binder rotary_embedding(NodeReader& node) {
  const RotaryEmbedding op(node.context(), {.interleaved = node.flag("interleaved")});
  const int64_t heads = node.integer("num_heads", 0);
  const int64_t rotated = node.integer("rotary_embedding_dim", 0);
  return [op, heads, rotated, look_up = Gather(node.context())](Binding& binding) -> Runner {
    const Shape& shape = binding.info(0).shape;
    require(shape.rank() == 3 || shape.rank() == 4, "x is ", shape,
            "; it must have three or four axes");
    require(shape.rank() == 4 || (heads > 0 && shape[2] % heads == 0), "x is ", shape,
            "; it must have four axes, or three and a num_heads that divides the last");
    const TensorInfo x = with_head_axis(binding.input(0), heads).info();
    require(binding.info(1) == binding.info(2), "cos_cache is ", binding.info(1),
            " and sin_cache is ", binding.info(2), "; they must have one type and shape");
    const TensorInfo table = binding.has_input(3)
                                 ? look_up.validate(binding.info(1), binding.info(3)).value()
                                 : binding.info(1);
    const int64_t pairs = (rotated != 0 ? rotated : x.shape[3]) / 2;
    require(table.shape.rank() == 3 && table.shape[2] == pairs, "the cosines are ", table,
            "; they must be [batch, sequence, ", pairs, "]");
    const TensorInfo for_all_heads{table.dtype, with_axis(table.shape, 2, 1)};
    op.validate(x, for_all_heads, for_all_heads).value();
    binding.output(0, binding.info(0), memory_order(binding.input(0)));

    return [op, heads, look_up, table](const Operands& io) {
      const auto rotate = [&](const TensorView& cos, const TensorView& sin) {
        op.run(with_head_axis(io.input(0), heads), unsqueezed(cos, 2), unsqueezed(sin, 2),
               with_head_axis(io.output(), heads));
      };
      if (!io.has_input(3)) return rotate(io.input(1), io.input(2));
      const ops::ScratchTensor cos(table), sin(table);
      look_up.run(io.input(1), io.input(3), cos);
      look_up.run(io.input(2), io.input(3), sin);
      rotate(cos, sin);
    };
  };
}

constexpr NodeType kTypes[] = {{"RotaryEmbedding", 23, 4, rotary_embedding}};

}  // namespace

NodeTable rotary_nodes() { return kTypes; }

}  // namespace swath::graph
