#include <numeric>
#include <vector>

#include "kernels/activation/activation.h"
#include "ops/checks.h"
#include "ops/conv/convolution.h"
#include "ops/conv/phases.h"
#include "ops/gemm/gemm.h"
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

// Every phase reads the whole input and writes a comb of the output, so both are converted once, to
// float32 with adjacent channels.
class PreparedTransposed final : public PreparedFloatLayer {
 public:
  PreparedTransposed(const Filter& whole, const Window& window, Layout layout, const TensorView& x,
                     const TensorView& y)
      : context_(whole.context),
        window_(window),
        layout_(layout),
        bias_(sliced(whole.terms.bias, 0, 0, whole.outputs())),
        activation_(whole.activation) {
    if (y.elements() == 0 || whole.inputs() == 0) return;
    const auto converted = [&](const TensorView& view) {
      return reframed(without_data({DType::kFloat32, view.shape()}), view.shape(),
                      dense_strides(view.shape(), channels_last_order(5)));
    };
    const TensorView input = converted(as_ncdhw(x, layout)), output = as_ncdhw(y, layout);
    const MutableView pixels =
        has_pixels_of(DType::kFloat32, output) ? without_data(output) : converted(output);
    Filter filter = whole;
    filter.activation = clamp();
    const int64_t count = phase_count(window[0]) * phase_count(window[1]) * phase_count(window[2]);
    for (int64_t phase = 0; phase < count; ++phase) {
      std::array<Interval, 3> teeth;
      int64_t rest = phase;
      for (int i = 2; i >= 0; rest /= phase_count(window[i--])) {
        const int64_t first_tap = rest % phase_count(window[i]), period = tap_period(window[i]);
        const PhaseAxis part(window[i], first_tap);
        filter.window[i] = part.axis;
        filter.view.taps[i] = part.axis.kernel;
        filter.view.first_tap[i] = first_tap + (part.axis.kernel - 1) * period;
        filter.view.tap_step[i] = -period;
        teeth[i] = {part.first_output, part.first_output + part.axis.output};
      }
      phases_.push_back({teeth, filter.prepare(filter.window, {input, {}, comb(pixels, teeth)})});
    }
  }

  void run(const TensorView& x, const TensorView*, const MutableView& y) const override {
    if (y.elements() == 0) return;
    const MutableView output = as_ncdhw(y, layout_);
    if (phases_.empty()) return fill_with_bias(activation_, output);

    const DenseInput input(context_, as_ncdhw(x, layout_), DType::kFloat32, channels_last_order(5));
    std::optional<DenseOutput> converted;
    if (!has_pixels_of(DType::kFloat32, output)) {
      converted.emplace(context_, output, DType::kFloat32, channels_last_order(5));
    }
    const MutableView& pixels = converted ? converted->view() : output;
    const auto leaves_gaps = [](const WindowAxis& axis) { return phase_count(axis) < axis.stride; };
    if (std::any_of(window_.begin(), window_.end(), leaves_gaps)) fill_with_bias(clamp(), pixels);
    for (const Phase& phase : phases_)
      phase.driver.run({input.view(), {}, comb(pixels, phase.teeth)});
    if (!kernels::is_clamp(activation_.kind)) Activate(context_, activation_).run(pixels, pixels);
    if (converted) converted->finish();
  }

  std::string explain() const override {
    return (phases_.empty() ? Driver(context_) : phases_.front().driver).explain();
  }

 private:
  struct Phase {
    // Along each axis, it gives `size()` outputs a stride apart, from `begin` on.
    std::array<Interval, 3> teeth;
    Driver driver;
  };

  // Any other function is applied afterwards, when whole rows of pixels are there to fill vectors.
  Activation clamp() const {
    return kernels::is_clamp(activation_.kind) ? activation_ : Activation();
  }

  MutableView comb(MutableView pixels, const std::array<Interval, 3>& teeth) const {
    for (int i = 0; i < 3; ++i) {
      pixels = sliced(pixels, 2 + i, teeth[i].begin, teeth[i].size(), window_[i].stride);
    }
    return pixels;
  }

  void fill_with_bias(const Activation& activation, const MutableView& y) const {
    const ScratchTensor values(bias_.info());
    Activate(context_, activation).run(bias_, values);
    copy(context_, reshaped<TensorView>(values, {y.shape()[1], 1, 1, 1}), y);
  }

  Context context_;
  Window window_;
  Layout layout_;
  Tensor bias_;
  Activation activation_;
  std::vector<Phase> phases_;
};

// Whether filling a vector with all phases saves more than the copy. All must have as many taps,
// since a zero in place of a missing one would carry a NaN to outputs that it does not reach.
bool is_faster_stacked(const Filter& whole, const Window& window) {
  int64_t phases = 1, taps = 1;
  for (const WindowAxis& axis : window) {
    if (axis.dilation > 1 || axis.kernel % axis.stride != 0) return false;
    phases *= axis.stride;
    taps *= axis.kernel / axis.stride;
  }
  const PanelGemm gemm(whole.context);
  return whole.groups() == 1 && whole.inputs() > 0 && whole.method == ConvMethod::kAuto &&
         gemm.cycles(1, real(taps), phases * whole.outputs()) <
             0.7 * gemm.cycles(1, real(whole.taps()), whole.outputs());
}

// One convolution gives all phases, which are then copied to their places.
class PreparedStacked final : public PreparedFloatLayer {
 public:
  PreparedStacked(const Filter& whole, const Window& window, Layout layout, const TensorView& x)
      : context_(whole.context), window_(window), layout_(layout), driver_(context_) {
    const Dims strides{window[0].stride, window[1].stride, window[2].stride};
    const int64_t phases = product(strides), outputs = whole.outputs();
    stacked_ = whole.weights->packed<Stacked>(
        context_, whole.format("stacked", DType::kFloat32, {strides[0], strides[1], strides[2]}),
        [&](const Tensor& tensor) {
          const TensorView weights = selected(split_groups<TensorView>(tensor, 1), 0, 0);
          return std::make_shared<const Stacked>(stack_phases(context_, weights, strides));
        });
    const auto repeated = [&](const Tensor& terms) {
      const Tensor all =
          Tensor::copy_of(broadcast_to(sliced(terms, 0, 0, outputs), {phases, outputs}));
      return reshaped(all, {all.elements()});
    };
    const ChannelTerms& own = whole.terms;
    ChannelTerms terms{repeated(own.bias)};
    if (own.scales) terms.scales = repeated(*own.scales);
    const Filter filter = conv_filter(kOp, context_, {stacked_->weights, terms.bias, terms.scales},
                                      {.activation = whole.activation}, whole.use, false);
    Window plain = filter.window;
    sums_ = {DType::kFloat32, {x.shape()[0], phases * outputs}};
    for (int i = 0; i < 3; ++i) {
      const WindowAxis& axis = window[i];
      plain[i].input = axis.input;
      plain[i].output = floor_div(axis.output - 1 + axis.pad_before, axis.stride) - first(axis) + 1;
      plain[i].pad_before = plain[i].kernel - 1 - first(axis);
      sums_.shape.push_back(plain[i].output);
    }
    driver_ = filter.prepare(plain, {as_ncdhw(x, layout), {}, as_pixels(without_data(sums_))});
  }

  void run(const TensorView& x, const TensorView*, const MutableView& y) const override {
    const ScratchTensor memory(sums_);
    const MutableView sums = as_pixels(memory), output = as_ncdhw(y, layout_);
    driver_.run({as_ncdhw(x, layout_), {}, sums});
    const int64_t outputs = output.shape()[1];
    for (int64_t phase = 0; phase * outputs < sums.shape()[1]; ++phase) {
      TensorView from = sliced(sums, 1, phase * outputs, outputs);
      MutableView to = output;
      int64_t rest = phase;
      for (int i = 2; i >= 0; rest /= window_[i--].stride) {
        const WindowAxis& axis = window_[i];
        const int64_t shift = rest % axis.stride - axis.pad_before;
        const int64_t start = floor_mod(shift, axis.stride);
        const int64_t count = ceil_div(std::max<int64_t>(0, axis.output - start), axis.stride);
        from = sliced(from, 2 + i, -floor_div(shift, axis.stride) - first(axis), count);
        to = sliced(to, 2 + i, start, count, axis.stride);
      }
      copy(context_, from, to);
    }
  }

  std::string explain() const override { return driver_.explain(); }

 private:
  struct Stacked final : PackedForm {
    explicit Stacked(Tensor tensor) : weights(std::make_shared<const Weights>(std::move(tensor))) {}

    std::shared_ptr<const Weights> weights;
  };

  // The first place of the plain convolution that is not cropped away.
  static int64_t first(const WindowAxis& axis) { return floor_div(axis.pad_before, axis.stride); }
  static MutableView as_pixels(const MutableView& dense) {
    return reframed(dense, dense.shape(), dense_strides(dense.shape(), channels_last_order(5)));
  }

  Context context_;
  Window window_;
  Layout layout_;
  std::shared_ptr<const Stacked> stacked_;
  TensorInfo sums_;
  Driver driver_;
};

}  // namespace

TransposedConvolution::TransposedConvolution(const Context& context,
                                             const FloatConstants& constants,
                                             const ConvTransposeOptions& options, FilterUse use,
                                             const Dims& size)
    : options_{options.stride,     options.padding, options.dilation, options.groups,
               options.activation, options.layout,  options.method},
      output_padding_(options.output_padding),
      size_(size),
      whole_(conv_filter(kOp, context, constants, options_, use, true)) {}

ConvGeometry TransposedConvolution::resolve(const TensorInfo& x) const {
  require_fits_float32(kOp, "x", x.dtype);
  return resolve_transposed_conv(kOp, x.shape, whole_.weights->info().shape, options_,
                                 output_padding_, size_);
}

std::shared_ptr<const PreparedFloatLayer> TransposedConvolution::prepare(
    const TensorView& x, const TensorView* addend, const TensorView& y) const {
  require(addend == nullptr, kOp, ": it takes no addend");
  check_operands(kOp, x, nullptr, y);
  const Window window = resolve(x.info()).window;
  if (x.elements() > 0 && y.elements() > 0 && is_faster_stacked(whole_, window)) {
    return std::make_shared<const PreparedStacked>(whole_, window, options_.layout, x);
  }
  return std::make_shared<const PreparedTransposed>(whole_, window, options_.layout, x, y);
}

}  // namespace ops

struct ConvTranspose::State : ops::CheckedLayer<ops::TransposedConvolution> {
  using CheckedLayer::CheckedLayer;
};

ConvTranspose::ConvTranspose(const Context& context, const TensorView& weights,
                             const std::optional<TensorView>& bias,
                             const ConvTransposeOptions& options)
    : state_(std::make_shared<const State>(
          context, ops::FloatConstants{ops::copied_weights(weights), bias}, options)) {}

Result<TensorInfo> ConvTranspose::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check(x); });
}

void ConvTranspose::run(const TensorView& x, const MutableView& y) const {
  state_->run(ops::kOp, x, nullptr, y);
}

std::string ConvTranspose::explain(const TensorInfo& x) const { return state_->explain(x); }

Tensor conv_transpose(const Context& context, const TensorView& x, const TensorView& weights,
                      const std::optional<TensorView>& bias, const ConvTransposeOptions& options) {
  return run_once(ops::TransposedConvolution(context, {ops::borrowed_weights(weights), bias},
                                             options, {.once = true}),
                  x);
}

}  // namespace swath
