// The filters that pick one of the window's samples.
#include "image/filter/window_filter.h"

namespace swath {
namespace {

using image::Stage;
using kernels::Combine;
using StatePointer = std::shared_ptr<const WindowFilter::State>;

constexpr int64_t kMaxMedianSide = 255;
// The kernel counts them in a byte.
constexpr size_t kMaxMedianTaps = 255;

const char* name_of(Combine combine) {
  if (combine == Combine::kMedian) return "median_filter";
  return combine == Combine::kMinimum ? "erode" : "dilate";
}

class RankFilter final : public WindowFilter::State {
 public:
  RankFilter(Context context, Combine combine, Size window, std::vector<Stage> stages,
             const RankOptions& options, bool is_full)
      : State(std::move(context), name_of(combine), window, options.border, options.fill),
        combine_(combine),
        stages_(std::move(stages)),
        is_full_(is_full) {}

  DType output_type(DType image) const override {
    require_dtype(name, "image", image, {DType::kUInt8, DType::kUInt16, DType::kFloat32});
    return image;
  }

  image::RowPipeline prepare(DType image) const override {
    const bool in_keys = image == DType::kFloat32;
    const DType work = in_keys ? DType::kInt32 : image;
    std::vector<Stage> stages = stages_;
    for (Stage& stage : stages) {
      stage.problem = {combine_, work, work, stage.problem.side};
    }
    stages.back().problem.to = image;
    return {context, {image, work, in_keys && combine_ == Combine::kMinimum}, stages};
  }

  std::optional<kernels::Filter3x3Family::Problem> as_3x3(DType image) const override {
    using enum kernels::ThreeTaps;
    if (!is_full_ || window.height != 3 || window.width != 3 || image != DType::kUInt8) return {};
    const auto pick = combine_ == Combine::kMedian    ? kMedian
                      : combine_ == Combine::kMinimum ? kLeast
                                                      : kGreatest;
    return {{pick, pick, image, image}};
  }

 private:
  Combine combine_;
  std::vector<Stage> stages_;
  // Whether every place of the window counts.
  bool is_full_;
};

StatePointer over_rectangle(Context context, Combine combine, const PerAxis& size,
                            const RankOptions& options) {
  const Size window = image::window_size(name_of(combine), "size", size);
  return std::make_shared<RankFilter>(std::move(context), combine, window,
                                      image::rectangle_stages(window, true), options, true);
}

StatePointer median(Context context, int64_t size, const RankOptions& options) {
  require(size >= 1 && size <= kMaxMedianSide && size % 2 == 1, "median_filter: size is ", size,
          "; it must be odd, from 1 to ", kMaxMedianSide);
  Stage rows = image::taps_of_window(std::vector<double>(size, 1), 1);
  rows.problem.side = size;
  return std::make_shared<RankFilter>(std::move(context), Combine::kMedian, Size{size, size},
                                      std::vector{rows}, options, true);
}

StatePointer over_mask(Context context, Combine combine, const TensorView& mask,
                       const RankOptions& options) {
  std::vector<double> values = image::read_window(name_of(combine), "mask", mask, 2);
  // They become weights, which must fit an integer, though only whether each is zero matters.
  for (double& value : values) value = value != 0 ? 1 : 0;
  const Size window{mask.shape()[0], mask.shape()[1]};
  const Stage stage = image::taps_of_window(values, window.width);
  require(!stage.taps.empty(), name_of(combine), ": mask is all zeros; the window holds no input");
  const bool is_full = stage.taps.size() == values.size();
  if (combine == Combine::kMedian) {
    if (is_full && window.height == window.width && window.width % 2 == 1) {
      return median(std::move(context), window.width, options);
    }
    require(stage.taps.size() <= kMaxMedianTaps, "median_filter: mask has ", stage.taps.size(),
            " places that are not zero; the limit is ", kMaxMedianTaps);
  } else if (is_full) {
    return over_rectangle(std::move(context), combine, mask.shape(), options);
  }
  return std::make_shared<RankFilter>(std::move(context), combine, window, std::vector{stage},
                                      options, false);
}

}  // namespace

Erode::Erode(Context context, const PerAxis& size, const RankOptions& options)
    : WindowFilter(over_rectangle(std::move(context), Combine::kMinimum, size, options)) {}

Erode::Erode(Context context, const TensorView& mask, const RankOptions& options)
    : WindowFilter(over_mask(std::move(context), Combine::kMinimum, mask, options)) {}

Dilate::Dilate(Context context, const PerAxis& size, const RankOptions& options)
    : WindowFilter(over_rectangle(std::move(context), Combine::kMaximum, size, options)) {}

Dilate::Dilate(Context context, const TensorView& mask, const RankOptions& options)
    : WindowFilter(over_mask(std::move(context), Combine::kMaximum, mask, options)) {}

MedianFilter::MedianFilter(Context context, int64_t size, const RankOptions& options)
    : WindowFilter(median(std::move(context), size, options)) {}

MedianFilter::MedianFilter(Context context, const TensorView& mask, const RankOptions& options)
    : WindowFilter(over_mask(std::move(context), Combine::kMedian, mask, options)) {}

}  // namespace swath
