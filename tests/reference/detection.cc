#include "reference/detection.h"

#include <cmath>

namespace swath::reference {
namespace {

double intersection_over_union(const double* a, const double* b, BoxFormat format) {
  double shared = 1, area_a = 1, area_b = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto ends = [&](const double* box) -> std::pair<double, double> {
      if (format == BoxFormat::kCorners) return std::minmax(box[axis], box[axis + 2]);
      return {box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2};
    };
    const auto [a_low, a_high] = ends(a);
    const auto [b_low, b_high] = ends(b);
    shared *= std::max(0.0, std::min(a_high, b_high) - std::max(a_low, b_low));
    area_a *= a_high - a_low;
    area_b *= b_high - b_low;
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

// The four weighted corners of a bilinear sample.
std::array<double, 4> corners(const Array& x, int64_t item, int64_t channel, double row,
                              double column) {
  const auto height = static_cast<double>(x.shape[2]), width = static_cast<double>(x.shape[3]);
  if (row < -1 || row > height || column < -1 || column > width) return {};
  row = std::clamp(row, 0.0, height - 1);
  column = std::clamp(column, 0.0, width - 1);
  std::array<double, 4> terms{};
  for (int i = 0; i < 4; ++i) {
    const double r = std::floor(row) + (i >> 1), c = std::floor(column) + (i & 1);
    terms[i] = (1 - std::abs(r - row)) * (1 - std::abs(c - column)) *
               x[{item, channel, static_cast<int64_t>(std::min(r, height - 1)),
                  static_cast<int64_t>(std::min(c, width - 1))}];
  }
  return terms;
}

}  // namespace

Array non_max_suppression(const Array& boxes, const Array& scores,
                          const NonMaxSuppressionOptions& options) {
  std::vector<double> rows;
  const int64_t count = scores.shape[2];
  for_each_index({scores.shape[0], scores.shape[1]}, [&](const Dims& at) {
    const double* own = boxes.values.data() + at[0] * count * 4;
    const double* first = scores.values.data() + scores.offset({at[0], at[1], 0});
    std::vector<double> left(first, first + count);
    for (int64_t kept = 0; kept < std::min(count, options.max_per_class); ++kept) {
      const int64_t best = std::max_element(left.begin(), left.end()) - left.begin();
      if (left[best] <= options.score_threshold.value_or(-INFINITY)) break;
      for (const int64_t number : {at[0], at[1], best}) rows.push_back(static_cast<double>(number));
      for (int64_t i = 0; i < count; ++i) {
        const double overlap =
            intersection_over_union(own + 4 * best, own + 4 * i, options.box_format);
        if (i == best || static_cast<float>(overlap) > options.iou_threshold) left[i] = -HUGE_VAL;
      }
    }
  });
  return {{std::ssize(rows) / 3, 3}, rows};
}

Array roi_align(const Array& x, const Array& rois, int64_t height, int64_t width,
                const RoiAlignOptions& options) {
  Array y({rois.shape[0], x.shape[1], height, width});
  for_each_index(y.shape, [&](const Dims& at) {
    const double* roi = &rois.values[5 * at[0]];
    std::vector<double> places[2];
    for (int axis = 0; axis < 2; ++axis) {
      const double start = roi[2 - axis] * options.spatial_scale;
      const double extent = roi[4 - axis] * options.spatial_scale - start;
      const double side = (options.aligned ? extent : std::max(extent, 1.0)) /
                          static_cast<double>(y.shape[2 + axis]);
      const double samples = options.sampling_ratio > 0
                                 ? static_cast<double>(options.sampling_ratio)
                                 : std::ceil(side);
      for (double i = 0.5; i < samples; ++i) {
        places[axis].push_back(start - (options.aligned ? 0.5 : 0) +
                               side * (static_cast<double>(at[2 + axis]) + i / samples));
      }
    }
    const auto samples = static_cast<double>(places[0].size() * places[1].size());
    double& result = y[at] = options.mode == RoiMode::kMax && samples > 0 ? -HUGE_VAL : 0;
    for (const double row : places[0]) {
      for (const double column : places[1]) {
        for (const double term : corners(x, static_cast<int64_t>(roi[0]), at[1], row, column)) {
          result = options.mode == RoiMode::kMax ? std::max(result, term) : result + term / samples;
        }
      }
    }
  });
  return y;
}

Array roi_pool(const Array& x, const Array& rois, int64_t height, int64_t width,
               float spatial_scale) {
  Array y({rois.shape[0], x.shape[1], height, width});
  for_each_index(y.shape, [&](const Dims& at) {
    const double* roi = &rois.values[5 * at[0]];
    const auto covers = [&](int axis, int64_t pixel) {
      const double start = std::round(roi[2 - axis] * spatial_scale);
      const double extent = std::max(std::round(roi[4 - axis] * spatial_scale) - start + 1, 1.0);
      const float side = static_cast<float>(extent) / static_cast<float>(y.shape[2 + axis]);
      const auto bin = static_cast<float>(at[2 + axis]);
      const double offset = static_cast<double>(pixel) - start;
      return offset >= std::floor(bin * side) && offset < std::ceil((bin + 1) * side);
    };
    std::optional<double> best;
    for (int64_t row = 0; row < x.shape[2]; ++row) {
      for (int64_t column = 0; column < x.shape[3] && covers(0, row); ++column) {
        if (covers(1, column))
          best = std::max(best.value_or(-HUGE_VAL),
                          x[{static_cast<int64_t>(roi[0]), at[1], row, column}]);
      }
    }
    y[at] = best.value_or(0);
  });
  return y;
}

}  // namespace swath::reference
