#include "swath/pooling.h"

#include "device.h"
#include "quantization.h"

namespace swath::python {
namespace {

using ScaleAndZero = std::optional<ScaleAndZeroPoint>;

std::optional<Quantization> optional_quantization(const ScaleAndZero& pair) {
  if (!pair) return {};
  return quantization_of(*pair);
}

struct BoundPool {
  BoundPool(PoolKind kind, std::optional<PerAxis> kernel, std::optional<PerAxis> stride,
            const Padding& padding, const PerAxis& dilation, bool ceil_mode,
            std::optional<IndexKind> indices, bool finite, bool count_include_pad, Layout layout,
            const ScaleAndZero& input, const ScaleAndZero& output, ContextArgument context)
      : pool(
            context, kind,
            {kernel.value_or(PerAxis()), stride.value_or(PerAxis()), padding, dilation, ceil_mode,
             indices, finite, count_include_pad, layout,
             optional_quantization(input).value_or(Quantization()), optional_quantization(output)}),
        has_indices(indices.has_value()) {}

  nb::object operator()(const TensorView& x, nb::handle out) const {
    if (!has_indices) return run_operator(pool, out, x);
    if (out.is_none()) {
      const Tensor indices(pool.validate_indices(x.info()).value());
      const Tensor values({x.dtype(), indices.shape()});
      without_gil([&] { pool.run(x, values, indices); });
      return nb::make_tuple(values, indices);
    }
    if (!nb::isinstance<nb::tuple>(out) || nb::len(out) != 2) {
      refuse_argument("max_pool: with indices, out must be a tuple (values, indices)", out);
    }
    ArrayBuffer buffers[2];
    const MutableView values = buffers[0].write(out[0]);
    const MutableView indices = buffers[1].write(out[1]);
    without_gil([&] { pool.run(x, values, indices); });
    return nb::borrow(out);
  }

  Pool pool;
  bool has_indices;
};

void bind_mean(nb::module_& module, const char* name, PoolKind kind, const char* doc) {
  module.def(
      name,
      [kind](const TensorView& x, std::optional<PerAxis> kernel, std::optional<PerAxis> stride,
             const Padding& padding, const PerAxis& dilation, bool ceil_mode,
             bool count_include_pad, Layout layout, const ScaleAndZero& input,
             const ScaleAndZero& output, nb::handle out, ContextArgument context) {
        return BoundPool(kind, kernel, stride, padding, dilation, ceil_mode, {}, false,
                         count_include_pad, layout, input, output, context)(x, out);
      },
      "x"_a, "kernel"_a.none(), nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0,
      "dilation"_a = 1, "ceil_mode"_a = false, "count_include_pad"_a = false, "layout"_a = "NCHW",
      "input_quantization"_a = nb::none(), "output_quantization"_a = nb::none(),
      "out"_a = nb::none(), "context"_a = nb::none(), doc);
}

}  // namespace

const Pool* pool_in(nb::handle object) {
  return nb::isinstance<BoundPool>(object) ? &nb::cast<const BoundPool&>(object).pool : nullptr;
}

void bind_pooling(nb::module_& module) {
  module.def(
      "max_pool",
      [](const TensorView& x, std::optional<PerAxis> kernel, std::optional<PerAxis> stride,
         const Padding& padding, const PerAxis& dilation, bool ceil_mode,
         std::optional<IndexKind> indices, bool finite, Layout layout, const ScaleAndZero& input,
         const ScaleAndZero& output, nb::handle out, ContextArgument context) {
        return BoundPool(PoolKind::kMax, kernel, stride, padding, dilation, ceil_mode, indices,
                         finite, false, layout, input, output, context)(x, out);
      },
      "x"_a, "kernel"_a.none(), nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0,
      "dilation"_a = 1, "ceil_mode"_a = false, "indices"_a = nb::none(), "finite"_a = false,
      "layout"_a = "NCHW", "input_quantization"_a = nb::none(),
      "output_quantization"_a = nb::none(), "out"_a = nb::none(), "context"_a = nb::none(),
      "The maximum of each window. `kernel=None` pools globally; `stride` defaults to the kernel.\n"
      "With `indices` \"kernel\", \"source\", \"plane\" or \"tensor\", returns (values, indices).\n"
      "`finite` raises -inf to the lowest finite value. A quantization is (scale, zero_point).");
  bind_mean(module, "avg_pool", PoolKind::kAvg,
            "The mean of each window. `kernel=None` pools globally; `stride` defaults to the\n"
            "kernel. `count_include_pad` counts padding in the divisor.");
  bind_mean(module, "l2_pool", PoolKind::kL2,
            "The root of each window's mean square. Takes the options of `avg_pool`.");

  nb::class_<BoundPool>(module, "Pool", "Pooling of the kind \"max\", \"avg\" or \"l2\".")
      .def(nb::init<PoolKind, std::optional<PerAxis>, std::optional<PerAxis>, Padding, PerAxis,
                    bool, std::optional<IndexKind>, bool, bool, Layout, ScaleAndZero, ScaleAndZero,
                    ContextArgument>(),
           "kind"_a, "kernel"_a.none(), nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0,
           "dilation"_a = 1, "ceil_mode"_a = false, "indices"_a = nb::none(), "finite"_a = false,
           "count_include_pad"_a = false, "layout"_a = "NCHW", "input_quantization"_a = nb::none(),
           "output_quantization"_a = nb::none(), "context"_a = nb::none())
      .def("__call__", &BoundPool::operator(), "x"_a, nb::kw_only(), "out"_a = nb::none(),
           "Pools `x`. With `indices`, the result and `out` are (values, indices).")
      .def(
          "explain",
          [](const BoundPool& self, const TensorView& x) { return self.pool.explain(x.info()); },
          "x"_a, "The kernel chosen for an input like `x`, and why those before it were not.");

  module.def(
      "max_unpool",
      [](const TensorView& x, const TensorView& indices, const PerAxis& kernel,
         std::optional<PerAxis> stride, const Padding& padding, const PerAxis& dilation,
         IndexKind kind, std::optional<PerAxis> size, Layout layout, int32_t zero_point,
         nb::handle out, ContextArgument context) {
        const MaxUnpool unpool(context, {kernel, stride.value_or(PerAxis()), padding, dilation,
                                         kind, size.value_or(PerAxis()), layout, zero_point});
        return run_operator(unpool, out, x, indices);
      },
      "x"_a, "indices"_a, "kernel"_a, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0,
      "dilation"_a = 1, "kind"_a = "plane", "size"_a = nb::none(), "layout"_a = "NCHW",
      "zero_point"_a = 0, "out"_a = nb::none(), "context"_a = nb::none(),
      "Puts each element where its index says, among zeros. The options are those of the\n"
      "`max_pool` to undo, with `kind` for its `indices`; `size` is its input's spatial size.");
}

}  // namespace swath::python
