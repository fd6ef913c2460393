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
      "Multiplies two matrices, or batches of them, of one numeric type, as NumPy's\n"
      "`matmul` does. 16-bit floats are summed in float32, and integers wrap around.");
  module.def(
      "fully_connected",
      [](const TensorView& x, const TensorView& w, const Optional& bias,
         std::optional<Activation> activation, ContextArgument context) {
        return without_gil([&] {
          return fully_connected(context, x, w, bias, {activation.value_or(Activation())});
        });
      },
      "x"_a, "w"_a, "bias"_a = nb::none(), nb::kw_only(), "activation"_a = nb::none(),
      "context"_a = nb::none(),
      "Returns `activation(x @ w.T + bias)` for float32, float16 or bfloat16 arrays, with\n"
      "`w` as [outputs, inputs]. Use `FullyConnected` for a layer that runs more than\n"
      "once.");
  bind_prepared<FullyConnected>(
      module, "FullyConnected",
      "A fully connected layer that packs its weights ahead of time, and is called like a\n"
      "function.")
      .def(
          "__init__",
          [](FullyConnected* self, const TensorView& w, const Optional& bias,
             std::optional<Activation> activation, ContextArgument context) {
            new (self) FullyConnected(context, w, bias, {activation.value_or(Activation())});
          },
          "w"_a, "bias"_a = nb::none(), nb::kw_only(), "activation"_a = nb::none(),
          "context"_a = nb::none(),
          "Copies the weights and the bias. The arguments are those of `fully_connected`.");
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
      "Returns `softmax(scale * q @ k.mT + mask) @ v` for arrays of\n"
      "[..., heads, positions, depth], where the number of heads in `k` and `v` may be a\n"
      "divisor of that in `q`. `scale` defaults to `1 / sqrt(depth)`, and a bool `mask`\n"
      "says which keys count. With `causal`, query i sees only keys 0 to i. A `softcap`\n"
      "other than 0 turns each scaled score into `softcap * tanh(score / softcap)` before\n"
      "the mask.");
}

}  // namespace swath::python
