// The methods of a layer that has prepared its weights.
#pragma once

#include "casters.h"

namespace swath::python {

// The caller adds `__init__`.
template <class Operator>
nb::class_<Operator> bind_prepared(nb::module_& module, const char* name, const char* doc) {
  return nb::class_<Operator>(module, name, doc)
      .def(
          "__call__",
          [](const Operator& op, const TensorView& x, nb::handle out) {
            return run_operator(op, out, x);
          },
          "x"_a, nb::kw_only(), "out"_a = nb::none(),
          "Runs the layer on `x`, and returns a new array or `out`.")
      .def(
          "explain", [](const Operator& op, const TensorView& x) { return op.explain(x.info()); },
          "x"_a,
          "Returns text that names the kernel chosen for an input like `x`, and says why the\n"
          "kernels that rank above it were not.");
}

}  // namespace swath::python
