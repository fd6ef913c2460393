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
      "Returns the maximum of each window over one to three spatial axes of a batch of\n"
      "float, uint8 or int8 feature maps. `kernel=None` pools globally, `stride` defaults\n"
      "to the kernel, `ceil_mode` rounds the output's size up, and `finite` raises -inf to\n"
      "the lowest finite value. With `indices`, the result and `out` are\n"
      "`(values, indices)`. An index counts within the window (`kernel`) or the batch item\n"
      "(`source`) as uint32, or within one channel (`plane`, as in PyTorch) or the whole\n"
      "tensor (`tensor`, as in ONNX) as int64.");
  bind_mean(module, "avg_pool", PoolKind::kAvg,
            "Returns the mean of each window over one to three spatial axes of a batch of float,\n"
            "uint8 or int8 feature maps. `kernel=None` pools globally, `stride` defaults to the\n"
            "kernel, and `ceil_mode` rounds the output's size up. `count_include_pad` counts\n"
            "padding in the divisor. The output's quantization defaults to the input's.");
  bind_mean(module, "l2_pool", PoolKind::kL2,
            "Returns the square root of the mean square of each window. The types and arguments\n"
            "are those of `avg_pool`.");

  nb::class_<BoundPool>(module, "Pool",
                        "A pooling layer that keeps its options, and is called like a function.")
      .def(nb::init<PoolKind, std::optional<PerAxis>, std::optional<PerAxis>, Padding, PerAxis,
                    bool, std::optional<IndexKind>, bool, bool, Layout, ScaleAndZero, ScaleAndZero,
                    ContextArgument>(),
           "kind"_a, "kernel"_a.none(), nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0,
           "dilation"_a = 1, "ceil_mode"_a = false, "indices"_a = nb::none(), "finite"_a = false,
           "count_include_pad"_a = false, "layout"_a = "NCHW", "input_quantization"_a = nb::none(),
           "output_quantization"_a = nb::none(), "context"_a = nb::none(),
           "`kind` is `max`, `avg` or `l2`. The other arguments are those of `max_pool`,\n"
           "`avg_pool` and `l2_pool`.")
      .def("__call__", &BoundPool::operator(), "x"_a, nb::kw_only(), "out"_a = nb::none(),
           "Pools `x`, and returns a new array or `out`. With `indices`, the result and `out`\n"
           "are `(values, indices)`.")
      .def(
          "explain",
          [](const BoundPool& self, const TensorView& x) { return self.pool.explain(x.info()); },
          "x"_a,
          "Returns text that names the kernel chosen for an input like `x`, and says why the\n"
          "kernels that rank above it were not.");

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
      "Undoes `max_pool`: puts each element of `x` where its index says, among zeros, or\n"
      "among `zero_point` for uint8 and int8. The window's options are those of the\n"
      "pooling, and `kind` is what it had for `indices`: `kernel`, `source`, `plane` or\n"
      "`tensor`. `size` is the spatial size of the pooling's input, by default the size\n"
      "that the windows cover exactly.");
}

}  // namespace swath::python
