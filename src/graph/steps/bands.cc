#include "graph/steps/bands.h"

#include "graph/nodes/fused.h"

namespace swath::graph {

std::optional<ops::BandStage> band_shape(const Work& work, const Operands& io) {
  const auto* pool = std::get_if<PoolWork>(&work);
  const auto* floats = std::get_if<ProductWork>(&work);
  const auto* levels = std::get_if<QuantizedProductWork>(&work);
  if ((pool == nullptr && floats == nullptr && levels == nullptr) || !io.has_output(0)) return {};
  const TensorInfo& x = io.input(0).info();
  const TensorInfo& y = io.output().info();
  if (x.shape.rank() != 4 || x.elements() == 0) return {};
  if (pool != nullptr) return ops::pooling_band_stage(pool->pooling, x);
  if (floats != nullptr && !floats->smaller_shape) return floats->layer->band_stage(x, y.dtype);
  if (levels != nullptr && levels->spec->has_fixed_coding && levels->own.shape == y.shape) {
    return levels->layer->band_stage(x, y.dtype);
  }
  return {};
}

int residual_of(const BoundStep& stage) {
  const int input = std::holds_alternative<ProductWork>(stage.work)
                        ? int{ProductInput::kResidual}
                        : int{QuantizedProductInput::kResidual};
  return !std::holds_alternative<PoolWork>(stage.work) && stage.step.has_input(input) ? input : -1;
}

Lowered lower_bands(const BandedSteps& steps, const Operands& operands) {
  std::optional<ops::BandChain> chain;
  std::vector<Lowered> stages;
  for (const auto& [step, work] : steps.stages) {
    const ops::BandStage stage =
        stages.emplace_back(lower(work, operands.of(step))).band_stage().value();
    if (chain) {
      chain->extend(stage);
    } else {
      chain.emplace(operands.context(), operands.input(0).info(), stage);
    }
  }
  const auto explain = [&steps, stages = std::move(stages)](const Operands& io) {
    std::string kernels;
    for (size_t i = 0; i < stages.size(); ++i) {
      const std::string lines = stages[i].explain(io.of(steps.stages[i].step));
      kernels += text(i > 0 ? " > " : "", lines.substr(0, lines.find('\n')));
    }
    return kernels;
  };
  return {[chain = *std::move(chain)](const Operands& io) {
            chain.run(io.input(0), io.optional_input(BandsWork::kResidual), io.output());
          },
          explain};
}

}  // namespace swath::graph
