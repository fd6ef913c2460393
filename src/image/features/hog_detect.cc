// A linear detector that slides over the histogram of oriented gradients, at several scales.
#include <cmath>

#include "base/dtypes.h"
#include "base/shape_cache.h"
#include "cpu/parallel.h"
#include "image/dense_rows.h"
#include "image/features/hog_blocks.h"
#include "image/features/lists.h"
#include "ops/checks.h"
#include "ops/movement/copy.h"
#include "swath/detection.h"
#include "swath/hog.h"
#include "swath/resize.h"

namespace swath {
namespace {

constexpr const char* kOp = "hog_detect";
constexpr int64_t kMaxDetectLevels = 256;
constexpr int64_t kMaxDetectWeights = 1 << 20;

HogOptions options_for_weights(const TensorView& weights, const HogDetectOptions& options) {
  const Shape& shape = weights.shape();
  require(is_float(weights.dtype()) && shape.rank() == 5 && shape[2] == shape[3] &&
              weights.elements() > 0,
          kOp, ": weights is ", weights.info(),
          "; it must be floats, [blocks down, blocks across, block, block, bins]");
  require(weights.elements() <= kMaxDetectWeights, kOp, ": weights is ", weights.info(),
          "; it must have at most ", kMaxDetectWeights, " numbers");
  return {options.cell, shape[2], shape[4], options.gamma};
}

// One size of the image.
struct DetectLevel {
  Size size;
  // Down and across.
  Size windows;
  // Among those of all levels.
  int64_t first_window;
  // None for the image itself.
  std::optional<Resize> shrink;
};

struct DetectPlan {
  std::vector<DetectLevel> levels;
  int64_t windows = 0;
};

}  // namespace

struct [[gnu::visibility("hidden")]] HogDetect::State {
  std::shared_ptr<const DetectPlan> plan_for(const TensorInfo& image) const;
  void score_level(const TensorView& image, const DetectLevel& level, float* scores) const;
  int64_t detect(const TensorView& image, image::ListsFor lists_for) const;

  Context context;
  HogDetectOptions options;
  image::HogBlocks blocks;
  // In blocks.
  Size window;
  // In the order of row, cell, bin and column, so that neighbours read the same memory.
  std::vector<kernels::TapWeight> weights;
  float bias;
  ShapeCache<TensorInfo, DetectPlan> plans{};
};

std::shared_ptr<const DetectPlan> HogDetect::State::plan_for(const TensorInfo& image) const {
  const Size full = blocks.check(image);
  return plans.get(image, [&] {
    const FloatMode mode(Denormals::kKeep);
    auto plan = std::make_shared<DetectPlan>();
    double scale = 1;
    for (int64_t index = 0; index < options.levels && image.elements() > 0; ++index) {
      const Size size{std::llrint(static_cast<double>(full.height) / scale),
                      std::llrint(static_cast<double>(full.width) / scale)};
      const Size count = blocks.blocks_in(size);
      const Size windows{count.height - window.height + 1, count.width - window.width + 1};
      if (std::min(windows.height, windows.width) < 1) break;
      plan->levels.push_back({size, windows, plan->windows});
      if (size != full) plan->levels.back().shrink.emplace(context, size).validate(image).value();
      plan->windows += windows.height * windows.width;
      scale *= options.scale;
    }
    return plan;
  });
}

void HogDetect::State::score_level(const TensorView& image, const DetectLevel& level,
                                   float* scores) const {
  const ops::ScratchTensor smaller(
      image::with_size(image.info(), level.shrink ? level.size : Size{}));
  if (level.shrink) level.shrink->run(image, smaller);
  const image::InputRows from(context, level.shrink ? smaller : image);
  const image::HogLayout layout = blocks.lay_out(level.size);
  const int64_t length = checked_mul(layout.blocks.height, layout.row_stride);
  const ops::ScratchTensor descriptors({DType::kFloat32, {length + kernels::kRowBlock}});
  float* const first = descriptors.data<float>();
  std::fill_n(first + length, kernels::kRowBlock, 0.0F);
  blocks.run(context, from, [&](int64_t y, const float* row) {
    std::copy_n(row, layout.row_stride, first + y * layout.row_stride);
  });

  const int64_t width = level.windows.width, bins = blocks.options().bins;
  const int64_t cells = window.height * blocks.options().block * blocks.options().block;
  ScratchLayout memory;
  const auto taps = memory.add<const float*>(std::ssize(weights));
  const auto sums = memory.add<float>(std::max(width, kernels::kRowBlock));
  const double cycles = 0.1 * static_cast<double>(width * std::ssize(weights));
  parallel_ranges(context, level.windows.height, cycles, {memory.bytes()},
                  [&](Interval rows, std::byte* scratch) {
                    for (int64_t y = rows.begin; y < rows.end; ++y) {
                      const float** tap = taps.in(scratch);
                      for (int64_t cell = 0; cell < cells; ++cell) {
                        const float* row =
                            first + y * layout.row_stride + cell * layout.cell_stride;
                        for (int64_t bin = 0; bin < bins; ++bin, row += layout.bin_stride) {
                          for (int64_t x = 0; x < window.width; ++x) *tap++ = row + x;
                        }
                      }
                      blocks.sum_taps(taps.in(scratch), weights, sums.in(scratch), width, bias);
                      std::copy_n(sums.in(scratch), width, scores + y * width);
                    }
                  });
}

int64_t HogDetect::State::detect(const TensorView& image, image::ListsFor lists_for) const {
  const auto plan = plan_for(image.info());
  const FloatMode mode(Denormals::kKeep);
  const ops::ScratchTensor all_scores({DType::kFloat32, {plan->windows}});
  const ops::ScratchTensor all_boxes({DType::kFloat32, {plan->windows, 4}});
  float* const scores = all_scores.data<float>();
  const int64_t cell = options.cell, overhang = blocks.options().block - 1;
  int64_t count = 0;
  for (const DetectLevel& level : plan->levels) {
    score_level(image, level, scores + level.first_window);
    const auto in_image = [&](int axis, int64_t cells) {
      const int64_t side = axis == 0 ? level.size.height : level.size.width;
      return static_cast<float>(static_cast<double>(cells * cell * image.shape()[axis]) /
                                static_cast<double>(side));
    };
    for (int64_t i = 0; i < level.windows.height * level.windows.width; ++i) {
      const float score = scores[level.first_window + i];
      if (!(score >= options.threshold)) continue;
      const int64_t y = i / level.windows.width, x = i % level.windows.width;
      image::write_row(all_boxes, count,
                       {in_image(0, y), in_image(1, x), in_image(0, y + window.height + overhang),
                        in_image(1, x + window.width + overhang)});
      scores[count++] = score;
    }
  }

  const ops::ScratchTensor order({DType::kInt64, {plan->windows}});
  if (options.iou_threshold) {
    count = NonMaxSuppression(context, {.iou_threshold = *options.iou_threshold})
                .run(sliced<TensorView>(all_boxes, 0, 0, count),
                     sliced<TensorView>(all_scores, 0, 0, count),
                     sliced<MutableView>(order, 0, 0, count));
  }
  const image::Lists lists = lists_for(count);
  for (int64_t i = 0; i < std::min(count, lists.rows()); ++i) {
    const int64_t index = options.iou_threshold ? order.data<int64_t>()[i] : i;
    const float* box = all_boxes.data<float>() + 4 * index;
    image::write_row(lists.first, i, {box[0], box[1], box[2], box[3]});
    image::write_row(lists.second, i, {scores[index]});
  }
  return count;
}

HogDetect::HogDetect(Context context, const TensorView& weights, float bias,
                     const HogDetectOptions& options) {
  const image::HogBlocks blocks(kOp, context, options_for_weights(weights, options));
  require(std::isfinite(bias), kOp, ": bias is ", bias, "; it must be finite");
  require(!std::isnan(options.threshold), kOp, ": threshold is NaN; it must be a number");
  require(options.scale > 1, kOp, ": scale is ", options.scale, "; it must be more than 1");
  require(options.levels >= 1 && options.levels <= kMaxDetectLevels, kOp, ": levels is ",
          options.levels, "; it must be from 1 to ", kMaxDetectLevels);
  if (options.iou_threshold) ops::require_iou_threshold(kOp, *options.iou_threshold);
  const ops::DenseInput ordered(context, transposed(weights, {0, 2, 3, 4, 1}), DType::kFloat32);
  std::vector<kernels::TapWeight> taps;
  for (const float weight : std::span(ordered.view().data<float>(), weights.elements())) {
    require(std::isfinite(weight), kOp, ": weights holds ", weight, "; it must be finite");
    taps.push_back({weight});
  }
  const Size window{weights.shape()[0], weights.shape()[1]};
  state_.reset(new State{context, options, blocks, window, std::move(taps), bias});
}

Result<TensorInfo> HogDetect::validate(const TensorInfo& image) const {
  return attempt([&] {
    return TensorInfo{DType::kFloat32, {state_->plan_for(image)->windows, 4}};
  });
}

int64_t HogDetect::run(const TensorView& image, const MutableView& boxes,
                       const MutableView& scores) const {
  state_->blocks.check(image.info());
  image::require_lists(kOp, {boxes, scores}, {DType::kFloat32, {4}}, {DType::kFloat32, {}});
  return state_->detect(image, [&](int64_t) { return image::Lists{boxes, scores}; });
}

Detections HogDetect::operator()(const TensorView& image) const {
  Detections found;
  state_->detect(image, [&](int64_t count) {
    found = {Tensor({DType::kFloat32, {count, 4}}), Tensor({DType::kFloat32, {count}})};
    return image::Lists{found.boxes, found.scores};
  });
  return found;
}

}  // namespace swath
