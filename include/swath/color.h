/// @file
/// Pixel formats, conversions between them, and splitting and merging of channels.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "swath/image.h"

namespace swath {

/// How a frame of `H` by `W` pixels is stored: in one array, or for some formats in planes.
enum class PixelFormat : uint8_t {
  kRgb,   ///< `[H, W, 3]`: red, green and blue
  kBgr,   ///< `[H, W, 3]`: blue, green and red
  kRgba,  ///< `[H, W, 4]`: red, green, blue and alpha
  kBgra,  ///< `[H, W, 4]`: blue, green, red and alpha
  kGray,  ///< `[H, W]` or `[H, W, 1]`
  kNv12,  ///< `[H * 3 / 2, W]`; or Y `[H, W]` and UV, either `[H / 2, W / 2, 2]` or `[H / 2, W]`
  kNv21,  ///< as `kNv12`, with V before U
  kI420,  ///< `[H * 3 / 2, W]`; or Y `[H, W]`, and U and V, each `[H / 2, W / 2]`
  kYuyv,  ///< `[H, W, 2]` or `[H, W * 2]`, in the order Y, U, Y, V
  kUyvy,  ///< as `kYuyv`, in the order U, Y, V, Y
  kI444,  ///< `[H * 3, W]`; or Y, U and V, each `[H, W]`
  kP010,  ///< as `kNv12`, in the high ten bits of uint16. It is only a source, and gives uint8
  kHsv,   ///< `[H, W, 3]`. Hue is below 360 in float32, and below 180 in uint8
  kLab,   ///< `[H, W, 3]`: CIE Lab of sRGB. uint8 holds `L * 2.55`, `a + 128` and `b + 128`
};

constexpr Names<14> names_of(PixelFormat) {
  return {"format",
          {"rgb", "bgr", "rgba", "bgra", "gray", "nv12", "nv21", "i420", "yuyv", "uyvy", "i444",
           "p010", "hsv", "lab"}};
}

/// The standard that relates YUV to RGB.
enum class ColorMatrix : uint8_t {
  kBt601,  ///< BT.601: standard definition, and JPEG
  kBt709,  ///< BT.709: high definition
  kBt2020  ///< BT.2020: ultra-high definition
};

constexpr Names<3> names_of(ColorMatrix) { return {"matrix", {"bt601", "bt709", "bt2020"}}; }

/// Where YUV has black and white. RGB and grey always have the full range.
enum class ColorRange : uint8_t {
  kLimited,  ///< black is Y = 16, and white is 235
  kFull      ///< black is Y = 0, and white is 255
};

constexpr Names<2> names_of(ColorRange) { return {"range", {"limited", "full"}}; }

/// What YUV values mean.
struct ColorOptions {
  /// The standard that relates YUV to RGB. It also gives the weights of grey.
  ColorMatrix matrix = ColorMatrix::kBt601;
  /// Where YUV has black and white.
  ColorRange range = ColorRange::kLimited;
};

/// One array, or the two or three planes of a YUV frame.
template <class Plane>
struct Planes {
  /// Holds a frame that is one array.
  Planes(const Plane& all) : planes{all}, count(1) {}
  /// Holds the luma and the interleaved chroma of an NV12, NV21 or P010 frame.
  Planes(const Plane& y, const Plane& uv) : planes{y, uv}, count(2) {}
  /// Holds the three planes of an I420 or I444 frame.
  Planes(const Plane& y, const Plane& u, const Plane& v) : planes{y, u, v}, count(3) {}

  /// The planes, of which only the first `count` are used.
  std::array<Plane, 3> planes;
  /// How many planes there are, from 1 to 3.
  int count;
};

/// The types and shapes of a frame's planes, as `validate` takes them.
using FrameInfo = Planes<TensorInfo>;

/// Views of a frame's planes, each with its own pointer and strides. Separate planes allow odd
/// sizes, whose halves round up.
struct Frame : Planes<TensorView> {
  /// Takes one array, or two or three planes.
  using Planes::Planes;

  /// Returns the planes' types and shapes.
  FrameInfo info() const {
    FrameInfo infos(planes[0].info(), planes[1].info(), planes[2].info());
    infos.count = count;
    return infos;
  }
};

/// Converts between two pixel formats. YUV is uint8, and comes out as one array. RGB, BGR, RGBA,
/// BGRA and grey may also be uint16 or float32. A new alpha channel is opaque. HSV and Lab go to
/// and from RGB, BGR, RGBA and BGRA, in uint8 or float32.
class SWATH_API ConvertColor {
 public:
  /// Makes a conversion from the format `source` to `target`.
  ConvertColor(Context context, PixelFormat source, PixelFormat target,
               const ColorOptions& options = {})
      : context_(std::move(context)), source_(source), target_(target), options_(options) {}

  /// Returns the type and shape of `output`, or the reason why `frame` is refused.
  Result<TensorInfo> validate(const FrameInfo& frame) const;
  /// Converts `frame` into `output`.
  void run(const Frame& frame, const MutableView& output) const;
  /// Names the kernel chosen for `frame`, and why those before it were not.
  std::string explain(const FrameInfo& frame) const;

  /// Validates a frame that is one array. These overloads are templates only so that braces which
  /// fit both forms choose the one that takes planes.
  template <class = void>
  Result<TensorInfo> validate(const TensorInfo& image) const {
    return validate(FrameInfo(image));
  }
  /// Converts a frame that is one array, which may be written in braces: `{pixels, {h, w, 3}}`.
  template <class = void>
  void run(const TensorView& image, const MutableView& output) const {
    run(Frame(image), output);
  }
  /// Explains the choice of kernel for a frame that is one array.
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

/// Runs a `ConvertColor` once, into a new tensor.
inline Tensor convert_color(const Context& context, const Frame& frame, PixelFormat source,
                            PixelFormat target, const ColorOptions& options = {}) {
  return evaluate(ConvertColor(context, source, target, options), frame);
}
/// Runs a `ConvertColor` once on a frame that is one array, into a new tensor.
template <class = void>
Tensor convert_color(const Context& context, const TensorView& image, PixelFormat source,
                     PixelFormat target, const ColorOptions& options = {}) {
  return convert_color(context, Frame(image), source, target, options);
}

/// Copies each channel of an HWC image of any type into its own HW plane.
SWATH_API void split_channels(const Context& context, const TensorView& image,
                              std::span<const MutableView> planes);
/// Copies each channel of an HWC image of any type into a new HW tensor.
SWATH_API std::vector<Tensor> split_channels(const Context& context, const TensorView& image);

/// Copies HW planes of one type and size into the channels of an HWC image.
SWATH_API void merge_channels(const Context& context, std::span<const TensorView> planes,
                              const MutableView& image);
/// Copies HW planes of one type and size into the channels of a new HWC image.
SWATH_API Tensor merge_channels(const Context& context, std::span<const TensorView> planes);

}  // namespace swath
