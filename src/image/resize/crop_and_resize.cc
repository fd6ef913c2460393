#include "image/image.h"
#include "image/resize/taps.h"
#include "ops/movement/copy.h"
#include "swath/interpolate.h"

namespace swath {

Tensor crop_and_resize(const Context& context, const TensorView& images, const TensorView& boxes,
                       const TensorView& batch_indices, Size size,
                       const CropAndResizeOptions& options) {
  constexpr std::string_view kOp = "crop_and_resize";
  require(images.rank() == 4, kOp, ": images is ", images.info(), "; it must be ", options.layout);
  require(boxes.dtype() == DType::kFloat32 && boxes.rank() == 2 && boxes.shape()[1] == 4, kOp,
          ": boxes is ", boxes.info(), "; it must be float32[K, 4]");
  const int64_t count = boxes.shape()[0];
  require_dtype(kOp, "batch_indices", batch_indices.dtype(), {DType::kInt32, DType::kInt64});
  require(batch_indices.shape() == Shape{count}, kOp, ": batch_indices is ", batch_indices.info(),
          "; it must have one index for each of the ", count, " boxes");
  image::require_resizable(kOp, "size", size);

  const int rows = options.layout == Layout::kNCHW ? 1 : 0;
  InterpolateTarget target{without_axis(images.shape(), 0)};
  target.shape[rows] = size.height;
  target.shape[rows + 1] = size.width;
  const Interpolate crop(context, {.interpolation = options.interpolation,
                                   .coordinate_mode = CoordinateMode::kTfCropAndResize,
                                   .nearest_mode = NearestMode::kRoundPreferCeil,
                                   .fill = options.fill});
  const TensorInfo each =
      crop.validate({images.dtype(), without_axis(images.shape(), 0)}, target).value();
  Tensor crops({each.dtype, with_axis(each.shape, 0, count)});

  const ops::DenseInput corners(context, boxes);
  const ops::DenseInput indices(context, batch_indices);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = batch_indices.dtype() == DType::kInt32
                              ? indices.view().data<int32_t>()[i]
                              : indices.view().data<int64_t>()[i];
    require(index >= 0 && index < images.shape()[0], kOp, ": batch index ", i, " is ", index,
            "; there are ", images.shape()[0], " images");
    const float* box = corners.view().data<float>() + 4 * i;
    target.axes[rows] = {0, box[0], box[2]};
    target.axes[rows + 1] = {0, box[1], box[3]};
    crop.run(selected(images, 0, index), target, selected(crops, 0, i));
  }
  return crops;
}

}  // namespace swath
