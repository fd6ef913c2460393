#include "casters.h"

namespace swath::python {

void bind_activation(nb::module_& module) {
  module.def(
      "activate",
      [](const TensorView& x, const Activation& activation, nb::handle out,
         ContextArgument context) { return run_operator(Activate(context, activation), out, x); },
      "x"_a, "activation"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Applies an activation: a name such as \"gelu\", or a name and its parameters, such as\n"
      "(\"leaky_relu\", 0.1). `out` may be `x` itself.");
}

}  // namespace swath::python
