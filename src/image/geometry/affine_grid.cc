#include "base/dtypes.h"
#include "cpu/parallel.h"
#include "image/image.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "swath/grid_sample.h"

namespace swath {
namespace {

constexpr const char* kOp = "affine_grid";

TensorInfo check_affine_grid(const TensorInfo& theta, const Shape& size) {
  using enum DType;
  const int axes = size.rank();
  require(axes == 2 || axes == 3, kOp, ": size is ", size, "; it must have two or three lengths");
  require(theta.shape.rank() == 3 && theta.shape[1] == axes && theta.shape[2] == axes + 1, kOp,
          ": theta is ", theta, "; for a size of ", size, " it must be [N, ", axes, ", ", axes + 1,
          "]");
  require_dtype(kOp, "theta", theta.dtype, {kFloat16, kBFloat16, kFloat32, kFloat64});
  Shape shape = with_axis(size, 0, theta.shape[0]);
  shape.push_back(axes);
  require_addressable(shape);
  return {theta.dtype, shape};
}

}  // namespace

Result<TensorInfo> AffineGrid::validate(const TensorInfo& theta) const {
  return attempt([&] { return check_affine_grid(theta, size_); });
}

void AffineGrid::run(const TensorView& theta, const MutableView& grid) const {
  require_output(kOp, grid, check_affine_grid(theta.info(), size_));
  require_apart(kOp, theta, grid);
  if (grid.elements() == 0) return;
  const int axes = size_.rank();
  const int64_t width = size_[axes - 1];
  // How far apart in [-1, 1] the pixels of an axis are. They lie evenly about zero.
  const auto spacing = [&](int64_t length) {
    return 2.0 / static_cast<double>(std::max<int64_t>(align_corners_ ? length - 1 : length, 1));
  };
  const auto centre = [&](int64_t index, int64_t length) {
    return static_cast<double>(2 * index - (length - 1)) / 2 * spacing(length);
  };
  const ops::DenseInput matrices(context_, theta, DType::kFloat64);
  const ops::DenseOutput result(
      context_, grid, ops::fits_float32(grid.dtype()) ? DType::kFloat32 : DType::kFloat64);
  const auto write_row = [&]<class T>(int64_t row, T* to) {
    double place[3] = {centre(0, width)};
    for (int i = 1; i < axes; ++i) {
      const int64_t length = size_[axes - 1 - i];
      place[i] = centre(row % length, length);
      row /= length;
    }
    for (int i = 0; i < axes; ++i) {
      const double* weights = matrices.view().data<double>() + (row * axes + i) * (axes + 1);
      double start = weights[axes];
      for (int k = 0; k < axes; ++k) start += weights[k] * place[k];
      const double step = weights[0] * spacing(width);
      for (int64_t x = 0; x < width; ++x) {
        to[x * axes + i] = static_cast<T>(start + step * static_cast<double>(x));
      }
    }
  };
  const int64_t row_length = width * axes;
  parallel_ranges(context_, grid.elements() / row_length, 2.0 * row_length, [&](Interval rows) {
    visit_dtype_among<float, double>(result.view().dtype(), [&]<class T>(T) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        write_row(row, result.view().data<T>() + row * row_length);
      }
    });
  });
  result.finish();
}

}  // namespace swath
