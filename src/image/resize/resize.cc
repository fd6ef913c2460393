#include "swath/resize.h"

#include "base/shape_cache.h"
#include "image/image.h"
#include "image/resize/resizer.h"

namespace swath {

struct Resize::State {
  TensorInfo check(const TensorInfo& source) const {
    const image::ImageShape shape =
        image::check_image("resize", source, {DType::kUInt8, DType::kUInt16, DType::kFloat32});
    image::require_resize_options("resize", options);
    image::require_resizable("resize", "size", size);
    image::require_resizable("resize", "image", shape.size());
    const TensorInfo output = image::with_size(source, size);
    require(output.elements() == 0 || source.elements() > 0, "resize: image is ", source,
            "; it has no pixels to make ", output, " from");
    return output;
  }

  // The passes of a lopsided resize change places, by running on the transposed images.
  bool transposes(const TensorInfo& source) const {
    return image::is_lopsided({source.shape[0], source.shape[1]}, size);
  }

  std::shared_ptr<const image::Resizer> prepared(const TensorInfo& source) const {
    return resizers.get(source, [&] {
      const image::ImageShape shape = image::check_image("resize", source);
      image::ImageTaps taps =
          image::image_taps(shape.size(), size, {0, size.height}, {0, size.width}, options);
      if (transposes(source)) std::swap(taps.down, taps.across);
      return std::make_shared<image::Resizer>(context, source.dtype, shape.channels,
                                              std::move(taps));
    });
  }

  Context context;
  Size size;
  ResizeOptions options;
  ShapeCache<TensorInfo, image::Resizer> resizers{};
};

Resize::Resize(Context context, Size size, const ResizeOptions& options)
    : state_(new State{std::move(context), size, options}) {}

Result<TensorInfo> Resize::validate(const TensorInfo& image) const {
  return attempt([&] { return state_->check(image); });
}

void Resize::run(const TensorView& image, const MutableView& output) const {
  require_output("resize", output, state_->check(image.info()));
  require_apart("resize", image, output);
  if (output.elements() == 0) return;
  const Dims order = state_->transposes(image.info()) ? Dims{1, 0, 2} : Dims{0, 1, 2};
  const auto as_batch = [&](const auto& view) {
    return unsqueezed(transposed(image::as_hwc(view), order), 0);
  };
  state_->prepared(image.info())->run(state_->context, as_batch(image), as_batch(output));
}

std::string Resize::explain(const TensorInfo& image) const {
  if (state_->check(image).elements() == 0) return "none: the output is empty\n";
  return state_->prepared(image)->explain(state_->context);
}

}  // namespace swath
