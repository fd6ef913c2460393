#include "image/resize/taps.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "cpu/float_mode.h"
#include "image/image.h"
#include "image/rounding.h"

namespace swath::image {
namespace {

// Smaller weights are what rounding leaves of zero.
constexpr double kNegligibleWeight = 1e-12;

double radius_of(const ResizeFilter& filter) {
  if (filter.shape == Interpolation::kLanczos) return filter.lanczos_lobes;
  if (filter.shape == Interpolation::kCubic) return 2;
  return filter.shape == Interpolation::kLinear ? 1 : 0.5;
}

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

inline double response(const ResizeFilter& filter, double offset) {
  const double x = std::abs(offset);
  if (filter.shape == Interpolation::kLinear) return std::max(1 - x, 0.0);
  if (filter.shape == Interpolation::kArea) return offset > -0.5 && offset <= 0.5 ? 1 : 0;
  if (x >= radius_of(filter)) return 0;
  if (filter.shape == Interpolation::kLanczos) return sinc(x) * sinc(x / filter.lanczos_lobes);
  const double a = filter.cubic_a;
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

// A position on the border of two pixels falls to one side or the other by the rounding of its
// arithmetic, so the next two functions order that arithmetic as each library does.

Taps pillow_taps(int64_t source, int64_t resized, Interval outputs, Interpolation interpolation) {
  Taps taps(source, outputs.size());
  const double step = static_cast<double>(source) / static_cast<double>(resized);
  if (interpolation == Interpolation::kNearest) {
    double centre = step / 2;
    for (int64_t i = 0; i < outputs.end; ++i, centre += step) {
      if (i >= outputs.begin) taps.add_pixel(whole_below(centre));
    }
    return taps;
  }
  const ResizeFilter filter{interpolation, std::max(step, 1.0), -0.5, 3, true};
  for (int64_t i = outputs.begin; i < outputs.end; ++i) {
    taps.add_filtered((static_cast<double>(i) + 0.5) * step, filter);
  }
  return taps;
}

Taps opencv_taps(int64_t source, int64_t resized, Interval outputs, Interpolation interpolation,
                 bool any_side_grows) {
  Taps taps(source, outputs.size());
  const double scale = static_cast<double>(resized) / static_cast<double>(source);
  const double step = 1 / scale;
  for (int64_t i = outputs.begin; i < outputs.end; ++i) {
    const auto at = static_cast<double>(i);
    if (interpolation == Interpolation::kNearest) {
      taps.add_pixel(whole_below(at * step));
    } else if (interpolation != Interpolation::kArea) {
      taps.add_filtered((at + 0.5) * step, {interpolation});
    } else if (any_side_grows) {
      // Two taps on both axes. On an axis that grows, they are the mean over the area too.
      const auto left = static_cast<double>(whole_below(at * step));
      const double past = std::max(at + 1 - (left + 1) * scale, 0.0);
      taps.add_filtered(left + 0.5 + (past - static_cast<double>(whole_below(past))), {});
    } else {
      taps.add_mean(at * step, (at + 1) * step);
    }
  }
  return taps;
}

// One output's weights as pairs of int16, into words that are zero. It rounds the running sum and
// not each weight, so they total exactly one and flat areas stay flat.
void pack_fixed_weights(std::span<const double> weights, uint32_t* words) {
  constexpr double kOne = 1 << kernels::kResizeWeightBits;
  double sum = 4 * kOne + 0.5;  // kept positive, so that truncating rounds
  auto before = static_cast<int64_t>(sum);
  for (size_t tap = 0; tap < weights.size(); ++tap) {
    sum += weights[tap] * kOne;
    const auto after = static_cast<int64_t>(sum);
    words[tap / 2] |= uint32_t{static_cast<uint16_t>(after - before)} << (tap % 2 * 16);
    before = after;
  }
}

}  // namespace

void require_resizable(std::string_view op, std::string_view argument, Size size) {
  require_size(op, argument, size);
  require(std::max(size.height, size.width) <= kMaxResizedSide, op, ": ", argument, " is ",
          size.height, " x ", size.width, "; a side may be at most ", kMaxResizedSide);
}

void require_resize_options(std::string_view op, const ResizeOptions& options) {
  using enum Interpolation;
  require_option(op, options.interpolation, {kNearest, kLinear, kCubic, kArea, kLanczos});
}

Taps::Taps(int64_t source_length, int64_t outputs) : source_length_(source_length) {
  spans_.reserve(outputs);
  weights_.reserve(2 * outputs);
}

Taps Taps::identity(int64_t length) {
  Taps taps(length, length);
  for (int64_t i = 0; i < length; ++i) taps.add_pixel(i);
  return taps;
}

template <class Weight>
void Taps::add(Interval pixels, const Weight& weight_of) {
  int64_t first = 0;
  int64_t last = -1;
  double sum = 0;
  double pending = 0;  // of pixel `last`, which gathers the taps beyond an edge
  const int64_t start = std::ssize(weights_);
  for (int64_t i = pixels.begin; i < pixels.end; ++i) {
    const double weight = weight_of(static_cast<double>(i));
    if (std::abs(weight) < kNegligibleWeight) continue;
    const int64_t pixel = std::clamp<int64_t>(i, 0, source_length_ - 1);
    if (last < 0) last = first = pixel;
    for (; last < pixel; ++last) weights_.push_back(std::exchange(pending, 0));
    pending += weight;
    sum += weight;
  }
  if (sum == 0) {
    weights_.resize(start);
    return add_pixel(pixels.begin);
  }
  weights_.push_back(pending);
  if (sum != 1) {
    for (double& weight : std::span(weights_).subspan(start)) weight /= sum;
  }
  add_span(first, last + 1 - first);
}

void Taps::add_span(int64_t first, int64_t count) {
  spans_.emplace_back() = {static_cast<int32_t>(first), static_cast<int32_t>(count)};
  longest_ = std::max(longest_, count);
}

void Taps::add_pixel(int64_t index) {
  weights_.push_back(1);
  add_span(std::clamp<int64_t>(index, 0, source_length_ - 1), 1);
}

void Taps::add_filtered(double centre, const ResizeFilter& filter) {
  const double reach = radius_of(filter) * filter.stretch;
  const double shrink = 1 / filter.stretch;
  Interval pixels{whole_below(centre - reach + 0.5), whole_below(centre + reach + 0.5)};
  if (filter.drops_outside) {
    pixels = {std::max<int64_t>(pixels.begin, 0), std::min(pixels.end, source_length_)};
  }
  add(pixels, [&](double i) { return response(filter, (i - centre + 0.5) * shrink); });
}

void Taps::add_mean(double begin, double end) {
  add({whole_below(begin), whole_below(end) + 1},
      [&](double i) { return std::min(i + 1, end) - std::max(i, begin); });
}

bool Taps::halves() const {
  int32_t next = spans_.front().first;
  for (const auto [first, count] : spans_) {
    if (count != 2 || first != std::exchange(next, next + 2)) return false;
  }
  return std::all_of(weights_.begin(), weights_.end(), [](double weight) { return weight == 0.5; });
}

Interval Taps::extent() const {
  Interval extent{source_length_, 0};
  for (const auto [first, count] : spans_) {
    extent = {std::min<int64_t>(extent.begin, first), std::max<int64_t>(extent.end, first + count)};
  }
  return extent;
}

std::vector<int32_t> Taps::compact() {
  std::vector<int32_t> place(source_length_);
  for (const auto [first, count] : spans_) std::fill_n(place.begin() + first, count, 1);
  std::vector<int32_t> kept;
  kept.reserve(source_length_);
  for (int32_t pixel = 0; pixel < source_length_; ++pixel) {
    if (std::exchange(place[pixel], static_cast<int32_t>(kept.size())) != 0) kept.push_back(pixel);
  }
  for (kernels::TapSpan& span : spans_) span.first = place[span.first];
  source_length_ = std::ssize(kept);
  return kept;
}

PackedWeights pack_weights(const Taps& taps, bool is_fixed) {
  const FloatMode mode(Denormals::kKeep);
  PackedWeights packed{is_fixed ? ceil_div(taps.longest(), 2) : taps.longest(), {}};
  packed.words.resize(packed.steps * taps.outputs());
  const double* weights = taps.weights().data();
  uint32_t* words = packed.words.data();
  for (const kernels::TapSpan span : taps.spans()) {
    if (is_fixed) {
      pack_fixed_weights({weights, weights + span.count}, words);
    } else {
      std::transform(weights, weights + span.count, words,
                     [](double w) { return std::bit_cast<uint32_t>(static_cast<float>(w)); });
    }
    weights += span.count;
    words += packed.steps;
  }
  return packed;
}

ImageTaps image_taps(Size source, Size resized, Interval rows, Interval columns,
                     const ResizeOptions& options) {
  const FloatMode mode(Denormals::kKeep);
  const bool grows = resized.height > source.height || resized.width > source.width;
  const auto axis = [&](int64_t from, int64_t to, Interval outputs) {
    return options.antialias ? pillow_taps(from, to, outputs, options.interpolation)
                             : opencv_taps(from, to, outputs, options.interpolation, grows);
  };
  return {axis(source.height, resized.height, rows), axis(source.width, resized.width, columns),
          options.antialias};
}

}  // namespace swath::image
