// Pixel formats, conversions between them, and channels apart and together.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "swath/image.h"

namespace swath {

enum class PixelFormat : uint8_t {
  kRgb,   ///< (H, W, 3)
  kBgr,   ///< (H, W, 3)
  kRgba,  ///< (H, W, 4)
  kBgra,  ///< (H, W, 4)
  kGray,  ///< (H, W) or (H, W, 1)
  kNv12,  ///< (H * 3 / 2, W); or Y (H, W) and UV, either (H / 2, W / 2, 2) or (H / 2, W)
  kNv21,  ///< the same with V before U
  kI420,  ///< (H * 3 / 2, W); or Y (H, W), U (H / 2, W / 2) and V
  kYuyv,  ///< (H, W, 2) or (H, W * 2)
  kUyvy,  ///< the same with chroma before luma
  kI444,  ///< (H * 3, W); or Y, U and V, each (H, W)
  kP010,  ///< as NV12, in the high ten bits of uint16. It is only a source, and gives uint8
  kHsv,   ///< (H, W, 3). Hue is below 360 in float32, and below 180 in uint8
  kLab,   ///< (H, W, 3): CIE L*a*b* of sRGB. uint8 holds L * 2.55, a + 128 and b + 128
};

constexpr Names<14> names_of(PixelFormat) {
  return {"format",
          {"rgb", "bgr", "rgba", "bgra", "gray", "nv12", "nv21", "i420", "yuyv", "uyvy", "i444",
           "p010", "hsv", "lab"}};
}

enum class ColorMatrix : uint8_t { kBt601, kBt709, kBt2020 };

constexpr Names<3> names_of(ColorMatrix) { return {"matrix", {"bt601", "bt709", "bt2020"}}; }

/// Limited range puts black at Y = 16 and white at 235. RGB and grey always have the full range.
enum class ColorRange : uint8_t { kLimited, kFull };

constexpr Names<2> names_of(ColorRange) { return {"range", {"limited", "full"}}; }

/// What YUV values mean. The matrix also gives the weights of grey.
struct ColorOptions {
  ColorMatrix matrix = ColorMatrix::kBt601;
  ColorRange range = ColorRange::kLimited;
};

/// One array, or the two or three planes of a YUV frame.
template <class Plane>
struct Planes {
  Planes(const Plane& all) : planes{all}, count(1) {}
  Planes(const Plane& y, const Plane& uv) : planes{y, uv}, count(2) {}
  Planes(const Plane& y, const Plane& u, const Plane& v) : planes{y, u, v}, count(3) {}

  std::array<Plane, 3> planes;
  int count;
};

using FrameInfo = Planes<TensorInfo>;

/// Each plane has its own pointer and strides. Separate planes allow odd sizes, whose halves round
/// up.
struct Frame : Planes<TensorView> {
  using Planes::Planes;

  FrameInfo info() const {
    FrameInfo infos(planes[0].info(), planes[1].info(), planes[2].info());
    infos.count = count;
    return infos;
  }
};

/// Converts between two formats. YUV is uint8, and comes out as one array; RGB, its kin and grey
/// may also be uint16 or float32. A new alpha channel is opaque. HSV and Lab go to and from RGB and
/// its kin, in uint8 or float32.
class SWATH_API ConvertColor {
 public:
  ConvertColor(Context context, PixelFormat source, PixelFormat target,
               const ColorOptions& options = {})
      : context_(std::move(context)), source_(source), target_(target), options_(options) {}

  Result<TensorInfo> validate(const FrameInfo& frame) const;
  void run(const Frame& frame, const MutableView& output) const;
  std::string explain(const FrameInfo& frame) const;

  /// The same for a frame in one array, which may be written in braces: `{pixels, {h, w, 3}}`.
  /// They are templates only so that braces which fit both forms choose the one above.
  template <class = void>
  Result<TensorInfo> validate(const TensorInfo& image) const {
    return validate(FrameInfo(image));
  }
  template <class = void>
  void run(const TensorView& image, const MutableView& output) const {
    run(Frame(image), output);
  }
  template <class = void>
  std::string explain(const TensorInfo& image) const {
    return explain(FrameInfo(image));
  }

 private:
  TensorInfo check(const FrameInfo& frame) const;

  Context context_;
  PixelFormat source_, target_;
  ColorOptions options_;
};

inline Tensor convert_color(const Context& context, const Frame& frame, PixelFormat source,
                            PixelFormat target, const ColorOptions& options = {}) {
  return evaluate(ConvertColor(context, source, target, options), frame);
}
template <class = void>
Tensor convert_color(const Context& context, const TensorView& image, PixelFormat source,
                     PixelFormat target, const ColorOptions& options = {}) {
  return convert_color(context, Frame(image), source, target, options);
}

/// Copies each channel of an HWC image of any type into its own HW plane.
SWATH_API void split_channels(const Context& context, const TensorView& image,
                              std::span<const MutableView> planes);
SWATH_API std::vector<Tensor> split_channels(const Context& context, const TensorView& image);

/// The reverse.
SWATH_API void merge_channels(const Context& context, std::span<const TensorView> planes,
                              const MutableView& image);
SWATH_API Tensor merge_channels(const Context& context, std::span<const TensorView> planes);

}  // namespace swath
