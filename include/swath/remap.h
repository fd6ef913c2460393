// Resampling at given coordinates: `out[r, c] = image(map_x[r, c], map_y[r, c])`.
//
// Images are uint8, uint16, float16 or float32. Pixel centres are at whole coordinates, and a NaN
// coordinate gives the fill. Maps are HW float32; float64 ones are rounded to that.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "swath/image.h"

namespace swath {

struct RemapOptions {
  /// Floor, nearest (ties to even), linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  /// A transparent border shows what the caller's output held, or the fill in a new one.
  Border border = Border::kConstant;
  PerChannel fill{};
};

SWATH_API Tensor remap(const Context& context, const TensorView& image, const TensorView& map_x,
                       const TensorView& map_y, const RemapOptions& options = {});
SWATH_API void remap(const Context& context, const TensorView& image, const TensorView& map_x,
                     const TensorView& map_y, const RemapOptions& options, const MutableView& out);

/// Fixed maps, copied and compiled once, for video. Gives the same bytes as `remap`.
class SWATH_API Remap {
 public:
  Remap(Context context, const TensorView& map_x, const TensorView& map_y, Size source_size,
        RemapOptions options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  Tensor run(const TensorView& image) const;
  void run(const TensorView& image, const MutableView& out) const;
  std::string explain(const TensorInfo& image) const;

  TensorView map_x() const;
  TensorView map_y() const;
  Size source_size() const;
  const RemapOptions& options() const;

  struct State;
  /// For Swath's own use.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Row by row.
using Matrix3x3 = std::array<double, 9>;

enum class LensModel : uint8_t { kPinhole, kFisheye };

constexpr Names<2> names_of(LensModel) { return {"model", {"pinhole", "fisheye"}}; }

/// A calibration in OpenCV's terms.
struct Lens {
  /// {fx, 0, cx, 0, fy, cy, 0, 0, 1}
  Matrix3x3 camera{};
  /// Pinhole: k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y. Fisheye: k1 to k4.
  /// Those left off the end are zero.
  std::vector<double> distortion{};
  LensModel model = LensModel::kPinhole;
  /// The ideal camera that takes the corrected picture; by default, `camera`.
  std::optional<Matrix3x3> new_camera{};
  /// From the real camera's axes to the ideal one's, as in stereo rectification.
  std::optional<Matrix3x3> rotation{};
};

struct Maps {
  Tensor x, y;
};

/// The maps that take a lens's distortion away, for an output of `size`.
SWATH_API Maps lens_maps(const Context& context, Size size, const Lens& lens);

}  // namespace swath
