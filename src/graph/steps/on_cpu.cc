#include "graph/steps/on_cpu.h"

#include "graph/nodes/fused.h"
#include "graph/steps/bands.h"
#include "ops/movement/copy.h"
#include "ops/normalization/rescaling.h"
#include "ops/quantized/table.h"

namespace swath::graph {
namespace {

// For an operator that takes those inputs, and gives the one output.
template <int... kInput, class Operator>
Lowered calling(const Operator& op) {
  Lowered lowered{[op](const Operands& io) { op.run(io.input(kInput)..., io.output()); }};
  if constexpr (requires(const Operands& io) { op.explain(io.input(kInput).info()...); }) {
    lowered.explain = [op](const Operands& io) { return op.explain(io.input(kInput).info()...); };
  }
  return lowered;
}

// Integers count a decoder's positions, and one plan serves many of its runs.
void count_from_inputs(const Operands& io) {
  const DType dtype = io.output().dtype();
  const auto read = [&](int i) -> int64_t {
    return dtype == DType::kInt32 ? *io.input(i).data<int32_t>() : *io.input(i).data<int64_t>();
  };
  Arange(io.context(), read(0), read(1), read(2), dtype).run(io.output());
}

Affine scale_and_bias(const Operands& io) { return {io.input(1), io.optional_input(2)}; }

void copy_elements(const Operands& io) {
  const TensorView& x = io.input(0);
  if (const auto strides = strides_for_reshape(io.output(), x.shape())) {
    ops::copy(io.context(), x, reframed(io.output(), x.shape(), *strides));
  } else {
    const ops::DenseInput dense(io.context(), x);
    ops::copy(io.context(), reshaped(dense.view(), io.output().shape()), io.output());
  }
}

struct Lowering {
  Lowered operator()(const NoWork&) const { return {}; }
  Lowered operator()(const BranchWork&) const { return {}; }
  Lowered operator()(const UnplannedWork&) const { return {}; }
  Lowered operator()(const CrossingWork&) const { return {}; }
  Lowered operator()(const Closure& work) const {
    return {work.run, [kernel = work.kernel](const Operands&) { return kernel; }};
  }

  Lowered operator()(const UnaryWork& work) const { return calling<0>(Unary(context, work.kind)); }
  Lowered operator()(const BinaryWork& work) const {
    return calling<0, 1>(Binary(context, work.kind));
  }
  Lowered operator()(const WhereWork&) const { return calling<0, 1, 2>(Where(context)); }
  Lowered operator()(const RangeWork& work) const {
    Lowered lowered = calling(work.range);
    const DType dtype = operands.input(0).dtype();
    if (dtype == DType::kInt32 || dtype == DType::kInt64) lowered.run = count_from_inputs;
    return lowered;
  }
  Lowered operator()(const ActivationWork& work) const {
    return calling<0>(Activate(context, work.activation));
  }
  Lowered operator()(const QuantizedActivationWork& work) const {
    return calling<0>(QuantizedActivate(context, work.activation, work.requantization));
  }
  Lowered operator()(const QuantizedBinaryWork& work) const {
    return calling<QuantizedBinaryInput::kA, QuantizedBinaryInput::kB>(
        QuantizedBinary(context, work.kind, work.options));
  }
  Lowered operator()(const TableWork& work) const {
    return {[table = work.table](const Operands& io) {
      ops::look_up_bytes(io.context(), io.input(0), *table, io.output());
    }};
  }

  Lowered operator()(const ReduceWork& work) const {
    return calling<0>(Reduce(context, work.kind, work.options));
  }
  Lowered operator()(const SoftmaxWork& work) const {
    return calling<0>(Softmax(context, work.options));
  }
  Lowered operator()(const LayerNormWork& work) const {
    const auto norm = [work](const Operands& io) {
      return LayerNorm(io.context(), scale_and_bias(io), work.options);
    };
    return {[norm](const Operands& io) { norm(io).run(io.input(0), io.output()); },
            [norm](const Operands& io) { return norm(io).explain(io.input(0).info()); }};
  }
  Lowered operator()(const BatchNormWork& work) const {
    return {[work](const Operands& io) {
      ops::Rescaling(work.numbers, work.shape).apply(io.context(), io.input(0), io.output());
    }};
  }
  Lowered operator()(const GroupNormWork& work) const {
    return {[work](const Operands& io) {
      GroupNorm(io.context(), work.groups, scale_and_bias(io), work.options)
          .run(io.input(0), io.output());
    }};
  }

  Lowered operator()(const PoolWork& work) const {
    return {
        [work](const Operands& io) {
          ops::pool(io.context(), work.pooling, io.input(0), io.output(0),
                    work.pooling.options.indices ? &io.output(1) : nullptr);
        },
        [work](const Operands& io) {
          return ops::explain_pool(io.context(), work.pooling, io.input(0));
        },
        [work, x = operands.input(0).info()] { return ops::pooling_band_stage(work.pooling, x); }};
  }
  Lowered operator()(const UnpoolWork& work) const {
    return calling<0, 1>(MaxUnpool(context, work.options));
  }
  Lowered operator()(const ResizeWork& work) const {
    const Interpolate op(context, work.options);
    return {[op, to = work.target](const Operands& io) { op.run(io.input(0), *to, io.output()); },
            [op, to = work.target](const Operands& io) { return op.explain(io.input(0), *to); }};
  }
  Lowered operator()(const MatMulWork&) const { return calling<0, 1>(MatMul(context)); }
  Lowered operator()(const AttentionWork& work) const {
    using enum AttentionInput::Position;
    return {[work](const Operands& io) {
              ops::attend(io.context(), work.spec,
                          {io.input(kQ), work.by_key(io.input(kK)), io.input(kV),
                           io.optional_input(kMask), io.output()});
            },
            [work](const Operands& io) {
              const Shape& y = io.output().shape();
              return ops::explain_attention(io.context(), work.spec, y[y.rank() - 2]);
            }};
  }

  Lowered operator()(const CopyWork&) const { return {copy_elements}; }
  Lowered operator()(const GatherWork& work) const {
    return calling<0, 1>(Gather(context, work.options));
  }
  Lowered operator()(const ConcatWork& work) const {
    std::vector<std::optional<QuantizedActivate>> converters(work.parts.size());
    for (size_t i = 0; i < converters.size(); ++i) {
      const std::optional<Requantization>& conversion = work.parts[i].conversion;
      if (conversion) converters[i].emplace(context, Activation(), *conversion);
    }
    return {[work, converters = std::move(converters)](const Operands& io) {
      // The parts of a growing plan are shorter than when it was bound.
      int64_t start = 0;
      for (size_t i = 0; i < converters.size(); ++i) {
        const TensorView& part = io.input(work.parts[i].input);
        const MutableView place = sliced(io.output(), work.axis, start, part.shape()[work.axis]);
        start += part.shape()[work.axis];
        if (converters[i]) {
          converters[i]->run(part, place);
        } else if (!same_elements(part, place)) {
          ops::copy(io.context(), part, place);
        }
      }
    }};
  }

  Lowered operator()(const ProductWork& work) const { return lower_product(work, operands); }
  Lowered operator()(const QuantizedProductWork& work) const {
    return lower_product(work, operands);
  }
  Lowered operator()(const BandsWork& work) const { return lower_bands(*work.steps, operands); }

  const Context& context;
  const Operands& operands;
};

}  // namespace

Lowered lower(const Work& work, const Operands& operands) {
  return std::visit<Lowered>(Lowering{operands.context(), operands},
                             static_cast<const AnyWork&>(work));
}

}  // namespace swath::graph
