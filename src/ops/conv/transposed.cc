#include <numeric>

#include "kernels/activation/activation.h"
#include "ops/conv/convolution.h"
#include "ops/movement/copy.h"

namespace swath {
namespace ops {
namespace {

constexpr std::string_view kOp = "conv_transpose";

// Taps this far apart reach the same outputs.
int64_t tap_period(const WindowAxis& axis) {
  return axis.stride / std::gcd(axis.stride, axis.dilation);
}

int64_t phase_count(const WindowAxis& axis) { return std::min(axis.kernel, tap_period(axis)); }

// The plain convolution that gives outputs `first_output`, `first_output + stride` and so on, from
// the taps that follow `first_tap`, in reverse.
struct PhaseAxis {
  PhaseAxis(const WindowAxis& whole, int64_t first_tap) {
    const int64_t period = tap_period(whole);
    const int64_t shift = first_tap * whole.dilation - whole.pad_before;
    first_output = floor_mod(shift, whole.stride);
    axis.input = whole.input;
    axis.output = ceil_div(std::max<int64_t>(0, whole.output - first_output), whole.stride);
    axis.kernel = ceil_div(whole.kernel - first_tap, period);
    axis.dilation = period * whole.dilation / whole.stride;
    axis.pad_before = floor_div(shift, whole.stride) + axis.extent() - 1;
  }

  WindowAxis axis;
  int64_t first_output;
};

Window phase_window(const Window& whole, const std::array<int64_t, 3>& first_taps) {
  Window window;
  for (int i = 0; i < 3; ++i) window[i] = PhaseAxis(whole[i], first_taps[i]).axis;
  return window;
}

}  // namespace

TransposedConvolution::TransposedConvolution(const Context& context, Tensor weights,
                                             std::optional<Tensor> bias,
                                             const ConvTransposeOptions& options, FilterUse use,
                                             const Dims& size)
    : context_(context),
      weights_(std::move(weights)),
      bias_(std::move(bias)),
      options_{options.stride,     options.padding, options.dilation, options.groups,
               options.activation, options.layout,  options.method},
      output_padding_(options.output_padding),
      size_(size),
      is_valid_(attempt([&] {
                  return check_conv_constants(kOp, weights_, bias_, options_, true);
                }).ok()) {
  if (!is_valid_ || weights_.elements() == 0) return;
  use.method = options.method;
  // Any other function is applied afterwards, when whole rows of pixels are there to fill vectors.
  const Activation clamp =
      kernels::is_clamp(options.activation.kind) ? options.activation : Activation();
  const Window whole = kernel_window(weights_.shape(), options_);
  const Tensor by_output = transposed(split_groups(weights_, options.groups), {0, 2, 1, 3, 4, 5});
  const int64_t count = phase_count(whole[0]) * phase_count(whole[1]) * phase_count(whole[2]);
  for (int64_t phase = 0; phase < count; ++phase) {
    std::array<int64_t, 3> first_taps{};
    Tensor taps = by_output;
    int64_t rest = phase;
    for (int i = 2; i >= 0; rest /= phase_count(whole[i--])) {
      first_taps[i] = rest % phase_count(whole[i]);
      const int64_t period = tap_period(whole[i]);
      const int64_t kernel = PhaseAxis(whole[i], first_taps[i]).axis.kernel;
      taps = sliced(taps, 3 + i, first_taps[i] + (kernel - 1) * period, kernel, -period);
    }
    phases_.emplace_back(
        first_taps, FilterSpec{context, taps, bias_, phase_window(whole, first_taps), clamp}, use);
  }
}

ConvGeometry TransposedConvolution::resolve(const TensorInfo& x) const {
  if (!is_valid_) check_conv_constants(kOp, weights_, bias_, options_, true);
  require_dtype(kOp, "x", x.dtype, {DType::kFloat32, DType::kFloat16, DType::kBFloat16});
  return resolve_transposed_conv(kOp, x.shape, weights_.shape(), options_, output_padding_, size_);
}

void TransposedConvolution::fill_with_bias(const Activation& activation,
                                           const MutableView& y) const {
  static constexpr float kZero = 0;
  const ScratchTensor values({DType::kFloat32, {y.shape()[1]}});
  copy(context_, bias_ ? TensorView(*bias_) : TensorView(&kZero, Shape{}), values);
  Activate(context_, activation).run(values, values);
  copy(context_, reshaped<TensorView>(values, {y.shape()[1], 1, 1, 1}), y);
}

void TransposedConvolution::run(const TensorView& x, const MutableView& y) const {
  const ConvGeometry geometry = resolve(x.info());
  require_output(kOp, y, {x.dtype(), geometry.output});
  require_apart(kOp, x, y);
  if (y.elements() == 0) return;
  const Window& whole = geometry.window;
  const MutableView output = as_ncdhw(y, options_.layout);
  if (phases_.empty()) return fill_with_bias(options_.activation, output);

  // Every phase reads the whole input and writes a comb of the output, so convert both once.
  const DenseInput input(context_, as_ncdhw(x, options_.layout), DType::kFloat32,
                         channels_last_order(5));
  std::optional<DenseOutput> converted;
  if (!has_float_pixels(output)) {
    converted.emplace(context_, output, DType::kFloat32, channels_last_order(5));
  }
  const MutableView& pixels = converted ? converted->view() : output;
  const auto leaves_gaps = [](const WindowAxis& axis) { return phase_count(axis) < axis.stride; };
  if (std::any_of(whole.begin(), whole.end(), leaves_gaps)) {
    fill_with_bias(phases_.front().filter.spec().activation, pixels);
  }
  for (const Phase& phase : phases_) {
    MutableView comb = pixels;
    for (int i = 0; i < 3; ++i) {
      const PhaseAxis part(whole[i], phase.first_taps[i]);
      comb = sliced(comb, 2 + i, part.first_output, part.axis.output, whole[i].stride);
    }
    phase.filter.run(phase_window(whole, phase.first_taps), {input.view(), {}, comb});
  }
  if (!kernels::is_clamp(options_.activation.kind))
    Activate(context_, options_.activation).run(pixels, pixels);
  if (converted) converted->finish();
}

std::string TransposedConvolution::explain(const TensorInfo& x) const {
  const ConvGeometry geometry = resolve(x);
  if (phases_.empty()) return "nothing to compute\n";
  const Phase& first = phases_.front();
  return first.filter.explain(phase_window(geometry.window, first.first_taps), x.shape[0]);
}

}  // namespace ops

struct ConvTranspose::State : ops::TransposedConvolution {
  using TransposedConvolution::TransposedConvolution;
};

ConvTranspose::ConvTranspose(const Context& context, const TensorView& weights,
                             const std::optional<TensorView>& bias,
                             const ConvTransposeOptions& options)
    : state_(std::make_shared<const State>(context, Tensor::copy_of(weights), ops::copy_of(bias),
                                           options)) {}

Result<TensorInfo> ConvTranspose::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check(x); });
}

void ConvTranspose::run(const TensorView& x, const MutableView& y) const { state_->run(x, y); }

std::string ConvTranspose::explain(const TensorInfo& x) const { return state_->explain(x); }

Tensor conv_transpose(const Context& context, const TensorView& x, const TensorView& weights,
                      const std::optional<TensorView>& bias, const ConvTransposeOptions& options) {
  const ops::TransposedConvolution op(context, ops::borrow(weights), ops::borrow(bias), options,
                                      {.once = true});
  Tensor y(op.check(x.info()));
  op.run(x, y);
  return y;
}

}  // namespace swath
