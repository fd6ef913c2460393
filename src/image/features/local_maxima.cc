// Non-maximum suppression of a response, as a window filter.
#include <cmath>

#include "image/filter/window_filter.h"
#include "swath/corners.h"

namespace swath {
namespace {

// The fill loses to every sample: it is the lowest key of a float, and zero in an integer.
class LocalMaxima final : public WindowFilter::State {
 public:
  LocalMaxima(Context context, int64_t size)
      : State(std::move(context), "suppress_non_maxima", {size, size}, Border::kConstant, NAN) {
    require(size >= 1 && size <= image::kMaxWindowSide && size % 2 == 1, name, ": size is ", size,
            "; it must be odd, from 1 to ", image::kMaxWindowSide);
  }

  DType output_type(DType image) const override {
    require_dtype(name, "response", image, {DType::kUInt8, DType::kUInt16, DType::kFloat32});
    return image;
  }

  // Each row of the window but the centre's own stands for its maximum.
  image::RowPipeline prepare(DType image) const override {
    const int64_t side = window.width, centre = side / 2;
    const DType work = image == DType::kFloat32 ? DType::kInt32 : image;
    std::vector<image::Stage> stages = image::rectangle_stages({1, side}, true);
    for (image::Stage& stage : stages) stage.problem = {kernels::Combine::kMaximum, work, work};
    const auto maxima = static_cast<int>(stages.size());
    image::Stage peak{.problem = {kernels::Combine::kPeak, work, image}};
    for (int64_t y = 0; y < side; ++y) {
      if (y != centre) peak.taps.push_back({maxima, y, 0});
      for (int64_t x = 0; y == centre && x < side; ++x)
        peak.taps.push_back({image::kImageRing, y, x});
    }
    stages.push_back(std::move(peak));
    return {context, {image, work, image == DType::kFloat32}, stages};
  }
};

}  // namespace

SuppressNonMaxima::SuppressNonMaxima(Context context, int64_t size)
    : WindowFilter(std::make_shared<LocalMaxima>(std::move(context), size)) {}

}  // namespace swath
