// Each output pixel is a ray of the ideal camera. The lens model says where the real one sees it.
#include <cmath>

#include "cpu/float_mode.h"
#include "cpu/parallel.h"
#include "image/geometry/matrix.h"
#include "image/image.h"
#include "swath/remap.h"

namespace swath {
namespace {

constexpr std::string_view kOp = "lens_maps";

// On the plane one unit in front of the camera.
struct Point {
  double x, y;
};

class Distortion {
 public:
  explicit Distortion(const Lens& lens) : fisheye_(lens.model == LensModel::kFisheye) {
    image::require_option(kOp, lens.model, {LensModel::kPinhole, LensModel::kFisheye});
    const size_t most = fisheye_ ? 4 : k_.size();
    require(lens.distortion.size() <= most, kOp, ": distortion has ", lens.distortion.size(),
            " coefficients; the ", lens.model, " model has at most ", most);
    image::require_finite(kOp, "distortion", lens.distortion);
    std::copy(lens.distortion.begin(), lens.distortion.end(), k_.begin());

    // A tilted sensor: turn about x and then y, and project back along the optical axis.
    const double cos_x = std::cos(k_[12]), sin_x = std::sin(k_[12]);
    const double cos_y = std::cos(k_[13]), sin_y = std::sin(k_[13]);
    const Matrix3x3 turn = image::times({cos_y, 0, -sin_y, 0, 1, 0, sin_y, 0, cos_y},
                                        {1, 0, 0, 0, cos_x, sin_x, 0, -sin_x, cos_x});
    tilt_ = image::times({turn[8], 0, -turn[2], 0, turn[8], -turn[5], 0, 0, 1}, turn);
  }

  Point operator()(Point ideal) const { return fisheye_ ? fisheye(ideal) : pinhole(ideal); }

 private:
  Point pinhole(Point ideal) const {
    const auto [x, y] = ideal;
    const auto [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y] = k_;
    const double r2 = x * x + y * y;
    const double radial =
        (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
    const image::Vector3 seen = image::times(
        tilt_, x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
        y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y + r2 * (s3 + r2 * s4));
    return {seen[0] / seen[2], seen[1] / seen[2]};
  }

  Point fisheye(Point ideal) const {
    const double r = std::sqrt(ideal.x * ideal.x + ideal.y * ideal.y);
    if (r == 0) return ideal;
    const double angle = std::atan(r);
    const double a2 = angle * angle;
    const double scale = angle * (1 + a2 * (k_[0] + a2 * (k_[1] + a2 * (k_[2] + a2 * k_[3])))) / r;
    return {ideal.x * scale, ideal.y * scale};
  }

  bool fisheye_;
  std::array<double, 14> k_{};
  Matrix3x3 tilt_;
};

}  // namespace

Maps lens_maps(const Context& context, Size size, const Lens& lens) {
  const FloatMode mode(Denormals::kKeep);
  image::require_size(kOp, "size", size);
  const Matrix3x3& camera = lens.camera;
  const Matrix3x3 ideal = lens.new_camera.value_or(camera);
  const Matrix3x3 rotation = lens.rotation.value_or(image::kIdentity);
  image::require_finite(kOp, "camera", camera);
  image::require_finite(kOp, "new_camera", ideal);
  image::require_finite(kOp, "rotation", rotation);
  const Matrix3x3 to_ideal_ray =
      image::inverted(kOp, lens.new_camera ? "new_camera" : "camera", ideal);
  const Matrix3x3 to_ray = image::times(image::inverted(kOp, "rotation", rotation), to_ideal_ray);
  const Distortion distort(lens);

  const TensorInfo info{DType::kFloat32, {size.height, size.width}};
  Maps maps{Tensor(info), Tensor(info)};
  if (info.elements() == 0) return maps;
  parallel_ranges(context, size.height, 30.0 * size.width, [&](Interval rows) {
    float* x = maps.x.data<float>() + rows.begin * size.width;
    float* y = maps.y.data<float>() + rows.begin * size.width;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = 0; column < size.width; ++column) {
        const image::Vector3 ray = image::times(to_ray, column, row);
        const double depth = ray[2] > 0 ? ray[2] : NAN;  // nothing behind the camera is seen
        const Point seen = distort({ray[0] / depth, ray[1] / depth});
        *x++ = static_cast<float>(camera[0] * seen.x + camera[2]);
        *y++ = static_cast<float>(camera[4] * seen.y + camera[5]);
      }
    }
  });
  return maps;
}

}  // namespace swath
