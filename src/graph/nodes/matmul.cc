// Gemm and MatMul.
#include "swath/matmul.h"

#include "graph/nodes/products.h"
#include "ops/elementwise/broadcast.h"

namespace swath::graph {
namespace {

GemmOptions read_gemm_options(NodeReader& node) {
  if (!is_form_of(node.op(), "Gemm")) return {};
  if (node.opset() < 7) node.ignore("broadcast");
  return {node.real("alpha", 1), node.real("beta", 1), node.flag("transA"), node.flag("transB")};
}

Binder linear(NodeReader& node) {
  return product_binder(node, {.kind = ProductKind::kFullyConnected,
                               .inputs_first = !read_gemm_options(node).transpose_b});
}

Binder gemm_of_any_rank(NodeReader& node) {
  if (is_linear(node)) return linear(node);
  return [op = Gemm(node.context(), read_gemm_options(node))](Binding& binding) -> Runner {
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
  if (is_linear(node)) return linear(node);
  return [op = MatMul(node.context())](Binding& binding) -> Work {
    binding.output(0, op.validate(binding.info(0), binding.info(1)).value());
    return MatMulWork();
  };
}

constexpr NodeType kTypes[] = {
    {"Gemm", 1, 3, gemm},
    {"MatMul", 1, 2, matmul},
    {"swath.Gemm", 1, ProductInput::kCount, gemm},
    {"swath.MatMul", 1, ProductInput::kCount, linear},
};

}  // namespace

bool is_linear(NodeReader& node) {
  const GemmOptions options = read_gemm_options(node);
  const Constant* b = node.constant(ProductInput::kWeights);
  if (b == nullptr || b->rank() != 2 || !ops::fits_float32(b->dtype()) || options.alpha != 1 ||
      options.transpose_a) {
    return false;
  }
  if (!node.has_input(ProductInput::kBias)) return true;
  const Constant* c = node.constant(ProductInput::kBias);
  const int64_t outputs = b->shape()[options.transpose_b ? 0 : 1];
  return c != nullptr && options.beta == 1 && ops::fits_float32(c->dtype()) &&
         (c->shape() == Shape{outputs} || c->shape() == Shape{1, outputs});
}

NodeTable matmul_nodes() { return kTypes; }

}  // namespace swath::graph
