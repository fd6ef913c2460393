/// @file
/// Resampling at given coordinates: `out[r, c] = image(map_x[r, c], map_y[r, c])`.
///
/// Images are uint8, uint16, float16 or float32. Pixel centres are at whole coordinates, and a NaN
/// coordinate gives the fill. Maps are HW float32; float64 ones are rounded to that.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "swath/image.h"

namespace swath {

/// Options for `remap` and `Remap`.
struct RemapOptions {
  /// How to sample between pixels: floor, nearest (ties to even), linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  /// What lies beyond the image's edges. A transparent border shows what the caller's output held,
  /// or the fill in a new output.
  Border border = Border::kConstant;
  /// The value of a constant border, and the result for a NaN coordinate.
  PerChannel fill{};
};

/// Samples `image` at the coordinates in the maps, into a new image of the maps' size.
SWATH_API Tensor remap(const Context& context, const TensorView& image, const TensorView& map_x,
                       const TensorView& map_y, const RemapOptions& options = {});
/// Samples `image` at the coordinates in the maps, into `out`, which has the maps' size and must
/// not overlap an input.
SWATH_API void remap(const Context& context, const TensorView& image, const TensorView& map_x,
                     const TensorView& map_y, const RemapOptions& options, const MutableView& out);

/// Resamples images with fixed maps, which are compiled once, as for video. It gives the same bytes
/// as `remap`.
class SWATH_API Remap {
 public:
  /// Copies the maps, for images of `source_size`. The output has the maps' size.
  Remap(Context context, const TensorView& map_x, const TensorView& map_y, Size source_size,
        RemapOptions options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Resamples `image` into a new tensor.
  Tensor run(const TensorView& image) const;
  /// Resamples `image` into `out`.
  void run(const TensorView& image, const MutableView& out) const;
  /// Names the kernel chosen for `image`, and why those before it were not.
  std::string explain(const TensorInfo& image) const;

  /// Returns a view of the operator's copy of the x map, which lasts as long as the operator.
  TensorView map_x() const;
  /// Returns a view of the operator's copy of the y map, which lasts as long as the operator.
  TensorView map_y() const;
  /// Returns the size that each image must have.
  Size source_size() const;
  /// Returns the options that the operator was made with.
  const RemapOptions& options() const;

  struct State;
  /// For Swath's own use.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// A 3 x 3 matrix, row by row.
using Matrix3x3 = std::array<double, 9>;

/// The formula for a lens's distortion.
enum class LensModel : uint8_t {
  kPinhole,  ///< OpenCV's standard model, with up to 14 coefficients
  kFisheye   ///< OpenCV's fisheye model, with up to 4 coefficients
};

constexpr Names<2> names_of(LensModel) { return {"model", {"pinhole", "fisheye"}}; }

/// A camera's calibration, in OpenCV's terms.
struct Lens {
  /// The camera matrix: `{fx, 0, cx, 0, fy, cy, 0, 0, 1}`.
  Matrix3x3 camera{};
  /// The distortion coefficients. A pinhole has
  /// `k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y`, and a fisheye `k1` to `k4`.
  /// Those left off the end are zero.
  std::vector<double> distortion{};
  /// The formula that the coefficients belong to.
  LensModel model = LensModel::kPinhole;
  /// The ideal camera that takes the corrected picture; by default, `camera`.
  std::optional<Matrix3x3> new_camera{};
  /// The rotation from the real camera's axes to the ideal one's, as in stereo rectification.
  std::optional<Matrix3x3> rotation{};
};

/// A pair of HW maps, as `remap` takes them.
struct Maps {
  /// For each output pixel, the column of the source to sample.
  Tensor x;
  /// For each output pixel, the row of the source to sample.
  Tensor y;
};

/// Returns the float32 maps that take a lens's distortion away, for an output of `size`.
SWATH_API Maps lens_maps(const Context& context, Size size, const Lens& lens);

}  // namespace swath
