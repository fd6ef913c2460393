// The nodes that passes make from a spelled-out standardization, Snake activation or atan2.
// The passes know no shapes or types, so these check and broadcast as the nodes that they replace.
#include <cmath>

#include "base/views.h"
#include "cpu/float_mode.h"
#include "graph/nodes/node.h"
#include "ops/movement/copy.h"
#include "ops/normalization/rescaling.h"
#include "ops/reduction/along_axes.h"
#include "swath/elementwise.h"

namespace swath::graph {
namespace {

using ops::ScratchTensor;

// Declares a result that all the inputs broadcast to.
TensorInfo declare_broadcast_floats(Binding& binding) {
  TensorInfo y = binding.info(0);
  require(is_float(y.dtype), "input 0 is ", y.dtype, "; it must be a float");
  const Binary multiply(binding.context(), BinaryKind::kMul);
  for (int i = 1; i < binding.inputs(); ++i) y = multiply.validate(y, binding.info(i)).value();
  binding.output_like_inputs(0, y);
  return y;
}

// (x - mean) / sqrt(variance + epsilon) * scale + bias, where those two broadcast to the means.
void standardize(const Context& context, const TensorView& x, ops::AxisSet axis, float epsilon,
                 const Affine& affine, const MutableView& y) {
  const FloatMode mode(Denormals::kKeep);
  const Shape lines = axis.reduced(x.shape());
  const ScratchTensor means({DType::kFloat64, lines}), variances(means.info());
  ops::moments(context, x, axis, true, means, variances);
  const ops::DenseInput scales(context, broadcast_to(affine.scale, lines), DType::kFloat64);
  const ops::DenseInput biases(context, broadcast_to(affine.bias, lines), DType::kFloat64);
  const ScratchTensor storage(ops::Rescaling::storage_for(x.dtype(), lines));
  const ops::Rescaling rescaling(storage, lines);
  const double *mean = means.data<double>(), *variance = variances.data<double>();
  const double *scale = scales.view().data<double>(), *bias = biases.view().data<double>();
  for (int64_t i = 0, count = means.elements(); i < count; ++i) {
    rescaling.set(i, mean[i], scale[i] / std::sqrt(variance[i] + epsilon), bias[i]);
  }
  rescaling.apply(context, x, y);
}

Binder standardization(NodeReader& node) {
  return [given = node.integer("axis"), epsilon = node.real("epsilon")](Binding& binding) -> Work {
    const Shape& x = binding.info(0).shape;
    const auto axis = ops::AxisSet::only(normalize_axis("reduce", given, x.rank()));
    const TensorInfo y = declare_broadcast_floats(binding);
    const Shape lines = axis.reduced(x);
    const bool is_per_line = broadcast_shapes("", lines, binding.info(1).shape) == lines &&
                             broadcast_shapes("", lines, binding.info(2).shape) == lines;
    return in_place({[=, is_wider = y.shape != x](const Operands& io) {
      if (io.output().elements() == 0) return;
      if (is_per_line) {
        return standardize(io.context(), io.input(0), axis, epsilon, {io.input(1), io.input(2)},
                           io.output());
      }
      std::optional<ScratchTensor> narrower;
      const MutableView& plain = is_wider ? narrower.emplace(io.input(0).info()) : io.output();
      standardize(io.context(), io.input(0), axis, epsilon, {}, plain);
      ops::mul_add(io.context(), plain, io.input(1), io.input(2), io.output());
    }});
  };
}

// The pass makes it only beside constants that fit float32.
Binder snake(NodeReader&) {
  return [](Binding& binding) {
    declare_broadcast_floats(binding);
    return in_place({[](const Operands& io) {
      ops::map_vectors(io.context(), kernels::VectorOp::kSnake,
                       {&io.input(0), &io.input(1), &io.input(2)}, io.output());
    }});
  };
}

// The origin gives 0, whatever the signs of its zeros.
Binder angle_of_point(NodeReader&) {
  return [](Binding& binding) -> Runner {
    declare_broadcast_floats(binding);
    return [](const Operands& io) {
      ops::map_wide(io.context(), DType::kFloat64, 60, {&io.input(0), &io.input(1)}, io.output(),
                    [](ops::WideChunk& chunk) {
                      double* y = chunk.input<double>(0);
                      const double* x = chunk.input<double>(1);
                      for (int64_t i = 0; i < chunk.count; ++i) {
                        y[i] = y[i] == 0 && x[i] == 0 ? 0 : std::atan2(y[i], x[i]);
                      }
                    });
    };
  };
}

constexpr NodeType kTypes[] = {
    {"swath.Atan2", 1, 2, angle_of_point},
    {"swath.Snake", 1, 3, snake},
    {"swath.Standardization", 1, 3, standardization},
};

}  // namespace

NodeTable spelled_out_nodes() { return kTypes; }

}  // namespace swath::graph
