#include "casters.h"

namespace swath::python {

void bind_activation(nb::module_& module) {
  module.def(
      "activate",
      [](const TensorView& x, const Activation& activation, nb::handle out,
         ContextArgument context) { return run_operator(Activate(context, activation), out, x); },
      "x"_a, "activation"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Applies an activation function to each element of a float array, and `out` may be\n"
      "`x` itself. `activation` is a name, or a tuple of a name and its parameters, such\n"
      "as `('leaky_relu', 0.1)`. The names are `identity`, `relu`, `relu6`, `clip`,\n"
      "`leaky_relu`, `sigmoid`, `tanh`, `hard_sigmoid`, `hard_swish`, `silu`, `gelu`,\n"
      "`gelu_tanh`, `elu`, `selu`, `celu`, `softplus`, `softsign`, `mish`,\n"
      "`thresholded_relu`, `shrink`, `affine` and `scaled_tanh`.");
}

}  // namespace swath::python
