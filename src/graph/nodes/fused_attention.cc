// softmax(scale * q * k + mask) * v, as the attention pass finds it. `k` is already transposed.
#include "base/views.h"
#include "graph/nodes/fused.h"
#include "graph/nodes/node.h"
#include "graph/precision.h"
#include "ops/elementwise/broadcast.h"
#include "ops/gemm/attention.h"
#include "ops/movement/copy.h"
#include "swath/elementwise.h"
#include "swath/movement.h"
#include "swath/normalization.h"

namespace swath::graph {
namespace {

constexpr int kMaskInput = AttentionInput::kMask;

struct Attributes {
  float scale;
  int64_t axis;
  // Before opset 13, Softmax took all the axes from `axis` on as one.
  bool flattens;
  // A query that sees no key gives zeros.
  bool zeroes_masked_rows;
  // The softmax is cast to float32.
  bool casts_weights;
};

// The pass knows no shapes or types, so what it found may not be attention after all.
Runner bind_in_steps(Binding& binding, const Attributes& given, const TensorInfo& products,
                     const TensorInfo& scores, const TensorInfo& y) {
  const int axis = normalize_axis("softmax", given.axis, scores.shape.rank());
  binding.require_within_limit(products);
  binding.require_within_limit(scores);
  binding.output(0, y);
  return [=](const Operands& io) {
    const Context& context = io.context();
    const ops::ScratchTensor first(products);
    const ops::ScratchTensor second(scores);
    const ops::ScratchTensor scale({products.dtype, {}});
    ops::copy(context, TensorView(&given.scale, Shape{}), scale);
    const ops::DenseInput k(context, io.input(1), products.dtype), v(context, io.input(2), y.dtype);
    MatMul(context).run(io.input(0), k.view(), first);
    Binary(context, BinaryKind::kMul).run(first, scale, io.has_input(kMaskInput) ? first : second);
    if (io.has_input(kMaskInput))
      Binary(context, BinaryKind::kAdd).run(first, io.input(kMaskInput), second);
    const Shape rows{product(scores.shape, 0, axis), product(scores.shape, axis)};
    const auto view = reshaped<MutableView>(second, given.flattens ? rows : scores.shape);
    Softmax(context, {.axis = given.flattens ? 1 : axis}).run(view, view);
    if (given.zeroes_masked_rows) {
      const ops::ScratchTensor is_nan({DType::kBool, scores.shape});
      Unary(context, UnaryKind::kIsNan).run(second, is_nan);
      Fill(context, 0).run(scale);
      Where(context).run(is_nan, scale, second, second);
    }
    MatMul(context).run(ops::DenseInput(context, second, y.dtype).view(), v.view(), io.output());
  };
}

Binder fused_attention(NodeReader& node) {
  const Attributes given{node.real("scale"), node.integer("axis"), node.flag("flattens"),
                         node.flag("zeroes_masked_rows"), node.flag("casts_weights")};
  return [given](Binding& binding) -> Work {
    const MatMul matmul(binding.context());
    // `widen_float16` leaves a cache in float16.
    const auto widened = [&](int i) {
      const TensorInfo& info = binding.info(i);
      const bool is_cache =
          info.dtype == DType::kFloat16 && binding.info(0).dtype == DType::kFloat32;
      return is_cache ? TensorInfo{DType::kFloat32, info.shape} : info;
    };
    const TensorInfo products = matmul.validate(binding.info(0), widened(1)).value();
    const Binary add(binding.context(), BinaryKind::kAdd);
    const TensorInfo scores = binding.has_input(kMaskInput)
                                  ? add.validate(products, binding.info(kMaskInput)).value()
                                  : products;
    const TensorInfo weights{given.casts_weights ? DType::kFloat32 : scores.dtype, scores.shape};
    const TensorInfo y = matmul.validate(weights, widened(2)).value();
    const TensorView& q = binding.input(0);
    const int least_rank = std::min({q.rank(), binding.input(1).rank(), binding.input(2).rank()});
    if (least_rank < 2 || !ops::fits_float32(y.dtype) || weights != products || q.elements() == 0 ||
        (given.axis != -1 && given.axis != scores.shape.rank() - 1)) {
      return bind_in_steps(binding, given, products, scores, y);
    }

    // In the queries' order, the heads of one position are together, as the next layer wants them.
    const bool follows_q = q.rank() == y.shape.rank() && q.strides().back() == 1;
    binding.output(0, y, follows_q ? memory_order(q) : Dims());
    const ops::AttentionSpec spec{
        .options = {.scale = given.scale},
        .zero_masked_rows = given.zeroes_masked_rows,
        .may_narrow =
            granted_precision(binding.context(), binding.options()) == Precision::kBFloat16};
    return AttentionWork{spec, true};
  };
}

constexpr NodeType kTypes[] = {{"swath.Attention", 1, AttentionInput::kCount, fused_attention}};

}  // namespace

NodeTable fused_attention_nodes() { return kTypes; }

}  // namespace swath::graph
