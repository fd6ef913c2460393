#include "graph/plan/repeated_heads.h"

#include "graph/nodes/node.h"

namespace swath::graph {

std::optional<TensorView> without_repeats(const TensorView& expanded, const TensorView& copy,
                                          const TensorView& operand) {
  const Shape& shape = expanded.shape();
  if (shape.rank() != 5 || expanded.strides()[2] != 0 || expanded.elements() == 0 ||
      copy.info() !=
          TensorInfo{expanded.dtype(), {shape[0], shape[1] * shape[2], shape[3], shape[4]}}) {
    return {};
  }
  for (const Dims& order : {Dims{0, 1, 2, 3}, Dims{0, 1, 3, 2}}) {
    if (same_elements(operand, transposed(copy, order))) {
      return transposed(selected(expanded, 2, 0), order);
    }
  }
  return {};
}

std::shared_ptr<const Operation> drop_repeats() {
  const auto binder = [](Binding& binding) -> Work {
    const auto view = without_repeats(binding.input(0), binding.input(1), binding.input(2));
    require(view.has_value(), "the heads are not repeated");
    binding.alias(0, 0, *view);
    return NoWork();
  };
  return std::make_shared<const Operation>(Operation{"heads", "Slice", 3, binder});
}

}  // namespace swath::graph
