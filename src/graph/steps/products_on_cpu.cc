// Prepares convolutions and matrix products, which packs their weights.
#include "base/dtypes.h"
#include "base/run_budget.h"
#include "graph/nodes/fused.h"
#include "graph/steps/on_cpu.h"
#include "ops/driver/prologue.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"
#include "ops/small_weights/linear.h"

namespace swath::graph {
namespace {

const TensorView* input_or_null(const Operands& io, int i) {
  return io.has_input(i) ? &io.input(i) : nullptr;
}

// Packed weights are the model's, and do not count against a run's limits.
template <class Layer>
auto prepare(const Layer& layer, const TensorView& x, const TensorView* residual,
             const TensorView& y) {
  const RunBudget::Pause pause;
  return layer.prepare(x, residual, y);
}

// For a residual that is larger than the product.
Lowered lower_in_turn(const ProductWork& work, const Operands& operands) {
  ProductSpec plain = *work.spec;
  const Activate finish(operands.context(), std::exchange(plain.options.activation, {}));
  const TensorInfo own{operands.output().dtype(), *work.smaller_shape};
  const auto prepared =
      prepare(*make_layer(operands.context(), plain), operands.input(0), nullptr, placeholder(own));
  return {[=](const Operands& io) {
            const ops::ScratchTensor product(own);
            prepared->run(io.input(0), nullptr, product);
            const ops::DenseInput residual(io.context(), io.input(ProductInput::kResidual),
                                           own.dtype);
            Binary(io.context(), BinaryKind::kAdd).run(product, residual.view(), io.output());
            finish.run(io.output(), io.output());
          },
          [prepared](const Operands&) { return prepared->explain(); }};
}

ops::Prologue prologue_of(const ProductPrologue& given, const Operands& io) {
  using kernels::VectorOp;
  static_assert(ProductPrologue::kFactors == int{ProductInput::kCount});
  const VectorOp formula = given.norm ? VectorOp::kRescale : VectorOp::kMul;
  ops::Prologue prologue{
      kernels::select<kernels::ElementwiseFamily>(io.context(), formula).function()};
  const int64_t channels = io.input(0).shape()[1];
  if (given.norm) {
    prologue.centers = given.norm->data<float>();
    prologue.factors = prologue.centers + channels;
    prologue.offsets = prologue.factors + channels;
  } else if (io.input(ProductPrologue::kFactors).shape()[0] > 1) {
    prologue.image_stride = channels;
  }
  if (given.activation) {
    prologue.activation = *given.activation;
    prologue.activate =
        kernels::select<kernels::ActivationFamily>(io.context(), given.activation->kind).function();
  }
  return prologue;
}

Lowered lower_with_prologue(const ProductWork& work, const Operands& operands) {
  const ops::Prologue fixed = prologue_of(work.prologue.value(), operands);
  const RunBudget::Pause pause;
  const auto prepared =
      dynamic_cast<const ops::Convolution&>(*work.layer)
          .prepare_after(&fixed, operands.input(0),
                         input_or_null(operands, ProductInput::kResidual), operands.output());
  return {[fixed, prepared, norm = work.prologue->norm](const Operands& io) {
            ops::Prologue prologue = fixed;
            std::optional<ops::DenseInput> factors;
            if (!norm) {
              factors.emplace(io.context(), io.input(ProductPrologue::kFactors));
              prologue.factors = factors->view().data<float>();
            }
            prepared->run_after(&prologue, io.input(0), input_or_null(io, ProductInput::kResidual),
                                io.output());
          },
          [prepared](const Operands&) { return prepared->explain(); }};
}

// Where a matrix has a parameter for each row, `row` chooses one.
double parameter_at(const TensorView& parameter, int64_t row) {
  const int64_t offset =
      parameter.elements() == 1
          ? 0
          : row * parameter.strides()[parameter.rank() > 1 ? parameter.rank() - 2 : 0];
  return visit_dtype(parameter.dtype(),
                     [&]<class T>(T) { return static_cast<double>(parameter.data<T>()[offset]); });
}

ops::ProductCoding coding_of(const QuantizedProductWork& work, const Operands& io, int64_t row) {
  const QuantizedProductSpec& spec = *work.spec;
  const auto read = [&](int scale, int zero_point) -> Quantization {
    return {io.has_input(scale) ? static_cast<float>(parameter_at(io.input(scale), row)) : 1,
            io.has_input(zero_point) ? static_cast<int32_t>(parameter_at(io.input(zero_point), row))
                                     : 0};
  };
  ops::ProductCoding coding{{read(spec.at.x_scale, spec.at.x_zero_point), {}, work.own.dtype}};
  coding.requantization.input.scale *= spec.alpha;
  if (ops::is_byte(work.own.dtype)) {
    coding.requantization.output = read(spec.at.y_scale, spec.at.y_zero_point);
  }
  if (work.addition) {
    coding.addition = *work.addition;
  } else {
    coding.clamp = spec.clamp;
  }
  return coding;
}

// What one call of a quantized layer reads and writes.
struct QuantizedOperands {
  QuantizedOperands(const QuantizedProductWork& work, const Operands& io, const MutableView& result,
                    int64_t row)
      : x(work.spec->transposes_x ? transposed(io.input(0), {1, 0}) : io.input(0)), y(result) {
    if (work.goes_by_rows) {
      x = sliced(x, x.rank() - 2, row, 1);
      y = sliced(y, y.rank() - 2, row, 1);
    }
    if (io.output().shape() == work.own.shape) {
      residual = input_or_null(io, QuantizedProductInput::kResidual);
    }
  }

  TensorView x;
  MutableView y;
  const TensorView* residual = nullptr;
};

void multiply_levels(const QuantizedProductWork& work, const ops::PreparedQuantizedLayer& prepared,
                     const Operands& io, const MutableView& result) {
  const QuantizedPlaces& at = work.spec->at;
  std::optional<QuantizedWeights> fed;
  if (!work.spec->weights) {
    fed = {io.input(at.weights), io.optional_input(at.scale), io.optional_input(at.zero_point),
           io.optional_input(at.bias)};
  }
  const int64_t calls = work.goes_by_rows ? result.shape()[result.rank() - 2] : 1;
  for (int64_t row = 0; row < calls; ++row) {
    const auto [x, y, residual] = QuantizedOperands(work, io, result, row);
    prepared.run(coding_of(work, io, row), x, residual, y, fed ? &*fed : nullptr);
  }
}

}  // namespace

std::shared_ptr<const ops::FloatLayer> make_layer(const Context& context, const ProductSpec& spec) {
  const ops::FloatConstants constants{spec.weights.weights(), spec.bias, spec.scales};
  const ConvOptions& options = spec.options;
  if (spec.kind == ProductKind::kConv) {
    return std::make_shared<const ops::Convolution>(context, constants, options, spec.use);
  }
  if (spec.kind == ProductKind::kFullyConnected) {
    if (const auto* small = constants.weights->origin<ops::SmallMatrix>();
        small != nullptr && small->has_strips(spec.inputs_first ? 1 : 0)) {
      return ops::make_small_linear(context, constants, options.activation, spec.inputs_first);
    }
    return std::make_shared<const ops::Linear>(context, constants, options.activation, spec.use,
                                               spec.inputs_first);
  }
  // Some exporters list the batch and the channels too.
  const int skipped = spec.size.rank() == spec.weights.rank() && spec.size.rank() > 2 ? 2 : 0;
  return std::make_shared<const ops::TransposedConvolution>(
      context, constants,
      ConvTransposeOptions{options.stride, options.padding, spec.output_padding, options.dilation,
                           options.groups, options.activation},
      spec.use, Dims(std::span(spec.size.begin() + skipped, spec.size.end())));
}

Lowered lower_product(const ProductWork& work, const Operands& operands) {
  if (work.smaller_shape) return lower_in_turn(work, operands);
  if (work.prologue) return lower_with_prologue(work, operands);
  const auto prepared =
      prepare(*work.layer, operands.input(0), input_or_null(operands, ProductInput::kResidual),
              operands.output());
  return {[prepared](const Operands& io) {
            prepared->run(io.input(0), input_or_null(io, ProductInput::kResidual), io.output());
          },
          [prepared](const Operands&) { return prepared->explain(); },
          [prepared] { return prepared->band_stage(); }};
}

Lowered lower_product(const QuantizedProductWork& work, const Operands& operands) {
  const bool is_smaller = operands.output().shape() != work.own.shape;
  const MutableView result = is_smaller ? placeholder(work.own) : operands.output();
  const auto [x, y, residual] = QuantizedOperands(work, operands, result, 0);
  const auto prepared = prepare(*work.layer, x, residual, y);
  Lowered lowered{[work, prepared, is_smaller](const Operands& io) {
                    if (!is_smaller) return multiply_levels(work, *prepared, io, io.output());
                    const ops::ScratchTensor levels(work.own);
                    multiply_levels(work, *prepared, io, levels);
                    QuantizedBinary(io.context(), BinaryKind::kAdd, *work.addition)
                        .run(levels, io.input(QuantizedProductInput::kResidual), io.output());
                  },
                  [prepared](const Operands&) { return prepared->explain(); }};
  if (work.spec->has_fixed_coding && !work.goes_by_rows) {
    lowered.band_stage = [prepared, coding = coding_of(work, operands, 0)] {
      return prepared->band_stage(coding);
    };
  }
  return lowered;
}

}  // namespace swath::graph
