// A detector's boxes as crops of the frame.
#pragma once

#include <cmath>

#include "base/arithmetic.h"
#include "ops/movement/copy.h"
#include "swath/preprocess.h"

namespace swath::image {

class FrameBoxes {
 public:
  // Returns how many there are.
  static int64_t check(const TensorInfo& boxes) {
    require(boxes.shape.rank() == 2 && boxes.shape[1] == 4, "preprocess: boxes is ", boxes,
            "; it must be [N, 4], with rows of x1, y1, x2 and y2");
    require_addressable(boxes.shape);
    return boxes.shape[0];
  }

  // The frame has pixels.
  FrameBoxes(const Context& context, const TensorView& boxes, Size frame)
      : count_(check(boxes.info())), corners_(context, boxes, DType::kFloat64), frame_(frame) {}

  int64_t count() const { return count_; }

  Rect operator[](int64_t index) const {
    const double* box = corners_.view().data<double>() + 4 * index;
    require(box[0] <= box[2] && box[1] <= box[3], "preprocess: box ", index, " is (", box[0], ", ",
            box[1], ", ", box[2], ", ", box[3], "); it must be numbers with x1 <= x2 and y1 <= y2");
    const Interval columns = pixels(box[0], box[2], frame_.width);
    const Interval rows = pixels(box[1], box[3], frame_.height);
    return {rows.begin, columns.begin, rows.size(), columns.size()};
  }

 private:
  static Interval pixels(double low, double high, int64_t length) {
    const auto side = static_cast<double>(length);
    const double begin = std::clamp(std::floor(low), 0.0, side - 1);
    return {static_cast<int64_t>(begin),
            static_cast<int64_t>(std::clamp(std::ceil(high), begin + 1, side))};
  }

  int64_t count_;
  ops::DenseInput corners_;
  Size frame_;
};

}  // namespace swath::image
