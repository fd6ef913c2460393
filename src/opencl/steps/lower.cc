#include "opencl/steps/lower.h"

#include "graph/nodes/fused.h"
#include "opencl/ops/ops.h"
#include "ops/operator_parts.h"

namespace swath::opencl {
namespace {

using namespace graph;

// A fully connected layer's operand as channels and pixels, in the five axes of `ops::as_ncdhw`.
View rows_as_pixels(View view) {
  require(view.rank() <= 5, "the device's kernel takes up to five axes");
  while (view.rank() < 5) view = unsqueezed(view, 0);
  return ops::channels_first(view, Layout::kNHWC);
}

class Lowering {
 public:
  Lowering(Commands& commands, const StepToLower& step)
      : commands_(commands), step_(step), io_(step.operands) {}

  template <class Other>
  void operator()(const Other&) const {
    fail("the device has no kernel for this operator");
  }
  void operator()(const UnplannedWork&) const { fail("its shapes or its steps depend on data"); }
  void operator()(const QuantizedProductWork&) const { fail("the device has no int8 products"); }

  void operator()(const UnaryWork& work) const { unary(commands_, work.kind, input(0), output()); }
  void operator()(const BinaryWork& work) const {
    binary(commands_, work.kind, input(0), input(1), output());
  }
  void operator()(const WhereWork&) const {
    where(commands_, input(0), input(1), input(2), output());
  }
  void operator()(const RangeWork& work) const {
    count_up(commands_, OperatorParts::of(work.range), output());
  }
  void operator()(const ActivationWork& work) const {
    activate(commands_, work.activation, input(0), output());
  }

  void operator()(const ReduceWork& work) const {
    const View x = input(0);
    Dims axes = work.options.axes.rank() > 0 ? work.options.axes : row_major_order(x.rank());
    for (int64_t& axis : axes) axis = normalize_axis("reduce", axis, x.rank());
    View y = output();
    for (int axis = 0; axis < x.rank() && !work.options.keep_dims; ++axis) {
      if (std::count(axes.begin(), axes.end(), axis) > 0) y = unsqueezed(y, axis);
    }
    reduce(commands_, work.kind, axes, x, y);
  }
  void operator()(const SoftmaxWork& work) const {
    softmax(commands_, work.options, input(0), output());
  }
  void operator()(const LayerNormWork& work) const {
    layer_norm(commands_, work.options, input(0), input(1), optional_input(2), output());
  }
  void operator()(const BatchNormWork& work) const {
    const View numbers = commands_.constant(work.numbers);
    const auto row = [&](int i) { return reshaped(selected(numbers, 0, i), work.shape); };
    rescale(commands_, input(0), row(0), row(1), row(2), output());
  }

  void operator()(const PoolWork& work) const {
    pool(commands_, work.pooling, input(0), output(),
         work.pooling.options.indices ? std::optional(output(1)) : std::nullopt);
  }
  void operator()(const UnpoolWork& work) const {
    unpool(commands_, subject(), work.options, input(0), input(1), output());
  }
  void operator()(const ResizeWork& work) const {
    resize(commands_, work.options, *work.target, input(0), output());
  }
  void operator()(const MatMulWork&) const { matmul(commands_, input(0), input(1), output()); }
  void operator()(const AttentionWork& work) const {
    using enum AttentionInput::Position;
    const View keys = input(kK);
    const TensorView by_key = work.by_key(keys);
    attend(commands_, work.spec, input(kQ), reframed(keys, by_key.shape(), by_key.strides()),
           input(kV), optional_input(kMask), output());
  }

  void operator()(const CopyWork&) const {
    View x = input(0);
    const View y = output();
    if (const auto strides = strides_for_reshape(y, x.shape())) {
      return copy(commands_, x, reframed(y, x.shape(), *strides));
    }
    const View dense = commands_.scratch(x.info());
    copy(commands_, x, dense);
    copy(commands_, reshaped(dense, y.shape()), y);
  }
  void operator()(const GatherWork& work) const {
    gather(commands_, subject(), work.options, input(0), input(1), output());
  }
  void operator()(const ConcatWork& work) const {
    for (const ConcatWork::Part& part : work.parts) {
      require(!part.conversion, "the device has no kernel that changes quantized levels");
      if (part.span.size() == 0 || part.is_in_place) continue;
      copy(commands_, input(part.input),
           sliced(output(), work.axis, part.span.begin, part.span.size()));
    }
  }

  void operator()(const ProductWork& work) const {
    const ProductSpec& spec = *work.spec;
    require(spec.kind != ProductKind::kConvTranspose, "the device has no transposed convolution");
    require(!work.smaller_shape, "its residual is larger than its product");
    const View x = input(ProductInput::kX), y = output();
    const bool is_conv = spec.kind == ProductKind::kConv;
    const auto with_five_axes = [&](const View& view) {
      return is_conv ? ops::as_ncdhw(view, Layout::kNCHW) : rows_as_pixels(view);
    };
    LayerViews views{with_five_axes(x), {}, with_five_axes(y)};
    if (const std::optional<View> residual = optional_input(ProductInput::kResidual)) {
      views.residual = with_five_axes(broadcast_to(*residual, y.shape()));
    }
    const ops::FloatConstants constants{spec.weights.weights(), spec.bias, spec.scales};
    const ops::FilterUse use{.low_memory = spec.use.low_memory, .operands = step_.arithmetic};
    if (is_conv) {
      return convolve(
          commands_, ops::conv_filter("conv", io_.context(), constants, spec.options, use, false),
          ops::resolve_conv("conv", x.shape(), spec.weights.shape(), spec.options).window, views);
    }
    convolve(commands_,
             ops::matrix_filter("matmul", io_.context(), constants, spec.options.activation, use,
                                spec.inputs_first),
             {}, views);
  }

 private:
  View checked(int value, const TensorView& tensor) const {
    require(tensor.elements() > 0, "one of its tensors is empty");
    const View view = step_.view_of(value, tensor);
    require_countable(view);
    return view;
  }
  View input(int i) const {
    const TensorView& tensor = io_.input(i);
    return checked(io_.step().inputs[i], tensor);
  }
  View output(int i = 0) const {
    const TensorView& tensor = io_.output(i);
    return checked(io_.step().outputs[i], tensor);
  }
  std::optional<View> optional_input(int i) const {
    return io_.has_input(i) ? std::optional(input(i)) : std::nullopt;
  }
  // A fault in the data is found after the step, so its message must name the node itself.
  std::string subject() const { return subject_of(io_.step()); }

  Commands& commands_;
  const StepToLower& step_;
  const Operands& io_;
};

}  // namespace

void lower(Commands& commands, const graph::Work& work, const StepToLower& step) {
  std::visit(Lowering(commands, step), static_cast<const graph::AnyWork&>(work));
}

}  // namespace swath::opencl
