#include "swath/warp.h"

#include "cpu/float_mode.h"
#include "image/geometry/matrix.h"
#include "image/geometry/tiled_remap.h"
#include "image/image.h"

namespace swath {
namespace {

using kernels::RemapProjectFamily;

// A homography means the same at any scale. Near 1, it neither overflows nor vanishes in float32.
Matrix3x3 normalized(Matrix3x3 m) {
  const bool affine = m[6] == 0 && m[7] == 0;
  const double largest = std::max({std::abs(m[6]), std::abs(m[7]), std::abs(m[8])});
  require(largest > 0, "warp: the last row of the matrix is all zeros");
  const double scale = affine ? m[8] : std::exp2(std::ilogb(largest));
  for (double& value : m) value /= scale;
  return m;
}

}  // namespace

Warp::Warp(Context context, const Matrix3x3& matrix, Size size, const WarpOptions& options)
    : context_(std::move(context)),
      size_(size),
      options_{options.interpolation, options.border, options.fill} {
  const FloatMode mode(Denormals::kKeep);
  image::require_finite("warp", "matrix", matrix);
  image::require_size("warp", "size", size);
  image::require_remap_options("warp", options_);
  to_source_ = normalized(options.inverse ? matrix : image::inverted("warp", "matrix", matrix));
}

Result<TensorInfo> Warp::validate(const TensorInfo& image) const {
  return attempt([&] { return image::check_remap("warp", image, size_, options_); });
}

Tensor Warp::run(const TensorView& image) const {
  Tensor out = image::new_output(context_, validate(image.info()).value(), options_);
  run(image, out);
  return out;
}

void Warp::run(const TensorView& image, const MutableView& out) const {
  require_output("warp", out, image::check_remap("warp", image.info(), size_, options_));
  require_apart("warp", image, out);
  if (out.elements() == 0) return;
  const Matrix3x3& m = to_source_;
  const auto project =
      kernels::select<RemapProjectFamily>(context_, m[6] != 0 || m[7] != 0).function();

  const image::Vector3 middle = image::times(m, size_.width / 2.0, size_.height / 2.0);
  const auto rate = [&](int of, int along) {
    return (m[3 * of + along] - m[6 + along] * middle[of] / middle[2]) / middle[2];
  };
  const image::Flow flow{rate(1, 0), rate(0, 1), rate(1, 1)};
  const auto span = [&](image::Sampler& sampler, int64_t row, Interval columns, std::byte* to) {
    // Each span starts afresh in double precision, so errors do not grow along a row.
    const image::Vector3 start = image::times(m, columns.begin, row);
    RemapProjectFamily::Line line;
    for (int i = 0; i < 3; ++i) {
      line.start[i] = static_cast<float>(start[i]);
      line.step[i] = static_cast<float>(m[3 * i]);
    }
    project(line, columns.size(), sampler.x(), sampler.y());
    sampler.sample(sampler.padded(columns.size()), columns.size(), to);
  };
  image::TiledRemap(context_, image, options_, flow, out).run(span);
}

std::string Warp::explain(const TensorInfo& image) const {
  image::check_remap("warp", image, size_, options_);
  return kernels::explain<kernels::RemapFamily>(context_,
                                                image::sampling_of(image, options_.interpolation));
}

}  // namespace swath
