#include "image/features/point_tracker.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "base/arithmetic.h"
#include "image/rounding.h"

namespace swath::image {
namespace {

using kernels::kFlowBlock;

// The rows and columns that the kernels read beyond a window's own.
constexpr int64_t kPatchMargin = 3;
// OpenCV scales its sums by this before it compares their eigenvalue.
constexpr double kEigenvalueUnit = 1 << 20;

int64_t slope_bytes(int64_t side) {
  return 2 * side * round_up(side, kFlowBlock) * size_of(DType::kInt16);
}

// A place as a whole pixel and what is left over.
struct SplitPlace {
  explicit SplitPlace(Place place)
      : y(whole_below(place.y)),
        x(whole_below(place.x)),
        down(place.y - static_cast<double>(y)),
        across(place.x - static_cast<double>(x)) {}

  int64_t y, x;
  double down, across;
};

// The sums of a window's slopes times a frame's pixels, at the whole places around one place.
class Correlations {
 public:
  // `around` starts one row above and one column left of the place. A wide blend takes four by
  // four places, and the other two by two.
  Correlations(const kernels::FlowFamily::Function& kernel, kernels::PixelRows around,
               const kernels::FlowWindow& window, bool is_wide)
      : first_(is_wide ? 0 : 1) {
    for (int y = first_; y < 3; y += 2) {
      for (int x = first_; x < 3; x += 2) {
        const std::array<int64_t, 8> sums =
            kernel.correlate({around.first + y * around.stride + x, around.stride}, window);
        for (size_t i = 0; i < 4; ++i) {
          sums_[y + i / 2][x + i % 2] = {static_cast<double>(sums[2 * i]),
                                         static_cast<double>(sums[2 * i + 1])};
        }
      }
    }
  }

  Place at(const SplitPlace& place) const {
    const std::array<double, 4> down = shares(place.down), across = shares(place.across);
    Place total{0, 0};
    for (int y = first_; y < 4 - first_; ++y) {
      Place row{0, 0};
      for (int x = first_; x < 4 - first_; ++x) {
        row = {row.y + across[x] * sums_[y][x].y, row.x + across[x] * sums_[y][x].x};
      }
      total = {total.y + down[y] * row.y, total.x + down[y] * row.x};
    }
    return total;
  }

 private:
  // A linear blend is right for sharp edges, but pulls smooth texture towards whole pixels. A cubic
  // B-spline is the reverse, so the wide blend is the mean of the two.
  std::array<double, 4> shares(double t) const {
    const double u = 1 - t;
    if (first_ == 1) return {0, u, t, 0};
    const auto outer = [](double near) { return near * near * near * (1.0 / 12); };
    const auto inner = [](double far) { return 5.0 / 6 - far * (0.5 + far * (0.5 - far / 4)); };
    return {outer(u), inner(t), inner(u), outer(t)};
  }

  int first_;
  Place sums_[4][4];
};

// False for NaN. Pixel centres are whole.
bool is_within(Place place, Size size, double margin) {
  return place.y >= -margin && place.y <= static_cast<double>(size.height - 1) + margin &&
         place.x >= -margin && place.x <= static_cast<double>(size.width - 1) + margin;
}

}  // namespace

int64_t PointTracker::scratch_bytes(const OpticalFlowOptions& options) {
  const int64_t side = options.window;
  return slope_bytes(side) + (side + kPatchMargin) * (round_up(side, kFlowBlock) + kPatchMargin);
}

PointTracker::PointTracker(const OpticalFlowOptions& options,
                           const kernels::FlowFamily::Function& kernel,
                           std::span<const FlowLevel> levels, std::byte* scratch)
    : options_(options),
      kernel_(kernel),
      levels_(levels),
      slopes_(reinterpret_cast<int16_t*>(scratch)),
      patch_(reinterpret_cast<uint8_t*>(scratch + slope_bytes(options.window))) {
  const int64_t side = options.window, ramp = 1 + side / 7;
  for (int64_t i = 0; i < side; ++i) {
    even_[i] = INT16_MAX;
    tapered_[i] = static_cast<int16_t>(INT16_MAX * std::min({i + 1, side - i, ramp}) / ramp);
  }
}

kernels::PixelRows PointTracker::patch(kernels::PixelRows frame, Size size, int64_t top,
                                       int64_t left, const kernels::FlowWindow& window) {
  const int64_t height = window.height + kPatchMargin;
  const int64_t width = round_up(window.width, kFlowBlock) + kPatchMargin;
  if (top >= 0 && top + height <= size.height && left >= 0 && left + width <= size.width) {
    return {frame.first + top * frame.stride + left, frame.stride};
  }
  const int64_t begin = std::clamp<int64_t>(-left, 0, width);
  const int64_t end = std::clamp(size.width - left, begin, width);
  for (int64_t y = 0; y < height; ++y) {
    const uint8_t* from =
        frame.first + std::clamp<int64_t>(top + y, 0, size.height - 1) * frame.stride;
    uint8_t* to = patch_ + y * width;
    if (begin > 0) std::memset(to, from[0], begin);
    if (end > begin) std::memcpy(to + begin, from + (left + begin), end - begin);
    if (end < width) std::memset(to + end, from[size.width - 1], width - end);
  }
  return {patch_, width};
}

bool PointTracker::refine(const FlowLevel& level, Place start, Place& shift) {
  // The coarse levels need only come near, and an even window reaches furthest. The last takes the
  // wide blend, and a window that fades at its edges, which a turning scene misleads less.
  const bool is_last = &level == levels_.data();
  const Weights& weights = is_last ? tapered_ : even_;
  // The part of the window that lies outside the earlier frame does not count.
  const int64_t side = options_.window;
  const double reach = static_cast<double>(side - 1) / 2;
  const SplitPlace unclipped({start.y - reach, start.x - reach});
  const int64_t rows_cut = std::max<int64_t>(-unclipped.y, 0);
  const int64_t columns_cut = std::max<int64_t>(-unclipped.x, 0);
  const kernels::FlowWindow window{std::min(side, level.size.height - unclipped.y) - rows_cut,
                                   std::min(side, level.size.width - unclipped.x) - columns_cut,
                                   &weights[rows_cut], &weights[columns_cut], slopes_};
  const Place corner{start.y - reach + static_cast<double>(rows_cut),
                     start.x - reach + static_cast<double>(columns_cut)};
  const SplitPlace from(corner);

  const kernels::PixelRows around = patch(level.before, level.size, from.y - 1, from.x - 1, window);
  const std::array<int64_t, 3> sums = kernel_.measure(around, from.down, from.across, window);
  const auto yy = static_cast<double>(sums[0]), yx = static_cast<double>(sums[1]);
  const auto xx = static_cast<double>(sums[2]);
  const double eigenvalue = (yy + xx - std::sqrt((yy - xx) * (yy - xx) + 4 * yx * yx)) / 2;
  const double determinant = yy * xx - yx * yx;
  const double length = std::accumulate(weights.begin(), weights.end(), 0) / double{INT16_MAX};
  if (eigenvalue < options_.min_eigenvalue * kEigenvalueUnit * length * length) return false;
  if (determinant <= 0) return false;
  const double gain = kernels::kFlowSlopeScale / determinant;
  Correlations correlations(kernel_, around, window, is_last);
  const Place wanted = correlations.at(from);

  std::pair<int64_t, int64_t> correlated_at{INT64_MIN, 0};
  Place last_step{0, 0};
  const double least_square = options_.epsilon * options_.epsilon;
  for (int64_t i = 0; i < options_.iterations; ++i) {
    if (!is_within({start.y + shift.y, start.x + shift.x}, level.size, reach)) break;
    const SplitPlace to({corner.y + shift.y, corner.x + shift.x});
    if (correlated_at != std::pair(to.y, to.x)) {
      correlated_at = {to.y, to.x};
      correlations = {kernel_, patch(level.after, level.size, to.y - 1, to.x - 1, window), window,
                      is_last};
    }
    const Place seen = correlations.at(to);
    const Place gap{wanted.y - seen.y, wanted.x - seen.x};
    const Place step{gain * (xx * gap.y - yx * gap.x), gain * (yy * gap.x - yx * gap.y)};
    // A step that undoes the last one has the answer half way.
    const Place both{step.y + last_step.y, step.x + last_step.x};
    const bool swings = i > 0 && both.y * both.y + both.x * both.x <= least_square;
    const double share = swings ? 0.5 : 1;
    shift = {shift.y + share * step.y, shift.x + share * step.x};
    if (swings || step.y * step.y + step.x * step.x <= least_square) break;
    last_step = step;
  }
  return true;
}

std::optional<Place> PointTracker::track(Place start) {
  const Size size = levels_[0].size;
  if (!is_within(start, size, 0.5)) return {};
  Place shift{0, 0};
  for (size_t index = levels_.size() - 1; index > 0; --index) {
    const double scale = 1 / static_cast<double>(int64_t{1} << index);
    // A coarse level that is too plain leaves the work to the finer ones.
    refine(levels_[index], {start.y * scale, start.x * scale}, shift);
    shift = {2 * shift.y, 2 * shift.x};
  }
  if (!refine(levels_[0], start, shift)) return {};
  const Place end{start.y + shift.y, start.x + shift.x};
  return is_within(end, size, 0.5) ? std::optional(end) : std::nullopt;
}

}  // namespace swath::image
