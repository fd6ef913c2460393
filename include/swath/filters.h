/// @file
/// Filters that slide a window over an image. The output has the image's shape, and may be the
/// image.
///
/// A window's size is one number or `{height, width}`, at most 1023 a side. It is centred on row
/// `height / 2` and column `width / 2`. With a transparent border, only the pixels whose whole
/// window is inside the image are written.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/image.h"
#include "swath/window.h"

namespace swath {

/// The base of every filter that slides a window over an HW or HWC image. Copies are cheap.
class SWATH_API WindowFilter {
 public:
  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Filters `image` into `out`, which has the same shape and may be `image` itself.
  void run(const TensorView& image, const MutableView& out) const;
  /// Filters `image` into a new tensor. Throws if the border is transparent.
  Tensor operator()(const TensorView& image) const;
  /// Names the kernel chosen for `image`, and why those before it were not.
  std::string explain(const TensorInfo& image) const;

  struct State;

 protected:
  /// Takes the state that a derived filter has prepared. It is for Swath's own use.
  explicit WindowFilter(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const State> state_;
};

/// Options for the linear filters, which read and write uint8, uint16, int16 and float32, and give
/// `sum * scale + delta`. An integer result is rounded, halves up, and saturates.
struct LinearOptions {
  /// The output's type, by default the image's. For `Sobel` and `Scharr` the default is int16 from
  /// uint8, and otherwise float32.
  std::optional<DType> dtype{};
  /// The factor that multiplies each sum.
  double scale = 1;
  /// The term that is added to each scaled sum.
  double delta = 0;
  /// What lies beyond the image's edges.
  Border border = Border::kReflect101;
  /// The value of a constant border.
  PerChannel fill{};
};

/// A linear filter with any 2-D kernel. As in neural networks, the kernel is not flipped.
struct SWATH_API Filter2D : WindowFilter {
  /// Copies `kernel`, which may have any numeric type.
  Filter2D(Context context, const TensorView& kernel, const LinearOptions& options = {});
};

/// A linear filter whose kernel is the outer product of two 1-D kernels.
struct SWATH_API SeparableFilter : WindowFilter {
  /// Copies `kernel_y`, which runs down the columns, and `kernel_x`, which runs along the rows.
  SeparableFilter(Context context, const TensorView& kernel_y, const TensorView& kernel_x,
                  const LinearOptions& options = {});
};

/// A linear filter that gives the window's mean. A `scale` of the window's area gives the sum.
struct SWATH_API BoxFilter : WindowFilter {
  /// Makes the filter for a window of `size`: one number, or `{height, width}`.
  BoxFilter(Context context, const PerAxis& size, const LinearOptions& options = {});
};

/// The kernel of a `GaussianBlur`. Give `size`, `sigma` or both.
struct Gaussian {
  /// The window's odd size: one number, or `{height, width}`. Zero spans four deviations each way.
  PerAxis size = 0;
  /// The standard deviation, in pixels. Zero gives OpenCV's kernel for the size.
  double sigma = 0;
  /// The standard deviation down the columns, by default `sigma`.
  std::optional<double> sigma_y{};
};

/// A separable filter with Gaussian weights.
struct SWATH_API GaussianBlur : WindowFilter {
  /// Makes the filter. Throws if the size and the sigma are both zero.
  GaussianBlur(Context context, const Gaussian& gaussian, const LinearOptions& options = {});
};

/// How many times to differentiate along each axis.
struct Derivative {
  /// The order of the derivative along the rows.
  int64_t dx = 0;
  /// The order of the derivative down the columns.
  int64_t dy = 0;
};

/// Sobel's smoothed derivative.
struct SWATH_API Sobel : WindowFilter {
  /// Makes the filter. `size` is odd, at most 31, and above both orders, which may not both be 0. A
  /// size of 1 stands for three taps and no smoothing.
  Sobel(Context context, Derivative derivative, int64_t size = 3,
        const LinearOptions& options = {});
};

/// A 3x3 first derivative along one axis, which is truer to direction than Sobel's.
struct SWATH_API Scharr : WindowFilter {
  /// Makes the filter. One of the orders must be 1, and the other 0.
  Scharr(Context context, Derivative derivative, const LinearOptions& options = {});
};

/// Options for the rank filters, which pick a sample of uint8, uint16 or float32.
struct RankOptions {
  /// What lies beyond the image's edges.
  Border border = Border::kReplicate;
  /// The value of a constant border.
  PerChannel fill{};
};

/// A rank filter that takes the minimum of the window, or NaN if the window holds one.
struct SWATH_API Erode : WindowFilter {
  /// Takes a rectangle of `size` as the window: one number, or `{height, width}`.
  Erode(Context context, const PerAxis& size, const RankOptions& options = {});
  /// Takes as the window the places where the 2-D `mask` is not zero. The mask is copied.
  Erode(Context context, const TensorView& mask, const RankOptions& options = {});
};

/// A rank filter that takes the maximum of the window, or NaN if the window holds one.
struct SWATH_API Dilate : WindowFilter {
  /// Takes a rectangle of `size` as the window: one number, or `{height, width}`.
  Dilate(Context context, const PerAxis& size, const RankOptions& options = {});
  /// Takes as the window the places where the 2-D `mask` is not zero. The mask is copied.
  Dilate(Context context, const TensorView& mask, const RankOptions& options = {});
};

/// A rank filter that takes the median of the window. Of two middle samples it takes the greater.
/// NaN sorts last.
struct SWATH_API MedianFilter : WindowFilter {
  /// Takes as the window a square whose side, `size`, is odd and at most 255.
  MedianFilter(Context context, int64_t size, const RankOptions& options = {});
  /// Takes as the window the places where the 2-D `mask` is not zero, of which there may be 255.
  /// The mask is copied.
  MedianFilter(Context context, const TensorView& mask, const RankOptions& options = {});
};

/// Runs a `Filter2D` once, into a new tensor.
inline Tensor filter2d(const Context& context, const TensorView& image, const TensorView& kernel,
                       const LinearOptions& options = {}) {
  return Filter2D(context, kernel, options)(image);
}

/// Runs a `SeparableFilter` once, into a new tensor.
inline Tensor separable_filter(const Context& context, const TensorView& image,
                               const TensorView& kernel_y, const TensorView& kernel_x,
                               const LinearOptions& options = {}) {
  return SeparableFilter(context, kernel_y, kernel_x, options)(image);
}

/// Runs a `BoxFilter` once, into a new tensor.
inline Tensor box_filter(const Context& context, const TensorView& image, const PerAxis& size,
                         const LinearOptions& options = {}) {
  return BoxFilter(context, size, options)(image);
}

/// Runs a `GaussianBlur` once, into a new tensor.
inline Tensor gaussian_blur(const Context& context, const TensorView& image,
                            const Gaussian& gaussian, const LinearOptions& options = {}) {
  return GaussianBlur(context, gaussian, options)(image);
}

/// Runs a `Sobel` once, into a new tensor.
inline Tensor sobel(const Context& context, const TensorView& image, Derivative derivative,
                    int64_t size = 3, const LinearOptions& options = {}) {
  return Sobel(context, derivative, size, options)(image);
}

/// Runs a `Scharr` once, into a new tensor.
inline Tensor scharr(const Context& context, const TensorView& image, Derivative derivative,
                     const LinearOptions& options = {}) {
  return Scharr(context, derivative, options)(image);
}

/// Runs an `Erode` over a rectangle once, into a new tensor.
inline Tensor erode(const Context& context, const TensorView& image, const PerAxis& size,
                    const RankOptions& options = {}) {
  return Erode(context, size, options)(image);
}

/// Runs an `Erode` under a mask once, into a new tensor.
inline Tensor erode(const Context& context, const TensorView& image, const TensorView& mask,
                    const RankOptions& options = {}) {
  return Erode(context, mask, options)(image);
}

/// Runs a `Dilate` over a rectangle once, into a new tensor.
inline Tensor dilate(const Context& context, const TensorView& image, const PerAxis& size,
                     const RankOptions& options = {}) {
  return Dilate(context, size, options)(image);
}

/// Runs a `Dilate` under a mask once, into a new tensor.
inline Tensor dilate(const Context& context, const TensorView& image, const TensorView& mask,
                     const RankOptions& options = {}) {
  return Dilate(context, mask, options)(image);
}

/// Runs a `MedianFilter` once, into a new tensor.
inline Tensor median_filter(const Context& context, const TensorView& image, int64_t size,
                            const RankOptions& options = {}) {
  return MedianFilter(context, size, options)(image);
}

}  // namespace swath
