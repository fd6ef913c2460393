// A detector's last step: thresholds, suppression and a limit on all classes together.
#include <cmath>

#include "base/views.h"
#include "ops/checks.h"
#include "ops/detection/box_checks.h"
#include "ops/movement/copy.h"
#include "swath/boxes.h"

namespace swath {
namespace {

struct Detection {
  // Better ones first.
  bool operator<(const Detection& other) const {
    if (score != other.score) return score > other.score;
    return std::pair(label, index) < std::pair(other.label, other.index);
  }

  float score;
  int64_t label, index;
};

// Dense float32. The scores are [C, N], with NaN for the background, and the boxes [N, 1 or C, 4].
struct Candidates {
  int64_t classes() const { return scores.shape()[0]; }
  int64_t count() const { return scores.shape()[1]; }
  Detection at(int64_t label, int64_t index) const {
    return {scores.data<float>()[label * count() + index], label, index};
  }
  const float* box(const Detection& detection) const {
    const int64_t sets = boxes.shape()[1];
    return boxes.data<float>() + (detection.index * sets + (sets > 1 ? detection.label : 0)) * 4;
  }

  TensorView boxes, scores;
};

std::vector<Detection> within_classes(const Context& context, const Candidates& all,
                                      const NonMaxSuppressionOptions& options) {
  // Classes that have boxes of their own are suppressed as batch items.
  const TensorView scores = unsqueezed(all.scores, all.boxes.shape()[1] > 1 ? 1 : 0);
  const Tensor kept =
      non_max_suppression(context, transposed(all.boxes, {1, 0, 2}), scores, options);
  std::vector<Detection> found(kept.shape()[0]);
  for (size_t k = 0; k < found.size(); ++k) {
    const int64_t* row = kept.data<int64_t>() + 3 * k;
    found[k] = all.at(row[0] + row[1], row[2]);
  }
  return found;
}

std::vector<Detection> across_classes(const Context& context, const Candidates& all,
                                      const NonMaxSuppressionOptions& options,
                                      int64_t classes_per_box) {
  const ops::ScratchTensor boxes({DType::kFloat32, {all.count(), 4}});
  const ops::ScratchTensor scores({DType::kFloat32, {all.count()}});
  for (int64_t i = 0; i < all.count(); ++i) {
    Detection best = all.at(0, i);
    for (int64_t label = 1; label < all.classes(); ++label) {
      const Detection next = all.at(label, i);
      if (next.score > best.score || std::isnan(best.score)) best = next;
    }
    scores.data<float>()[i] = best.score;
    std::copy_n(all.box(best), 4, boxes.data<float>() + 4 * i);
  }
  const Tensor kept = non_max_suppression(context, boxes, scores, options);
  std::vector<Detection> found, labels;
  for (const int64_t i : std::span(kept.data<int64_t>(), kept.elements())) {
    labels.clear();
    for (int64_t label = 0; label < all.classes(); ++label) {
      if (!std::isnan(all.at(label, i).score)) labels.push_back(all.at(label, i));
    }
    std::sort(labels.begin(), labels.end());
    found.insert(found.end(), labels.begin(),
                 labels.begin() + std::min<int64_t>(classes_per_box, std::ssize(labels)));
  }
  return found;
}

DetectedBoxes as_tensors(const Candidates& all, std::span<const Detection> found) {
  const int64_t count = std::ssize(found);
  DetectedBoxes result{Tensor({DType::kFloat32, {count, 4}}), Tensor({DType::kFloat32, {count}}),
                       Tensor({DType::kInt64, {count}}), Tensor({DType::kInt64, {count}})};
  for (int64_t k = 0; k < count; ++k) {
    std::copy_n(all.box(found[k]), 4, result.boxes.data<float>() + 4 * k);
    result.scores.data<float>()[k] = found[k].score;
    result.classes.data<int64_t>()[k] = found[k].label;
    result.indices.data<int64_t>()[k] = found[k].index;
  }
  return result;
}

}  // namespace

DetectedBoxes select_detections(const Context& context, const TensorView& boxes,
                                const TensorView& scores, const DetectionOptions& options) {
  constexpr std::string_view kName = "select_detections";
  ops::require_floats(kName, "scores", scores.info());
  require(scores.rank() == 2, kName, ": scores is ", scores.info(), "; it must be [N, C]");
  const int64_t count = scores.shape()[0], classes = scores.shape()[1];
  const int64_t sets = ops::check_box_sets(kName, "boxes", boxes.info(), count);
  require(sets == 1 || sets == classes, kName, ": boxes is ", boxes.info(),
          "; a row must have one box, or one for each of the ", classes, " classes");
  const std::optional<int64_t> background = options.background;
  require(!background || (*background >= 0 && *background < classes), kName, ": background is ",
          background.value_or(0), "; there are ", classes, " classes");
  ops::require_iou_threshold(kName, options.iou_threshold);
  ops::require_count(kName, "max_per_class", options.max_per_class);
  ops::require_count(kName, "max_candidates", options.max_candidates);
  ops::require_count(kName, "max_detections", options.max_detections);
  ops::require_count(kName, "classes_per_box", options.classes_per_box);
  if (scores.elements() == 0) return as_tensors({}, {});

  const ops::DenseInput dense_boxes(context, boxes, DType::kFloat32);
  const ops::ScratchTensor by_class({DType::kFloat32, {classes, count}});
  ops::copy(context, transposed(scores, {1, 0}), by_class);
  if (background) std::fill_n(by_class.data<float>() + *background * count, count, NAN);
  const Candidates all{reshaped(dense_boxes.view(), {count, sets, 4}), by_class};
  const NonMaxSuppressionOptions suppression{
      options.iou_threshold, options.score_threshold,
      std::min(options.max_per_class, options.max_detections), BoxFormat::kCorners,
      options.max_candidates};
  std::vector<Detection> found =
      options.classes_per_box == 0
          ? within_classes(context, all, suppression)
          : across_classes(context, all, suppression, options.classes_per_box);
  std::sort(found.begin(), found.end());
  return as_tensors(
      all, std::span(found).first(std::min<int64_t>(options.max_detections, std::ssize(found))));
}

}  // namespace swath
