// The FFT and STFT operators.
#include "swath/signal.h"

#include "base/shape_cache.h"
#include "base/views.h"
#include "cpu/float_mode.h"
#include "kernels/fft/fft.h"
#include "ops/checks.h"
#include "ops/elementwise/broadcast.h"
#include "ops/fourier/transform.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

using kernels::FftFamily;

constexpr int64_t kLongest = int64_t{1} << 26;

void require_signal(std::string_view op, const TensorInfo& x, bool must_be_real) {
  ops::require_floats(op, "x", x);
  require(x.shape.rank() >= 2 && (x.shape.back() == 1 || x.shape.back() == 2), op, ": x is ", x,
          "; it must have two or more axes, the last of length 1 (real) or 2 (complex)");
  require(!must_be_real || x.shape.back() == 1, op, ": x is ", x,
          ", which is complex; onesided needs a real signal");
}

void require_length(std::string_view op, std::string_view argument, int64_t length) {
  require(length >= 1 && length <= kLongest, op, ": ", argument, " is ", length,
          "; it must be from 1 to ", kLongest);
}

struct Geometry {
  int axis;
  int64_t length;
  TensorInfo output;
};

Geometry check_fft(const FftOptions& options, const TensorInfo& x) {
  require_signal("fft", x, options.onesided && !options.inverse);
  const int last = x.shape.rank() - 1;
  const int axis = normalize_axis("fft", options.axis, x.shape.rank());
  require(axis != last, "fft: axis is ", options.axis,
          ", which holds the real and imaginary parts");
  const bool gives_real = options.onesided && options.inverse;
  const int64_t length =
      options.length.value_or(gives_real ? 2 * (x.shape[axis] - 1) : x.shape[axis]);
  require_length("fft", "length", length);
  TensorInfo y = x;
  y.shape[axis] = options.onesided && !options.inverse ? length / 2 + 1 : length;
  y.shape[last] = gives_real ? 1 : 2;
  require_addressable(y.shape);
  return {axis, length, y};
}

Geometry check_stft(int64_t length, int64_t step, const StftOptions& options, const TensorInfo& x) {
  require_signal("stft", x, options.onesided);
  require_length("stft", "frame_length", length);
  require(step >= 1, "stft: frame_step is ", step, "; it must be positive");
  if (const auto& window = options.window) {
    require(is_float(window->dtype()) && window->shape() == Shape{length}, "stft: window is ",
            window->info(), "; it must be ", length, " floats");
  }
  const int axis = x.shape.rank() - 2;
  require(length <= x.shape[axis], "stft: frame_length is ", length, ", but the signal has only ",
          x.shape[axis], " samples");
  TensorInfo y = x;
  y.shape[axis] = (x.shape[axis] - length) / step + 1;
  y.shape[axis + 1] = options.onesided ? length / 2 + 1 : length;
  y.shape.push_back(2);
  require_addressable(y.shape);
  return {axis + 1, length, y};
}

}  // namespace

class detail::FftPlans {
 public:
  // `x` is float32 or float64 and may have any strides.
  void run(const Context& context, const Geometry& geometry, const FftOptions& options,
           const void* window, const TensorView& x, const MutableView& y) const {
    const FloatMode mode(Denormals::kKeep);
    const ops::DenseOutput output(context, y, x.dtype(), memory_order(y));
    const ops::SignalLine from(x, geometry.axis), to(output.view(), geometry.axis);
    const ops::FourierProblem problem{
        x.dtype(), geometry.length,
        !from.is_complex && !options.inverse && geometry.length % 2 == 0};
    const auto plan = plans_.get(
        problem, [&] { return std::make_shared<const ops::FourierPlan>(context, problem); });
    const auto starts = [&](const TensorView& view) {
      return selected(selected(view, view.rank() - 1, 0), geometry.axis, 0);
    };
    const TensorView outputs = starts(output.view()), inputs = starts(x);
    const ops::FourierJob job{
        problem, from, to, options.inverse, options.inverse && options.onesided, window};
    ops::transform_signals(context, job, *plan, {&outputs, &inputs});
    output.finish();
  }

 private:
  ShapeCache<ops::FourierProblem, ops::FourierPlan> plans_;
};

Fft::Fft(Context context, const FftOptions& options)
    : context_(std::move(context)),
      options_(options),
      plans_(std::make_shared<detail::FftPlans>()) {}

Result<TensorInfo> Fft::validate(const TensorInfo& x) const {
  return attempt([&] { return check_fft(options_, x).output; });
}

void Fft::run(const TensorView& x, const MutableView& y) const {
  const Geometry geometry = check_fft(options_, x.info());
  require_output("fft", y, geometry.output);
  require_apart("fft", x, y);
  if (y.elements() == 0) return;
  const ops::DenseInput input(context_, x, ops::working_type(x.dtype()), memory_order(x));
  plans_->run(context_, geometry, options_, nullptr, input.view(), y);
}

std::string Fft::explain(const TensorInfo& x) const {
  check_fft(options_, x);
  return kernels::explain<FftFamily>(context_, x.dtype);
}

Stft::Stft(Context context, int64_t frame_length, int64_t frame_step, const StftOptions& options)
    : context_(std::move(context)),
      frame_length_(frame_length),
      frame_step_(frame_step),
      options_(options),
      plans_(std::make_shared<detail::FftPlans>()) {}

Result<TensorInfo> Stft::validate(const TensorInfo& x) const {
  return attempt([&] { return check_stft(frame_length_, frame_step_, options_, x).output; });
}

void Stft::run(const TensorView& x, const MutableView& y) const {
  const Geometry geometry = check_stft(frame_length_, frame_step_, options_, x.info());
  require_output("stft", y, geometry.output);
  require_apart("stft", x, y);
  if (y.elements() == 0) return;
  const DType dtype = ops::working_type(x.dtype());
  const ops::DenseInput input(context_, x, dtype);
  const ops::DenseInput window(context_, options_.window.value_or(TensorView()), dtype);
  // The frames are a view whose rows overlap.
  const int axis = geometry.axis - 1;
  const int64_t frames = y.shape()[axis];
  Shape shape = with_axis(x.shape(), axis, frames);
  shape[axis + 1] = frame_length_;
  const Strides& strides = input.view().strides();
  const int64_t frame_stride = frames > 1 ? frame_step_ * strides[axis] : 0;
  plans_->run(context_, geometry, {}, options_.window ? window.view().data() : nullptr,
              reframed(input.view(), shape, with_axis(strides, axis, frame_stride)), y);
}

}  // namespace swath
