// Prior boxes, the decoding of deltas, and region proposals.
#include "swath/boxes.h"

#include <cmath>

#include "cpu/parallel.h"
#include "ops/checks.h"
#include "ops/detection/box_checks.h"
#include "ops/movement/copy.h"
#include "ops/window/window.h"

namespace swath {
namespace {

constexpr double kCyclesToDecode = 40;

void require_positive(std::string_view op, std::string_view argument,
                      std::span<const float> numbers) {
  for (const float number : numbers) {
    require(number > 0 && std::isfinite(number), op, ": ", argument, " holds ", number,
            "; it must be positive and finite");
  }
}

void require_pixels(std::string_view op, std::string_view argument, Size size) {
  require(size.height > 0 && size.width > 0, op, ": ", argument, " is (", size.height, ", ",
          size.width, "); both sides must be positive");
}

// The width and height of each box of a cell.
std::vector<std::array<double, 2>> prior_sides(const PriorBoxOptions& options) {
  std::vector<double> ratios{1};
  for (const double ratio : options.aspect_ratios) {
    if (std::ranges::any_of(ratios, [&](double seen) { return std::abs(seen - ratio) < 1e-6; })) {
      continue;
    }
    ratios.push_back(ratio);
    if (options.flip) ratios.push_back(1 / ratio);
  }
  std::vector<std::array<double, 2>> sides;
  for (size_t i = 0; i < options.min_sizes.size(); ++i) {
    const double side = options.min_sizes[i];
    for (const double& ratio : ratios) {
      sides.push_back({side * std::sqrt(ratio), side / std::sqrt(ratio)});
      if (&ratio != ratios.data() || options.max_sizes.empty()) continue;
      const double larger = std::sqrt(side * options.max_sizes[i]);
      sides.push_back({larger, larger});
    }
  }
  return sides;
}

void decode_box(const float* box, const float* deltas, const DecodeBoxesOptions& options,
                float* to) {
  const float last_pixel = options.inclusive ? 1 : 0;
  const bool is_centred = options.box_format == BoxFormat::kCenter;
  for (int axis = 0; axis < 2; ++axis) {
    const float side = is_centred ? box[axis + 2] : box[axis + 2] - box[axis] + last_pixel;
    const float start = is_centred ? box[axis] - side / 2 : box[axis];
    const float first = deltas[axis] * options.variances[axis];
    const float second = deltas[axis + 2] * options.variances[axis + 2];
    if (options.coding == BoxCoding::kCenterSize) {
      const float centre = start + side * (0.5F + first);
      const float half = side * std::min(std::exp(second), options.max_growth) / 2;
      to[axis] = centre - half;
      to[axis + 2] = centre + half - last_pixel;
    } else {
      const float unit = options.coding == BoxCoding::kCornerSize ? side : 1;
      to[axis] = start + first * unit;
      to[axis + 2] = start + side - last_pixel + second * unit;
    }
    if (!options.clip) continue;
    const auto end = static_cast<float>(axis == 0 ? options.clip->width : options.clip->height);
    for (const int i : {axis, axis + 2}) to[i] = std::clamp(to[i], 0.0F, end - last_pixel);
  }
}

// Returns the shape of the scores as N, C, H and W.
Shape check_proposals(const TensorInfo& scores, const TensorInfo& deltas, const TensorInfo& anchors,
                      Size image_size, const ProposalOptions& options) {
  constexpr std::string_view kOp = "region_proposals";
  ops::require_floats(kOp, "scores", scores);
  ops::require_floats(kOp, "deltas", deltas);
  ops::require_floats(kOp, "anchors", anchors);
  require(scores.shape.rank() == 4, kOp, ": scores is ", scores, "; it must have four axes");
  const Shape shape = ops::channels_first_shape(kOp, scores.shape, options.layout);
  Shape wanted = scores.shape;
  wanted[options.layout == Layout::kNCHW ? 1 : 3] = checked_mul(shape[1], 4);
  require(deltas.shape == wanted && anchors.shape == Shape{shape[1], 4}, kOp, ": deltas is ",
          deltas.shape, " and anchors is ", anchors.shape, "; for scores of ", scores.shape, " in ",
          options.layout, " they must be ", wanted, " and [", shape[1], ", 4]");
  require_pixels(kOp, "image_size", image_size);
  require_positive(kOp, "stride", {&options.stride, 1});
  require(options.min_size >= 0, kOp, ": min_size is ", options.min_size,
          "; it must not be negative");
  ops::require_iou_threshold(kOp, options.iou_threshold);
  ops::require_count(kOp, "max_candidates", options.max_candidates);
  ops::require_count(kOp, "max_proposals", options.max_proposals);
  return shape;
}

}  // namespace

Tensor prior_boxes(const Context& context, Size map_size, Size image_size,
                   const PriorBoxOptions& options) {
  constexpr std::string_view kOp = "prior_boxes";
  require_pixels(kOp, "map_size", map_size);
  require_pixels(kOp, "image_size", image_size);
  require(!options.min_sizes.empty(), kOp, ": min_sizes is empty; it needs at least one size");
  require(options.max_sizes.empty() || options.max_sizes.size() == options.min_sizes.size(), kOp,
          ": there are ", options.max_sizes.size(),
          " max_sizes; give none, or one for each of the ", options.min_sizes.size(), " min_sizes");
  require_positive(kOp, "min_sizes", options.min_sizes);
  require_positive(kOp, "max_sizes", options.max_sizes);
  require_positive(kOp, "aspect_ratios", options.aspect_ratios);
  if (options.step) require_positive(kOp, "step", *options.step);
  require(std::isfinite(options.offset), kOp, ": offset is ", options.offset,
          "; it must be finite");

  const auto sides = prior_sides(options);
  const int64_t cells = checked_mul(map_size.height, map_size.width);
  Tensor boxes({DType::kFloat32, {checked_mul(cells, std::ssize(sides)), 4}});
  parallel_ranges(context, boxes.shape()[0], kCyclesToDecode, [&](Interval range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      const int64_t cell = i / std::ssize(sides);
      for (int corner = 0; corner < 4; ++corner) {
        const bool is_x = corner % 2 == 0;
        const auto length = static_cast<double>(is_x ? image_size.width : image_size.height);
        const double step =
            options.step ? (*options.step)[is_x ? 1 : 0]
                         : length / static_cast<double>(is_x ? map_size.width : map_size.height);
        const int64_t place = is_x ? cell % map_size.width : cell / map_size.width;
        const double reach = sides[i % sides.size()][corner % 2] * (corner < 2 ? -0.5 : 0.5);
        const double share =
            ((static_cast<double>(place) + options.offset) * step + reach) / length;
        boxes.data<float>()[4 * i + corner] =
            static_cast<float>(options.clip ? std::clamp(share, 0.0, 1.0) : share);
      }
    }
  });
  return boxes;
}

Tensor decode_boxes(const Context& context, const TensorView& boxes, const TensorView& deltas,
                    const DecodeBoxesOptions& options) {
  constexpr std::string_view kOp = "decode_boxes";
  ops::require_floats(kOp, "boxes", boxes.info());
  require(boxes.rank() == 2 && boxes.shape()[1] == 4, kOp, ": boxes is ", boxes.info(),
          "; it must be [N, 4]");
  const int64_t count = boxes.shape()[0];
  const int64_t classes = ops::check_box_sets(kOp, "deltas", deltas.info(), count);
  require(options.coding <= BoxCoding::kCornerSize, kOp, ": coding is ", options.coding);
  require_positive(kOp, "variances", options.variances);
  require(options.max_growth > 0, kOp, ": max_growth is ", options.max_growth,
          "; it must be positive");
  if (options.clip) require_pixels(kOp, "clip", *options.clip);

  Tensor result({DType::kFloat32, deltas.shape()});
  if (result.elements() == 0) return result;
  const ops::DenseInput dense_boxes(context, boxes, DType::kFloat32);
  const ops::DenseInput dense_deltas(context, deltas, DType::kFloat32);
  parallel_ranges(context, count * classes, kCyclesToDecode, [&](Interval range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      decode_box(dense_boxes.view().data<float>() + i / classes * 4,
                 dense_deltas.view().data<float>() + i * 4, options, result.data<float>() + i * 4);
    }
  });
  return result;
}

Proposals region_proposals(const Context& context, const TensorView& scores,
                           const TensorView& deltas, const TensorView& anchors, Size image_size,
                           const ProposalOptions& options) {
  const Shape shape =
      check_proposals(scores.info(), deltas.info(), anchors.info(), image_size, options);
  const int64_t batch = shape[0], kinds = shape[1], width = shape[3];
  const int64_t count = scores.elements() == 0 ? 0 : product(shape, 1);
  const auto by_cell = [&](const TensorView& images) {
    return transposed(ops::channels_first(images, options.layout), channels_last_order(4));
  };
  const ops::DenseInput dense_scores(context, by_cell(scores), DType::kFloat32);
  const ops::DenseInput dense_deltas(context, by_cell(deltas), DType::kFloat32);
  const ops::DenseInput dense_anchors(context, anchors, DType::kFloat32);
  const ops::ScratchTensor boxes({DType::kFloat32, {batch, count, 4}}), spans(boxes.info());
  const ops::ScratchTensor ranks({DType::kFloat32, {batch, 1, count}});

  const DecodeBoxesOptions decoding{
      .max_growth = 1000.0F / 16, .inclusive = options.inclusive, .clip = image_size};
  parallel_ranges(context, batch * count, kCyclesToDecode, [&](Interval range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      const int64_t cell = i % count / kinds, place[] = {cell % width, cell / width};
      const float* first = dense_anchors.view().data<float>() + i % kinds * 4;
      float anchor[4];
      for (int k = 0; k < 4; ++k) {
        anchor[k] = first[k] + static_cast<float>(place[k % 2]) * options.stride;
      }
      float* box = boxes.data<float>() + i * 4;
      decode_box(anchor, dense_deltas.view().data<float>() + i * 4, decoding, box);
      // Suppression measures from edge to edge, and leaves out a score of NaN.
      float* span = spans.data<float>() + i * 4;
      for (int k = 0; k < 4; ++k) span[k] = box[k] + (k >= 2 && options.inclusive ? 1.0F : 0.0F);
      const bool is_large =
          span[2] - span[0] >= options.min_size && span[3] - span[1] >= options.min_size;
      ranks.data<float>()[i] = is_large ? dense_scores.view().data<float>()[i] : NAN;
    }
  });

  const Tensor kept = non_max_suppression(context, spans, ranks,
                                          {.iou_threshold = options.iou_threshold,
                                           .max_per_class = options.max_proposals,
                                           .max_candidates = options.max_candidates});
  const int64_t total = kept.shape()[0];
  Proposals result{Tensor({DType::kFloat32, {total, 5}}), Tensor({DType::kFloat32, {total}})};
  for (int64_t k = 0; k < total; ++k) {
    const int64_t* row = kept.data<int64_t>() + 3 * k;
    const int64_t i = row[0] * count + row[2];
    float* roi = result.rois.data<float>() + 5 * k;
    roi[0] = static_cast<float>(row[0]);
    std::copy_n(boxes.data<float>() + i * 4, 4, roi + 1);
    result.scores.data<float>()[k] = ranks.data<float>()[i];
  }
  return result;
}

}  // namespace swath
