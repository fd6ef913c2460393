#include "swath/matmul.h"

#include "prepared.h"

namespace swath::python {

void bind_matmul(nb::module_& module) {
  using Optional = std::optional<TensorView>;
  module.def(
      "matmul",
      [](const TensorView& a, const TensorView& b, nb::handle out, ContextArgument context) {
        return run_operator(MatMul(context), out, a, b);
      },
      "a"_a, "b"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "NumPy's `matmul`, for operands of one type. 16-bit floats are summed in float32.");
  module.def(
      "fully_connected",
      [](const TensorView& x, const TensorView& w, const Optional& bias,
         std::optional<Activation> activation, ContextArgument context) {
        return without_gil([&] {
          return fully_connected(context, x, w, bias, {activation.value_or(Activation())});
        });
      },
      "x"_a, "w"_a, "bias"_a = nb::none(), nb::kw_only(), "activation"_a = nb::none(),
      "context"_a = nb::none(), "`activation(x @ w.T + bias)`.");
  bind_prepared<FullyConnected>(module, "FullyConnected",
                                "`fully_connected`, with weights that are copied and packed once.")
      .def(
          "__init__",
          [](FullyConnected* self, const TensorView& w, const Optional& bias,
             std::optional<Activation> activation, ContextArgument context) {
            new (self) FullyConnected(context, w, bias, {activation.value_or(Activation())});
          },
          "w"_a, "bias"_a = nb::none(), nb::kw_only(), "activation"_a = nb::none(),
          "context"_a = nb::none());
  module.def(
      "attention",
      [](const TensorView& q, const TensorView& k, const TensorView& v, const Optional& mask,
         std::optional<float> scale, bool causal, float softcap, nb::handle out,
         ContextArgument context) {
        const Attention op(context, {scale, causal, softcap});
        return mask ? run_operator(op, out, q, k, v, *mask) : run_operator(op, out, q, k, v);
      },
      "q"_a, "k"_a, "v"_a, "mask"_a = nb::none(), nb::kw_only(), "scale"_a = nb::none(),
      "causal"_a = false, "softcap"_a = 0, "out"_a = nb::none(), "context"_a = nb::none(),
      "`softmax(scale * q @ k.mT + mask) @ v`, for arrays of [..., heads, positions, depth].\n"
      "A bool mask says which keys count. `scale` is by default one over the root of the depth.");
}

}  // namespace swath::python
