// The filters that are weighted sums: each is a list of stages.
#include <cmath>

#include "cpu/float_mode.h"
#include "image/filter/window_filter.h"

namespace swath {
namespace {

using image::Stage;
using kernels::ThreeTaps;
using Weights = std::vector<double>;
using StatePointer = std::shared_ptr<const WindowFilter::State>;

struct LinearSpec {
  const char* name;
  Size window;
  // Empty for a box, whose stages depend on the type of the image.
  std::vector<Stage> stages;
  double divisor = 1;
  // A derivative's output is signed and wider by default.
  bool is_derivative = false;
  // Along y and x, if it is one of the 3 x 3 filters that have kernels of their own.
  std::optional<std::pair<ThreeTaps, ThreeTaps>> three_taps{};
};

class LinearFilter final : public WindowFilter::State {
 public:
  LinearFilter(Context context, LinearSpec spec, const LinearOptions& options)
      : State(std::move(context), spec.name, spec.window, options.border, options.fill),
        spec_(std::move(spec)),
        dtype_(options.dtype),
        scaling_{options.scale, spec_.divisor, options.delta} {
    if (dtype_) require_dtype(name, "dtype", *dtype_, image::kSampleTypes);
    require(std::isfinite(options.scale), name, ": scale is ", options.scale,
            "; it must be finite");
    require(std::isfinite(options.delta), name, ": delta is ", options.delta,
            "; it must be finite");
  }

  DType output_type(DType image) const override {
    require_dtype(name, "image", image, image::kSampleTypes);
    return dtype_.value_or(default_type(image));
  }

  image::RowPipeline prepare(DType image) const override {
    return image::linear_pipeline(
        context, image, output_type(image),
        spec_.stages.empty() ? image::box_stages(spec_.window, image) : spec_.stages, scaling_);
  }

  std::optional<kernels::Filter3x3Family::Problem> as_3x3(DType image) const override {
    const bool is_plain = scaling_.scale == 1 && scaling_.delta == 0;
    const bool has_type =
        image == DType::kUInt8 || (image == DType::kFloat32 && spec_.is_derivative);
    if (!spec_.three_taps || !is_plain || !has_type) return {};
    if (output_type(image) != default_type(image)) return {};
    return {{spec_.three_taps->first, spec_.three_taps->second, image, default_type(image)}};
  }

 private:
  DType default_type(DType image) const {
    const DType widened = image == DType::kUInt8 ? DType::kInt16 : DType::kFloat32;
    return spec_.is_derivative ? widened : image;
  }

  LinearSpec spec_;
  std::optional<DType> dtype_;
  image::Scaling scaling_;
};

StatePointer linear(Context context, LinearSpec spec, const LinearOptions& options) {
  return std::make_shared<LinearFilter>(std::move(context), std::move(spec), options);
}

LinearSpec separable(const char* name, const Weights& along_y, const Weights& along_x) {
  return {name,
          {static_cast<int64_t>(along_y.size()), static_cast<int64_t>(along_x.size())},
          image::separable_stages(along_y, along_x)};
}

LinearSpec derivative(const char* name, const Weights& along_y, const Weights& along_x) {
  LinearSpec spec = separable(name, along_y, along_x);
  spec.is_derivative = true;
  const Weights slope{-1, 0, 1};
  for (const auto& [weights, taps] : {std::pair(Weights{1, 2, 1}, ThreeTaps::kBinomial),
                                      std::pair(Weights{3, 10, 3}, ThreeTaps::kScharr)}) {
    if (along_y == weights && along_x == slope) spec.three_taps = {taps, ThreeTaps::kSlope};
    if (along_y == slope && along_x == weights) spec.three_taps = {ThreeTaps::kSlope, taps};
  }
  return spec;
}

LinearSpec general_spec(const TensorView& kernel) {
  const Weights weights = image::read_window("filter2d", "kernel", kernel, 2);
  Stage stage = image::taps_of_window(weights, kernel.shape()[1]);
  if (stage.taps.empty()) stage.taps.push_back({image::kImageRing, 0, 0, 0});
  return {"filter2d", {kernel.shape()[0], kernel.shape()[1]}, {std::move(stage)}};
}

LinearSpec separable_spec(const TensorView& kernel_y, const TensorView& kernel_x) {
  const Weights along_y = image::read_window("separable_filter", "kernel_y", kernel_y, 1);
  const Weights along_x = image::read_window("separable_filter", "kernel_x", kernel_x, 1);
  return separable("separable_filter", along_y, along_x);
}

LinearSpec box_spec(const PerAxis& size) {
  const Size window = image::window_size("box_filter", "size", size);
  LinearSpec spec{"box_filter", window, {}, static_cast<double>(window.height * window.width)};
  if (window == Size{3, 3}) spec.three_taps = {ThreeTaps::kEven, ThreeTaps::kEven};
  return spec;
}

Weights gaussian_line(int64_t size, double sigma) {
  const FloatMode mode(Denormals::kKeep);
  require(sigma >= 0 && std::isfinite(sigma), "gaussian_blur: sigma is ", sigma,
          "; it must be finite and not negative");
  if (size == 0) {
    require(sigma > 0, "gaussian_blur: size and sigma are both zero; give one of them");
    const double side = std::nearbyint(8 * sigma + 1);  // four deviations each way
    require(side <= image::kMaxWindowSide, "gaussian_blur: sigma is ", sigma,
            ", which needs a window of more than ", image::kMaxWindowSide);
    size = static_cast<int64_t>(side) | 1;
  }
  require(size % 2 == 1, "gaussian_blur: size is ", size, "; it must be odd");
  return image::gaussian_weights(size, sigma);
}

LinearSpec gaussian_spec(const Gaussian& gaussian) {
  const Size size = image::window_size("gaussian_blur", "size", gaussian.size, 0);
  const Weights along_x = gaussian_line(size.width, gaussian.sigma);
  const Weights along_y = gaussian_line(size.height, gaussian.sigma_y.value_or(gaussian.sigma));
  LinearSpec spec = separable("gaussian_blur", along_y, along_x);
  if (along_y == Weights{0.25, 0.5, 0.25} && along_x == along_y) {
    spec.three_taps = {ThreeTaps::kBinomial, ThreeTaps::kBinomial};
  }
  return spec;
}

LinearSpec sobel_spec(Derivative order, int64_t size) {
  require(size >= 1 && size <= 31 && size % 2 == 1, "sobel: size is ", size,
          "; it must be odd, from 1 to 31");
  const int64_t highest = std::max<int64_t>(size, 3) - 1;
  require(std::min(order.dx, order.dy) >= 0 && std::max(order.dx, order.dy) >= 1 &&
              std::max(order.dx, order.dy) <= highest,
          "sobel: dx is ", order.dx, " and dy is ", order.dy, "; each must be from 0 to ", highest,
          ", and not both 0");
  const auto weights = [&](int64_t n) {
    return image::sobel_weights(n, n > 0 ? highest + 1 : size);
  };
  return derivative("sobel", weights(order.dy), weights(order.dx));
}

LinearSpec scharr_spec(Derivative order) {
  require((order.dx == 1 && order.dy == 0) || (order.dx == 0 && order.dy == 1), "scharr: dx is ",
          order.dx, " and dy is ", order.dy, "; one must be 1 and the other 0");
  const auto weights = [](int64_t n) { return n > 0 ? Weights{-1, 0, 1} : Weights{3, 10, 3}; };
  return derivative("scharr", weights(order.dy), weights(order.dx));
}

}  // namespace

Filter2D::Filter2D(Context context, const TensorView& kernel, const LinearOptions& options)
    : WindowFilter(linear(std::move(context), general_spec(kernel), options)) {}

SeparableFilter::SeparableFilter(Context context, const TensorView& kernel_y,
                                 const TensorView& kernel_x, const LinearOptions& options)
    : WindowFilter(linear(std::move(context), separable_spec(kernel_y, kernel_x), options)) {}

BoxFilter::BoxFilter(Context context, const PerAxis& size, const LinearOptions& options)
    : WindowFilter(linear(std::move(context), box_spec(size), options)) {}

GaussianBlur::GaussianBlur(Context context, const Gaussian& gaussian, const LinearOptions& options)
    : WindowFilter(linear(std::move(context), gaussian_spec(gaussian), options)) {}

Sobel::Sobel(Context context, Derivative derivative, int64_t size, const LinearOptions& options)
    : WindowFilter(linear(std::move(context), sobel_spec(derivative, size), options)) {}

Scharr::Scharr(Context context, Derivative derivative, const LinearOptions& options)
    : WindowFilter(linear(std::move(context), scharr_spec(derivative), options)) {}

}  // namespace swath
