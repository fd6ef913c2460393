#include <cmath>

#include "base/dtypes.h"
#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/checks.h"
#include "ops/movement/copy.h"
#include "swath/detection.h"

namespace swath {
namespace {

constexpr const char* kOp = "non_max_suppression";

struct Box {
  float low[2], high[2];

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

Box box_from(const float* numbers, BoxFormat format) {
  Box box;
  for (int axis = 0; axis < 2; ++axis) {
    const float a = numbers[axis];
    const float b = numbers[axis + 2];
    box.low[axis] = format == BoxFormat::kCenter ? a - b / 2 : std::min(a, b);
    box.high[axis] = format == BoxFormat::kCenter ? a + b / 2 : std::max(a, b);
  }
  return box;
}

// Boxes that were kept, laid out so that the compiler tests them all at once. Unused places hold
// empty boxes, which overlap nothing.
struct BoxGroup {
  static constexpr int kSize = 16;

  void set(int64_t i, const Box& box) {
    for (int axis = 0; axis < 2; ++axis)
      low[axis][i] = box.low[axis], high[axis][i] = box.high[axis];
    area[i] = box.area();
  }

  bool suppresses(const Box& box, float threshold) const {
    const float own_area = box.area();
    int any = 0;
    for (int i = 0; i < kSize; ++i) {
      const auto shared = [&](int axis) {
        const float kept_low = low[axis][i], kept_high = high[axis][i];
        const float own_low = box.low[axis], own_high = box.high[axis];
        return (kept_high < own_high ? kept_high : own_high) -
               (kept_low > own_low ? kept_low : own_low);
      };
      const float first = shared(0), second = shared(1);
      const float both = first * second;
      any |= (first > 0) & (second > 0) & (both / (area[i] + own_area - both) > threshold);
    }
    return any != 0;
  }

  float low[2][kSize], high[2][kSize], area[kSize];
};

struct ScoredBox {
  float score;
  int32_t index;

  bool operator<(const ScoredBox& other) const {
    return score != other.score ? score < other.score : index > other.index;
  }
};

// Writes the indices of one class's survivors, and returns how many there are.
int64_t suppress(const NonMaxSuppressionOptions& options, const float* boxes,
                 std::span<const float> scores, ScoredBox* heap, BoxGroup* groups,
                 std::span<int32_t> kept) {
  ScoredBox* end = heap;
  for (int32_t i = 0; i < std::ssize(scores); ++i) {
    const float score = scores[i];
    if (options.score_threshold ? score > *options.score_threshold : !std::isnan(score))
      *end++ = {score, i};
  }
  // A heap orders only as many as are needed.
  std::make_heap(heap, end);
  int64_t count = 0;
  const ScoredBox* const last = end - std::min<int64_t>(end - heap, options.max_candidates);
  while (end != last && count < std::ssize(kept)) {
    std::pop_heap(heap, end--);
    const Box box = box_from(boxes + int64_t{4} * end->index, options.box_format);
    if (std::any_of(groups, groups + ceil_div(count, BoxGroup::kSize), [&](const BoxGroup& group) {
          return group.suppresses(box, options.iou_threshold);
        })) {
      continue;
    }
    if (count % BoxGroup::kSize == 0) groups[count / BoxGroup::kSize] = {};
    groups[count / BoxGroup::kSize].set(count % BoxGroup::kSize, box);
    kept[count++] = end->index;
  }
  return count;
}

TensorInfo check_suppression(const NonMaxSuppressionOptions& options, const TensorInfo& boxes,
                             const TensorInfo& scores) {
  require(is_float(boxes.dtype) && is_float(scores.dtype), kOp, ": boxes is ", boxes.dtype,
          " and scores is ", scores.dtype, "; both must be floats");
  require_addressable(boxes.shape);
  require_addressable(scores.shape);
  const Shape& shape = scores.shape;
  const bool batched = shape.rank() == 3;
  require(batched ? boxes.shape == Shape{shape[0], shape[2], 4}
                  : shape.rank() == 1 && boxes.shape == Shape{shape[0], 4},
          kOp, ": boxes is ", boxes.shape, " and scores is ", shape,
          "; they must be [N, 4] and [N], or [B, N, 4] and [B, C, N]");
  require(shape.back() <= INT32_MAX, kOp, ": there are ", shape.back(), " boxes; the limit is ",
          INT32_MAX);
  ops::require_iou_threshold(kOp, options.iou_threshold);
  ops::require_count(kOp, "max_per_class", options.max_per_class);
  ops::require_count(kOp, "max_candidates", options.max_candidates);
  const int64_t most = std::min({options.max_per_class, options.max_candidates, shape.back()});
  return {DType::kInt64, batched ? Shape{shape[0] * shape[1] * most, 3} : Shape{most}};
}

}  // namespace

Result<TensorInfo> NonMaxSuppression::validate(const TensorInfo& boxes,
                                               const TensorInfo& scores) const {
  return attempt([&] { return check_suppression(options_, boxes, scores); });
}

int64_t NonMaxSuppression::run(const TensorView& boxes, const TensorView& scores,
                               const MutableView& kept) const {
  require_output(kOp, kept, check_suppression(options_, boxes.info(), scores.info()));
  if (kept.elements() == 0) return 0;
  const ops::DenseInput dense_boxes(context_, boxes, DType::kFloat32);
  const ops::DenseInput dense_scores(context_, scores, DType::kFloat32);
  const bool batched = scores.rank() == 3;
  const int64_t count = scores.shape().back();
  const int64_t classes = batched ? scores.shape()[1] : 1;
  const int64_t lists = scores.elements() / count;
  const int64_t most = kept.shape()[0] / lists;

  // Each list is its length and then its indices.
  const ops::ScratchTensor survivors({DType::kInt32, {lists, 1 + most}});
  ScratchLayout layout;
  const auto heap = layout.add<ScoredBox>(count);
  const auto groups = layout.add<BoxGroup>(ceil_div(most, BoxGroup::kSize));
  parallel_ranges(context_, lists, 20.0 * static_cast<double>(count),
                  {.scratch_bytes = layout.bytes()}, [&](Interval range, std::byte* scratch) {
                    for (int64_t i = range.begin; i < range.end; ++i) {
                      int32_t* list = survivors.data<int32_t>() + i * (1 + most);
                      list[0] = static_cast<int32_t>(suppress(
                          options_, dense_boxes.view().data<float>() + i / classes * count * 4,
                          std::span(dense_scores.view().data<float>() + i * count, count),
                          heap.in(scratch), groups.in(scratch), std::span(list + 1, most)));
                    }
                  });

  int64_t total = 0;
  const int64_t step = kept.strides().back();
  for (int64_t i = 0; i < lists; ++i) {
    const int32_t* list = survivors.data<int32_t>() + i * (1 + most);
    for (const int32_t index : std::span(list + 1, list[0])) {
      int64_t* row = kept.data<int64_t>() + total++ * kept.strides()[0];
      if (batched) row[0] = i / classes, row[step] = i % classes;
      row[batched ? 2 * step : 0] = index;
    }
  }
  return total;
}

Tensor non_max_suppression(const Context& context, const TensorView& boxes,
                           const TensorView& scores, const NonMaxSuppressionOptions& options) {
  const ops::ScratchTensor kept(check_suppression(options, boxes.info(), scores.info()));
  const int64_t count = NonMaxSuppression(context, options).run(boxes, scores, kept);
  return Tensor::copy_of(sliced<TensorView>(kept, 0, 0, count));
}

}  // namespace swath
