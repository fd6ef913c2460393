// Rotary position embedding.
#include "swath/rotary.h"

#include "graph/nodes/attention_parts.h"
#include "swath/indexing.h"

namespace swath::graph {
namespace {

// As [batch, sequence, heads, features], from [batch, heads, sequence, features] or from
// [batch, sequence, heads * features].
template <class View>
View with_head_axis(const View& x, int64_t heads) {
  return transposed(by_head(x, heads), {0, 2, 1, 3});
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

    return [op, heads, look_up](const Operands& io) {
      const auto rotate = [&](const TensorView& cos, const TensorView& sin) {
        op.run(with_head_axis(io.input(0), heads), unsqueezed(cos, 2), unsqueezed(sin, 2),
               with_head_axis(io.output(), heads));
      };
      if (!io.has_input(3)) return rotate(io.input(1), io.input(2));
      const TensorInfo table = look_up.validate(io.input(1).info(), io.input(3).info()).value();
      const ops::ScratchTensor cos(table), sin(table);
      look_up.run(io.input(1), io.input(3), cos);
      look_up.run(io.input(2), io.input(3), sin);
      rotate(cos, sin);
    };
  };
}

// ONNX Runtime's has its positions second. A single one is that of the first of the sequence.
Binder rotary_embedding_by_position(NodeReader& node) {
  enum Input : uint8_t { kX, kPositions, kCos, kSin };
  const bool interleaved = node.flag("interleaved");
  const int64_t given_heads = node.integer("num_heads", 0);
  const int64_t rotated = node.integer("rotary_embedding_dim", 0);
  for (const char* name : {"scale", "is_packed_batching"}) node.ignore(name);
  return [=](Binding& binding) -> Runner {
    const TensorInfo &cos = binding.info(kCos), &positions = binding.info(kPositions);
    require(
        cos.shape.rank() == 2 && cos.shape[1] > 0 && (rotated == 0 || rotated / 2 == cos.shape[1]),
        "cos_cache is ", cos, "; it must be [positions, half the features that are rotated]");
    const TensorView& given = binding.input(kX);
    const int64_t heads =
        rotated != 0 || given.rank() != 3 ? given_heads : given.shape()[2] / 2 / cos.shape[1];
    const TensorInfo x = by_head(given, heads).info();
    check_rotary_tables(x, cos, binding.info(kSin));
    const Shape each{x.shape[0], x.shape[2]};
    require(
        positions.dtype == DType::kInt64 &&
            (positions.shape == each || (positions.shape.rank() < 2 && positions.elements() == 1)),
        "position_ids is ", positions, "; it must be int64", each, " or one number");
    binding.output(0, given.info(), memory_order(given));
    return [heads, interleaved](const Operands& io) {
      const TensorView& ids = io.input(kPositions);
      const auto position = [&](int64_t item, int64_t i) {
        return ids.rank() < 2 ? checked_add(*ids.data<int64_t>(), i)
                              : ids.data<int64_t>()[item * ids.strides()[0] + i * ids.strides()[1]];
      };
      rotate_by_table(io.context(), by_head(io.input(kX), heads), io.input(kCos), io.input(kSin),
                      position, interleaved, by_head(io.output(), heads));
    };
  };
}

constexpr NodeType kTypes[] = {
    {"RotaryEmbedding", 23, 4, rotary_embedding},
    {"com.microsoft.RotaryEmbedding", 1, 4, rotary_embedding_by_position},
};

}  // namespace

NodeTable rotary_nodes() { return kTypes; }

}  // namespace swath::graph
