// The pools and MaxUnpool.
#include "ops/pooling/pooling.h"

#include "graph/nodes/window.h"

namespace swath::graph {
namespace {

Dims read_kernel(NodeReader& node) {
  const Dims kernel = node.dims("kernel_shape");
  require(kernel.rank() > 0, "kernel_shape is missing");
  return kernel;
}

Binder pooling_binder(const ops::Pooling& pooling) {
  return [pooling](Binding& binding) { return bind_pooling(binding, pooling); };
}

Binder max_pool(NodeReader& node) {
  ops::Pooling pooling{PoolKind::kMax, read_pool_windows(node)};
  if (node.op() == "MaxPool") {
    pooling.column_major = node.flag("storage_order");
    if (node.has_output(1)) pooling.options.indices = IndexKind::kTensor;
  }
  return pooling_binder(pooling);
}

Binder average_pool(NodeReader& node) {
  ops::Pooling pooling{PoolKind::kAvg, read_pool_windows(node)};
  pooling.options.count_include_pad = node.op() == "AveragePool" && node.flag("count_include_pad");
  return pooling_binder(pooling);
}

Binder lp_pool(NodeReader& node) {
  const double p = node.opset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
  return pooling_binder({PoolKind::kL2, read_pool_windows(node), p});
}

// Indices count the elements of the output, whose shape may be given. That is what undoes a
// MaxPool whose windows left part of its input over.
Binder max_unpool(NodeReader& node) {
  const UnpoolOptions given{read_kernel(node), ones_unless_given(node, "strides"), read_pads(node),
                            1, IndexKind::kTensor};
  return [given](Binding& binding) {
    UnpoolOptions options = given;
    if (binding.has_input(2)) {
      const Shape shape = binding.dims(2);
      const Shape& x = binding.info(0).shape;
      require(shape.rank() == x.rank() && x.rank() > 2 && shape[0] == x[0] && shape[1] == x[1],
              "output_shape is ", shape, "; it must have the rank, batch and channels of ", x);
      options.size = Dims(std::span(shape.begin() + 2, shape.end()));
    }
    declare_result<2>(binding, MaxUnpool(binding.context(), options));
    return UnpoolWork{options};
  };
}

constexpr NodeType kTypes[] = {
    {"AveragePool", 1, 1, average_pool}, {"GlobalAveragePool", 1, 1, average_pool},
    {"GlobalLpPool", 1, 1, lp_pool},     {"GlobalMaxPool", 1, 1, max_pool},
    {"LpPool", 1, 1, lp_pool},           {"MaxPool", 1, 1, max_pool},
    {"MaxUnpool", 9, 3, max_unpool},
};

}  // namespace

PoolOptions read_pool_windows(NodeReader& node) {
  if (node.op().find("Global") != std::string::npos) return {};
  return {read_kernel(node), ones_unless_given(node, "strides"), read_padding(node),
          ones_unless_given(node, "dilations"), node.flag("ceil_mode")};
}

PoolWork bind_pooling(Binding& binding, const ops::Pooling& pooling) {
  const TensorInfo values = ops::check_pooling(pooling, binding.info(0));
  binding.output_like_inputs(0, values);
  if (pooling.options.indices) binding.output_like_inputs(1, {DType::kInt64, values.shape});
  return {pooling};
}

NodeTable pooling_nodes() { return kTypes; }

}  // namespace swath::graph
