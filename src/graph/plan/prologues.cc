// Hands a pointwise convolution the steps that scale its input's channels just before it.
#include "graph/nodes/fused.h"
#include "graph/plan/stages.h"

namespace swath::graph {
namespace {

// Such a layer reads each input once.
bool takes_a_prologue(const BoundStep& bound, const Operands& io) {
  const auto* work = std::get_if<ProductWork>(&bound.work);
  if (work == nullptr || work->smaller_shape || !io.has_output(0)) return false;
  const ProductSpec& spec = *work->spec;
  const TensorView& x = io.input(0);
  return spec.kind == ProductKind::kConv && spec.options.groups == 1 &&
         product(spec.weights.shape(), 2) == 1 && spec.use.operands != DType::kFloat16 &&
         x.elements() > 0 && ops::has_pixels_of(DType::kFloat32, x);
}

// Which input of a multiplication has a factor for each channel of the other, or -1.
int factors_of(const BoundStep& bound, const Operands& io) {
  const auto* work = std::get_if<BinaryWork>(&bound.work);
  if (work == nullptr || work->kind != BinaryKind::kMul) return -1;
  const Shape& y = io.output().shape();
  for (const int side : {1, 0}) {
    const Shape& shape = io.input(side).shape();
    if (io.input(1 - side).shape() == y && shape.rank() == y.rank() && shape[1] == y[1] &&
        product(shape, 2) == 1) {
      return side;
    }
  }
  return -1;
}

}  // namespace

void fuse_prologues(const Context& context, Draft& draft) {
  const std::vector<int> reads = count_reads(draft);
  std::vector<Plan::Action> given = std::exchange(draft.plan.actions, {});
  std::vector<Plan::Action>& kept = draft.plan.actions;
  const auto operands = [&](const BoundStep& bound) {
    return Operands(context, bound.step, draft.plan.values);
  };
  for (Plan::Action& action : given) {
    kept.push_back(std::move(action));
    if (!takes_a_prologue(kept.back(), operands(kept.back()))) continue;
    const auto feeds = [&](size_t next) {
      if (next == 0 || !kept[next - 1].step.has_output(0)) return false;
      const int value = kept[next - 1].step.outputs[0];
      return kept[next].step.inputs[0] == value && reads[value] == 1;
    };
    size_t first = kept.size() - 1;
    ProductPrologue prologue;
    if (feeds(first) && std::holds_alternative<ActivationWork>(kept[first - 1].work)) {
      prologue.activation = std::get<ActivationWork>(kept[--first].work).activation;
    }
    if (!feeds(first)) continue;
    const BoundStep& scaling = kept[--first];
    const auto* norm = std::get_if<BatchNormWork>(&scaling.work);
    const int factors = factors_of(scaling, operands(scaling));
    if (norm == nullptr && factors < 0) continue;
    const int x = norm != nullptr ? 0 : 1 - factors;
    if (!ops::has_pixels_of(DType::kFloat32, operands(scaling).input(x))) continue;
    if (norm != nullptr) prologue.norm = norm->numbers;

    Plan::Action fused = std::move(kept.back());
    kept.pop_back();
    Operation operation{fused.step.operation->name, "", ProductPrologue::kFactors + 1};
    for (const BoundStep& absorbed : std::span(kept).subspan(first)) {
      operation.op += absorbed.step.operation->op + "+";
      draft.origins[absorbed.step.outputs[0]] = {};
    }
    operation.op += fused.step.operation->op;
    fused.step.operation = std::make_shared<const Operation>(std::move(operation));
    fused.step.inputs.resize(ProductPrologue::kFactors + 1, -1);
    fused.step.inputs[ProductInput::kX] = scaling.step.inputs[x];
    if (norm == nullptr)
      fused.step.inputs[ProductPrologue::kFactors] = scaling.step.inputs[factors];
    std::get<ProductWork>(fused.work).prologue = std::move(prologue);
    kept.resize(first);
    kept.push_back(std::move(fused));
  }
}

}  // namespace swath::graph
