// Filters that slide a window over an image. The output has the image's shape, and may be the
// image.
//
// A window's size is one number or `{height, width}`, at most 1023 a side. It is centred on row
// `height / 2` and column `width / 2`. With a transparent border, only the pixels whose whole
// window is inside the image are written.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/image.h"
#include "swath/window.h"

namespace swath {

/// What every filter in this file can do. Copies are cheap.
class SWATH_API WindowFilter {
 public:
  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;
  /// Runs into a new tensor, which a transparent border cannot do.
  Tensor operator()(const TensorView& image) const;
  std::string explain(const TensorInfo& image) const;

  struct State;

 protected:
  explicit WindowFilter(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const State> state_;
};

/// Linear filters read and write uint8, uint16, int16 and float32, and give `sum * scale + delta`.
/// An integer result is rounded, halves up, and saturates.
struct LinearOptions {
  /// By default the image's; for `Sobel` and `Scharr`, int16 from uint8 and otherwise float32.
  std::optional<DType> dtype{};
  double scale = 1;
  double delta = 0;
  Border border = Border::kReflect101;
  PerChannel fill{};
};

/// Any 2-D kernel, of any numeric type. As in neural networks, the kernel is not flipped.
struct SWATH_API Filter2D : WindowFilter {
  Filter2D(Context context, const TensorView& kernel, const LinearOptions& options = {});
};

/// The outer product of two 1-D kernels.
struct SWATH_API SeparableFilter : WindowFilter {
  SeparableFilter(Context context, const TensorView& kernel_y, const TensorView& kernel_x,
                  const LinearOptions& options = {});
};

/// The window's mean. A `scale` of its area gives the sum.
struct SWATH_API BoxFilter : WindowFilter {
  BoxFilter(Context context, const PerAxis& size, const LinearOptions& options = {});
};

/// Give `size`, `sigma` or both. A size of zero spans four deviations each way; a sigma of zero
/// gives OpenCV's kernel for the size.
struct Gaussian {
  /// Odd.
  PerAxis size = 0;
  double sigma = 0;
  /// By default `sigma`.
  std::optional<double> sigma_y{};
};

/// A separable filter with Gaussian weights.
struct SWATH_API GaussianBlur : WindowFilter {
  GaussianBlur(Context context, const Gaussian& gaussian, const LinearOptions& options = {});
};

/// How many times to differentiate along each axis.
struct Derivative {
  int64_t dx = 0;
  int64_t dy = 0;
};

/// `size` is odd, at most 31, and above both orders. 1 stands for three taps and no smoothing.
struct SWATH_API Sobel : WindowFilter {
  Sobel(Context context, Derivative derivative, int64_t size = 3,
        const LinearOptions& options = {});
};

/// A 3x3 first derivative along one axis, which is truer to direction than Sobel's.
struct SWATH_API Scharr : WindowFilter {
  Scharr(Context context, Derivative derivative, const LinearOptions& options = {});
};

/// Rank filters pick a sample of uint8, uint16 or float32.
struct RankOptions {
  Border border = Border::kReplicate;
  PerChannel fill{};
};

/// The minimum over a rectangle, or over the places where a 2-D mask is not zero. NaN wins.
struct SWATH_API Erode : WindowFilter {
  Erode(Context context, const PerAxis& size, const RankOptions& options = {});
  Erode(Context context, const TensorView& mask, const RankOptions& options = {});
};

/// The same for the maximum.
struct SWATH_API Dilate : WindowFilter {
  Dilate(Context context, const PerAxis& size, const RankOptions& options = {});
  Dilate(Context context, const TensorView& mask, const RankOptions& options = {});
};

/// Over a square whose side is odd and at most 255, or over the places where a 2-D mask is not
/// zero, of which there may be 255. Of two middle samples it takes the greater. NaN sorts last.
struct SWATH_API MedianFilter : WindowFilter {
  MedianFilter(Context context, int64_t size, const RankOptions& options = {});
  MedianFilter(Context context, const TensorView& mask, const RankOptions& options = {});
};

inline Tensor filter2d(const Context& context, const TensorView& image, const TensorView& kernel,
                       const LinearOptions& options = {}) {
  return Filter2D(context, kernel, options)(image);
}

inline Tensor separable_filter(const Context& context, const TensorView& image,
                               const TensorView& kernel_y, const TensorView& kernel_x,
                               const LinearOptions& options = {}) {
  return SeparableFilter(context, kernel_y, kernel_x, options)(image);
}

inline Tensor box_filter(const Context& context, const TensorView& image, const PerAxis& size,
                         const LinearOptions& options = {}) {
  return BoxFilter(context, size, options)(image);
}

inline Tensor gaussian_blur(const Context& context, const TensorView& image,
                            const Gaussian& gaussian, const LinearOptions& options = {}) {
  return GaussianBlur(context, gaussian, options)(image);
}

inline Tensor sobel(const Context& context, const TensorView& image, Derivative derivative,
                    int64_t size = 3, const LinearOptions& options = {}) {
  return Sobel(context, derivative, size, options)(image);
}

inline Tensor scharr(const Context& context, const TensorView& image, Derivative derivative,
                     const LinearOptions& options = {}) {
  return Scharr(context, derivative, options)(image);
}

inline Tensor erode(const Context& context, const TensorView& image, const PerAxis& size,
                    const RankOptions& options = {}) {
  return Erode(context, size, options)(image);
}

inline Tensor erode(const Context& context, const TensorView& image, const TensorView& mask,
                    const RankOptions& options = {}) {
  return Erode(context, mask, options)(image);
}

inline Tensor dilate(const Context& context, const TensorView& image, const PerAxis& size,
                     const RankOptions& options = {}) {
  return Dilate(context, size, options)(image);
}

inline Tensor dilate(const Context& context, const TensorView& image, const TensorView& mask,
                     const RankOptions& options = {}) {
  return Dilate(context, mask, options)(image);
}

inline Tensor median_filter(const Context& context, const TensorView& image, int64_t size,
                            const RankOptions& options = {}) {
  return MedianFilter(context, size, options)(image);
}

}  // namespace swath
