// Gemm and MatMul.
#include "swath/matmul.h"

#include "graph/nodes/products.h"
#include "ops/elementwise/broadcast.h"

namespace swath::graph {
namespace {

GemmOptions read_gemm_options(NodeReader& node) {
  if (node.op() != "Gemm") return {};
  if (node.opset() < 7) node.ignore("broadcast");
  return {node.real("alpha", 1), node.real("beta", 1), node.flag("transA"), node.flag("transB")};
}

Binder bind_linear(NodeReader& node, const LinearWeights& constants) {
  const ops::FloatConstants shared{std::make_shared<const ops::Weights>(constants.weights),
                                   constants.bias};
  const FusedProduct<ops::Linear> op(node.fused(), [&](const Activation& activation) {
    return std::make_shared<const ops::CheckedLayer<ops::Linear>>(node.context(), shared,
                                                                  activation, filter_use(node));
  });
  return [op, depth = constants.weights.shape()[1]](Binding& binding) {
    return op.bind(binding, row_major_order, depth);
  };
}

Binder gemm_of_any_rank(NodeReader& node) {
  if (const auto constants = read_linear(node)) return bind_linear(node, *constants);
  return [op = Gemm(node.context(), read_gemm_options(node))](Binding& binding) {
    const auto c = binding.has_input(2) ? std::optional(binding.info(2)) : std::nullopt;
    binding.output(0, op.validate(binding.info(0), binding.info(1), c).value());
    return [op](const Operands& io) {
      if (!io.has_input(2)) return op.run(io.input(0), io.input(1), io.output());
      op.run(io.input(0), io.input(1), io.input(2), io.output());
    };
  };
}

Binder gemm(NodeReader& node) {
  return [bind = gemm_of_any_rank(node),
          needs_matrix = node.opset() < kGemmTakesAnyRank](Binding& binding) {
    require(!needs_matrix || binding.input(0).rank() == 2, "A is ", binding.info(0),
            "; before opset ", kGemmTakesAnyRank, " it needs two axes");
    return bind(binding);
  };
}

Binder matmul(NodeReader& node) {
  if (const auto constants = read_linear(node)) return bind_linear(node, *constants);
  return [op = MatMul(node.context())](Binding& binding) {
    const TensorInfo& a = binding.info(0);
    const TensorInfo y = op.validate(a, binding.info(1)).value();
    binding.output(0, y);
    binding.describe([&] { return op.explain(a, binding.info(1)); },
                     2 * static_cast<double>(y.elements()) * static_cast<double>(a.shape.back()));
    return [op](const Operands& io) { op.run(io.input(0), io.input(1), io.output()); };
  };
}

constexpr NodeType kTypes[] = {{"Gemm", 1, 3, gemm}, {"MatMul", 1, 2, matmul}};

}  // namespace

std::optional<LinearWeights> read_linear(NodeReader& node) {
  const GemmOptions options = read_gemm_options(node);
  const std::optional<Tensor> b = node.constant(1);
  if (!b || b->rank() != 2 || !ops::fits_float32(b->dtype()) || options.alpha != 1 ||
      options.transpose_a) {
    return {};
  }
  const Tensor weights = options.transpose_b ? *b : transposed(*b, {1, 0});
  if (!node.has_input(2)) return LinearWeights{weights, {}};
  const std::optional<Tensor> c = node.constant(2);
  const int64_t outputs = weights.shape()[0];
  if (!c || options.beta != 1 || !ops::fits_float32(c->dtype())) return {};
  if (c->shape() == Shape{outputs}) return LinearWeights{weights, c};
  if (c->shape() == Shape{1, outputs}) return LinearWeights{weights, selected(*c, 0, 0)};
  return {};
}

NodeTable matmul_nodes() { return kTypes; }

}  // namespace swath::graph
