// Good features to track: the strongest corners that are far enough apart.
#include <bit>
#include <cmath>

#include "cpu/float_mode.h"
#include "image/features/corner_response.h"
#include "image/features/lists.h"
#include "image/features/picked_pixels.h"
#include "ops/movement/copy.h"
#include "swath/corners.h"

namespace swath {
namespace {

using image::CornerResponse;
using image::ScoredPixel;

TensorInfo check_good_features(const TensorInfo& image, int64_t count) {
  image::check_grey("good_features", image, {DType::kUInt8, DType::kFloat32});
  return {DType::kInt32, {std::min(count, image.elements()), 2}};
}

// Positive floats sort as their bits do.
float response_of(ScoredPixel peak) { return std::bit_cast<float>(peak.score()); }

// Picks the local maxima of a band. Those that are too weak beside the strongest so far would be
// too weak in the end, and are left out.
ScoredPixel* pick_peaks(const CornerResponse& response, const image::InputRows& image,
                        Interval rows, double quality, std::byte* scratch, ScoredPixel* to) {
  const int64_t width = image.width();
  const image::ScoreRows ring({image.height(), width}, DType::kFloat32, scratch);
  const int64_t first = std::max<int64_t>(rows.begin - 1, 0);
  CornerResponse::Band band(response, image, first,
                            scratch + image::ScoreRows::bytes_for(width, DType::kFloat32));
  float greatest = 0;
  for (int64_t y = first; y <= rows.end; ++y) {
    if (y < image.height()) band.advance(ring.row<float>(y));
    if (y <= rows.begin) continue;
    const float* row = ring.row<float>(y - 1);
    const int64_t count =
        response.kernel().find(ring.row<float>(y - 2), row, ring.row<float>(y), width,
                               static_cast<float>(greatest * quality), ring.columns());
    for (const int32_t x : std::span(ring.columns(), count)) {
      *to++ = {std::bit_cast<uint32_t>(row[x]), (y - 1) * width + x};
      greatest = std::max(greatest, row[x]);
    }
  }
  return to;
}

// The points that were kept, listed by the square of a grid that they lie in. A square is at least
// as wide as the distance, so only nine can hold a point that is too near.
class SpacedPoints {
 public:
  SpacedPoints(Size image, double distance, int64_t most)
      : squared_distance_(distance * distance),
        side_(static_cast<int32_t>(std::clamp(std::ceil(distance), 16.0, 0x1p30))),
        pitch_(image.width / side_ + 3),
        newest_({DType::kInt32, {image.height / side_ + 3, pitch_}}),
        points_(most * static_cast<int64_t>(sizeof(Point))) {
    std::fill_n(newest_.data<int32_t>(), newest_.elements(), -1);
  }

  // Unless it is too near another.
  bool add(int32_t y, int32_t x) {
    if (squared_distance_ <= 1) return true;
    Point* const points = points_.data<Point>();
    int32_t* const square = newest_.data<int32_t>() + (y / side_ + 1) * pitch_ + x / side_ + 1;
    for (int64_t near = 0; near < 9; ++near) {
      for (int32_t i = square[(near / 3 - 1) * pitch_ + near % 3 - 1]; i >= 0;
           i = points[i].older) {
        const double dy = points[i].y - y, dx = points[i].x - x;
        if (dy * dy + dx * dx < squared_distance_) return false;
      }
    }
    points[count_] = {y, x, *square};
    *square = count_++;
    return true;
  }

 private:
  struct Point {
    int32_t y, x, older;
  };

  double squared_distance_;
  int32_t side_, count_ = 0;
  int64_t pitch_;
  ops::ScratchTensor newest_;
  Scratch points_;
};

}  // namespace

struct GoodFeatures::State {
  Context context;
  int64_t count;
  GoodFeaturesOptions options;
  image::CornerResponses responses;
};

GoodFeatures::GoodFeatures(Context context, int64_t count, const GoodFeaturesOptions& options) {
  require(count >= 0, "good_features: count is ", count, "; it must not be negative");
  require(options.quality >= 0 && options.quality <= 1, "good_features: quality is ",
          options.quality, "; it must be from 0 to 1");
  require(options.min_distance >= 0, "good_features: min_distance is ", options.min_distance,
          "; it must be 0 or more");
  // The products in a 3 x 3 Sobel filter are exact, so every CPU finds the same corners in floats.
  const image::CornerSpec spec{options.block, 3, options.k};
  spec.check("good_features");
  state_.reset(new State{context, count, options, {context, spec}});
}

Result<TensorInfo> GoodFeatures::validate(const TensorInfo& image) const {
  return attempt([&] { return check_good_features(image, state_->count); });
}

int64_t GoodFeatures::run(const TensorView& image, const MutableView& places) const {
  const Context& context = state_->context;
  const double quality = state_->options.quality;
  require_output("good_features", places, check_good_features(image.info(), state_->count));
  if (places.elements() == 0) return 0;
  const FloatMode mode(Denormals::kKeep);
  const CornerResponse& response = state_->responses.of(image.dtype());
  const image::InputRows from(context, image);
  const Size size{from.height(), from.width()};
  const image::PickedPixels picked(
      context, size, response.band_count(context, from),
      image::ScoreRows::bytes_for(size.width, DType::kFloat32) + response.scratch_bytes(from),
      [&](Interval rows, std::byte* scratch, ScoredPixel* to) {
        return pick_peaks(response, from, rows, quality, scratch, to);
      });
  const int64_t most = places.shape()[0];
  SpacedPoints kept(size, state_->options.min_distance, most);
  if (picked.all().empty()) return 0;

  const auto begin = picked.all().begin();
  const auto least =
      static_cast<float>(response_of(*std::max_element(begin, picked.all().end())) * quality);
  auto end = std::remove_if(begin, picked.all().end(),
                            [&](ScoredPixel peak) { return !(response_of(peak) > least); });
  // A heap orders only as many as are needed.
  std::make_heap(begin, end);
  int64_t count = 0;
  while (end != begin && count < most) {
    std::pop_heap(begin, end--);
    const int32_t y = end->y(size.width), x = end->x(size.width);
    const bool is_inside = y > 0 && y + 1 < size.height && x > 0 && x + 1 < size.width;
    if (is_inside && kept.add(y, x)) image::write_row(places, count++, {y, x});
  }
  return count;
}

Tensor good_features(const Context& context, const TensorView& image, int64_t count,
                     const GoodFeaturesOptions& options) {
  const GoodFeatures op(context, count, options);
  const ops::ScratchTensor places(op.validate(image.info()).value());
  return Tensor::copy_of(sliced<TensorView>(places, 0, 0, op.run(image, places)));
}

}  // namespace swath
