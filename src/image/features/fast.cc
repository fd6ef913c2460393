// FAST corners. A row is scored where it lies, and its corners are picked as soon as the next row
// has its scores.
#include <cstring>

#include "cpu/parallel.h"
#include "image/dense_rows.h"
#include "image/features/lists.h"
#include "image/features/picked_pixels.h"
#include "kernels/features/features.h"
#include "swath/corners.h"

namespace swath {
namespace {

constexpr const char* kOp = "fast_corners";

using kernels::kFastRadius;

// The pixels that have a whole circle.
int64_t inner_length(int64_t side) { return std::max<int64_t>(side - 2 * kFastRadius, 0); }

TensorInfo check_fast(const TensorInfo& image) {
  const Size size = image::check_grey(kOp, image, {DType::kUInt8});
  return {DType::kInt32, {inner_length(size.height) * inner_length(size.width), 2}};
}

}  // namespace

struct [[gnu::visibility("hidden")]] FastCorners::State {
  void measure_row(const image::InputRows& image, int64_t y, uint8_t* strengths) const;
  image::ScoredPixel* pick(const image::InputRows& image, Interval rows, std::byte* scratch,
                           image::ScoredPixel* to) const;
  int64_t find(const TensorView& image, image::ListsFor lists_for) const;

  Context context;
  uint8_t threshold;
  kernels::FastFamily::Function kernel;
};

void FastCorners::State::measure_row(const image::InputRows& image, int64_t y,
                                     uint8_t* strengths) const {
  const int64_t length = inner_length(image.width());
  if (y < kFastRadius || y + kFastRadius >= image.height()) {
    std::memset(strengths, 0, length);
  } else if (length >= kernels::kFeatureBlock) {
    kernel.measure(reinterpret_cast<const uint8_t*>(image.row(y)) + kFastRadius, image.row_stride(),
                   length, threshold, strengths);
  } else {
    uint8_t roomy[2 * kFastRadius + 1][kernels::kFeatureBlock + 2 * kFastRadius] = {};
    for (int64_t i = 0; i < std::ssize(roomy); ++i) {
      std::memcpy(roomy[i], image.row(y - kFastRadius + i), image.width());
    }
    kernel.measure(reinterpret_cast<uint8_t*>(roomy) + kFastRadius * (sizeof(roomy[0]) + 1),
                   sizeof(roomy[0]), length, threshold, strengths);
    std::memset(strengths + length, 0, kernels::kFeatureBlock);
  }
}

image::ScoredPixel* FastCorners::State::pick(const image::InputRows& image, Interval rows,
                                             std::byte* scratch, image::ScoredPixel* to) const {
  const int64_t length = inner_length(image.width());
  const image::ScoreRows ring({image.height(), length}, DType::kUInt8, scratch);
  const auto strengths = [&](int64_t y) { return ring.row<uint8_t>(y); };
  for (int64_t y = rows.begin - 1; y <= rows.end; ++y) {
    measure_row(image, y, strengths(y));
    if (y <= rows.begin) continue;
    const uint8_t* row = strengths(y - 1);
    const int64_t count = kernel.find(strengths(y - 2), row, strengths(y), length, ring.columns());
    const int64_t first = (y - 1) * image.width() + kFastRadius;
    for (const int32_t x : std::span(ring.columns(), count)) *to++ = {row[x] - 1U, first + x};
  }
  return to;
}

int64_t FastCorners::State::find(const TensorView& image, image::ListsFor lists_for) const {
  if (check_fast(image.info()).elements() == 0) return lists_for(0), 0;
  const image::InputRows from(context, image);
  const Size size{from.height(), from.width()};
  const int64_t bands = std::min(task_count(context, 0.5 * static_cast<double>(image.elements())),
                                 ceil_div(size.height, 16));
  const image::PickedPixels picked(context, size, bands,
                                   image::ScoreRows::bytes_for(size.width, DType::kUInt8),
                                   [&](Interval rows, std::byte* scratch, image::ScoredPixel* to) {
                                     return pick(from, rows, scratch, to);
                                   });
  const int64_t count = std::ssize(picked.all());
  const image::Lists lists = lists_for(count);
  for (int64_t i = 0; i < std::min(count, lists.rows()); ++i) {
    const image::ScoredPixel corner = picked.all()[i];
    image::write_row(lists.first, i, {corner.y(size.width), corner.x(size.width)});
    image::write_row(lists.second, i, {static_cast<int32_t>(corner.score())});
  }
  return count;
}

FastCorners::FastCorners(Context context, int64_t threshold, const FastOptions& options) {
  require(threshold >= 0 && threshold <= 255, kOp, ": threshold is ", threshold,
          "; it must be from 0 to 255");
  state_ = std::make_shared<State>(
      State{context, static_cast<uint8_t>(threshold),
            kernels::select<kernels::FastFamily>(context, options.suppress).function()});
}

Result<TensorInfo> FastCorners::validate(const TensorInfo& image) const {
  return attempt([&] { return check_fast(image); });
}

int64_t FastCorners::run(const TensorView& image, const MutableView& places,
                         const MutableView& scores) const {
  check_fast(image.info());
  image::require_lists(kOp, {places, scores}, {DType::kInt32, {2}}, {DType::kInt32, {}});
  return state_->find(image, [&](int64_t) { return image::Lists{places, scores}; });
}

Corners FastCorners::operator()(const TensorView& image) const {
  Corners corners;
  state_->find(image, [&](int64_t count) {
    corners = {Tensor({DType::kInt32, {count, 2}}), Tensor({DType::kInt32, {count}})};
    return image::Lists{corners.places, corners.scores};
  });
  return corners;
}

}  // namespace swath
