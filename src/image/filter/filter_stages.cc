#include "image/filter/filter_stages.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "cpu/float_mode.h"

namespace swath::image {
namespace {

using kernels::Combine;

// A sliding sum costs as much as a few taps, and its total must fit 16 bits.
constexpr int64_t kLeastSlidingRows = 4;
constexpr int64_t kMostSlidingRows = UINT16_MAX / UINT8_MAX;

Tap tap_along(int ring, Axis axis, int64_t offset, double weight = 1) {
  return {ring, axis == Axis::kY ? offset : 0, axis == Axis::kX ? offset : 0, weight};
}

// Each stage combines `radix` runs of the one before, and the last puts the line together from
// them.
void append_line(std::vector<Stage>& stages, Axis axis, int64_t length, bool may_repeat,
                 int64_t radix) {
  const auto newest = [&] { return static_cast<int>(stages.size()); };
  int64_t run = 1;
  for (; length / run > 2 * radix; run *= radix) {
    Stage longer;
    for (int64_t i = 0; i < radix; ++i) longer.taps.push_back(tap_along(newest(), axis, i * run));
    stages.push_back(std::move(longer));
  }
  Stage line;
  int ring = newest();
  for (int64_t done = 0; done < length;) {
    if (done + run <= length || may_repeat) {
      line.taps.push_back(tap_along(ring, axis, std::min(done, length - run)));
      done += run;
    } else {
      --ring;
      run /= radix;
    }
  }
  stages.push_back(std::move(line));
}

// With the radix that takes the fewest loads and stores.
void append_line(std::vector<Stage>& stages, Axis axis, int64_t length, bool may_repeat) {
  constexpr size_t kTapsPerStage = 2;
  std::pair<size_t, int64_t> best{SIZE_MAX, 0};
  for (const int64_t radix : {4, 5, 6}) {
    std::vector<Stage> line;
    append_line(line, axis, length, may_repeat, radix);
    size_t cost = 0;
    for (const Stage& stage : line) cost += stage.taps.size() + kTapsPerStage;
    best = std::min(best, {cost, radix});
  }
  append_line(stages, axis, length, may_repeat, best.second);
}

bool is_mirrored(const Stage& stage) {
  return stage.taps.size() > 1 &&
         std::equal(stage.taps.begin(), stage.taps.end(), stage.taps.rbegin(),
                    [](const Tap& a, const Tap& b) { return a.weight == b.weight; });
}

bool is_whole(double value) { return value == std::floor(value); }

// A stage's sums, when they are whole numbers that stand for `unit` times the real ones.
struct WholeRange {
  double least, greatest, unit;
};

// Multiplies a stage's weights by a power of two that makes them whole.
std::optional<WholeRange> make_whole(Stage& stage, const std::vector<WholeRange>& rings) {
  double factor = 1;
  const double unit = rings[stage.taps[0].ring].unit;
  for (const Tap& tap : stage.taps) {
    while (factor <= 256 && !is_whole(tap.weight * factor)) factor *= 2;
    if (factor > 256 || std::abs(tap.weight) > 256 || rings[tap.ring].unit != unit) return {};
    if ((tap.ring == kImageRing) != (stage.taps[0].ring == kImageRing)) return {};  // two types
  }
  WholeRange range{0, 0, unit * factor};
  for (Tap& tap : stage.taps) {
    tap.weight *= factor;
    const WholeRange& source = rings[tap.ring];
    range.least += tap.weight * (tap.weight < 0 ? source.greatest : source.least);
    range.greatest += tap.weight * (tap.weight < 0 ? source.least : source.greatest);
  }
  return range;
}

// Finds an exact way from an output stage's sums to `to`. Only the total has to fit 16 bits: the
// sums on the way to it may wrap.
bool finish_whole(Stage& stage, const WholeRange& range, DType to, const Scaling& scaling) {
  const double exact_divisor = range.unit * scaling.divisor / scaling.scale;
  if (!(exact_divisor >= 1 && exact_divisor <= 32768 && is_whole(exact_divisor))) return false;
  const double bias = scaling.delta * exact_divisor + std::floor(exact_divisor / 2);
  const double least = range.least + bias;
  const double greatest = range.greatest + bias;
  if (!is_whole(bias) || least < INT16_MIN || greatest > UINT16_MAX) return false;

  const auto divisor = static_cast<uint32_t>(exact_divisor);
  stage.finish.whole_bias = static_cast<uint16_t>(static_cast<int64_t>(bias));
  stage.problem.to = to;
  if (std::has_single_bit(divisor) && greatest <= INT16_MAX) {
    stage.finish.shift = std::countr_zero(divisor);
    return true;
  }
  if (to != DType::kUInt8 || least < 0 || divisor == 1) return false;
  // Multiplying by the reciprocal, rounded up, is exact while its excess adds up to less than one.
  const int shift = static_cast<int>(std::bit_width(divisor - 1)) - 1;
  const int64_t one = int64_t{1} << (16 + shift);
  const int64_t multiplier = ceil_div(one, divisor);
  const auto excess = static_cast<double>(multiplier * divisor - one);
  if (excess * greatest >= static_cast<double>(one)) return false;
  stage.problem.combine = Combine::kWholeMean;
  stage.finish.multiplier = static_cast<uint16_t>(multiplier);
  stage.finish.shift = shift;
  return true;
}

// Has a stage hand its real sums on as float32. They are centred to fit int16 on the way.
bool finish_as_floats(Stage& stage, const WholeRange& range) {
  if (range.greatest - range.least > UINT16_MAX) return false;
  const double centre = range.least - INT16_MIN;
  stage.problem.to = DType::kFloat32;
  stage.finish = {.scale = static_cast<float>(1 / range.unit),
                  .bias = static_cast<float>(centre / range.unit),
                  .whole_bias = static_cast<uint16_t>(static_cast<int64_t>(-centre))};
  return true;
}

// Whether the stages from `first` on read nothing older than the stage just before them.
bool depend_on_one_stage(const std::vector<Stage>& stages, int first) {
  return std::all_of(stages.begin() + first, stages.end(), [&](const Stage& stage) {
    return std::all_of(stage.taps.begin(), stage.taps.end(),
                       [&](const Tap& tap) { return tap.ring >= first; });
  });
}

// Whether a stage is a plain sum of enough consecutive rows of the image for sliding to pay.
bool is_tall_column(const Stage& stage) {
  int64_t row = 0;
  for (const Tap& tap : stage.taps) {
    if (tap.ring != kImageRing || tap.dy != row++ || tap.dx != 0 || tap.weight != 1) return false;
  }
  return row >= kLeastSlidingRows;
}

// Moves the first `count` stages of a filter of uint8 to 16 bits, if that is exact.
bool move_to_16_bits(std::vector<Stage>& stages, int count, DType to, const Scaling& scaling) {
  const bool is_all = count == std::ssize(stages);
  if (is_all ? to != DType::kUInt8 && to != DType::kInt16 : !depend_on_one_stage(stages, count)) {
    return false;
  }
  std::vector<Stage> moved = stages;
  std::vector<WholeRange> rings{{0, 255, 1}};
  for (int index = 0; index < count; ++index) {
    Stage& stage = moved[index];
    const std::optional<WholeRange> range = make_whole(stage, rings);
    if (!range) return false;
    const DType from = stage.taps[0].ring == kImageRing ? DType::kUInt8 : DType::kInt16;
    const bool slides = !is_output(stages, index) && is_tall_column(stage);
    stage.problem = {slides ? Combine::kSlidingSum : Combine::kWholeSum, from, DType::kInt16};
    stage.finish = {};
    if (is_output(stages, index) && !(is_all && finish_whole(stage, *range, to, scaling))) {
      return false;
    }
    rings.push_back(*range);
  }
  if (!is_all && !finish_as_floats(moved[count - 1], rings.back())) return false;
  stages = std::move(moved);
  return true;
}

}  // namespace

Stage weighted_line(int ring, Axis axis, std::span<const double> weights) {
  Stage stage;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0)
      stage.taps.push_back(tap_along(ring, axis, static_cast<int64_t>(i), weights[i]));
  }
  if (stage.taps.empty()) stage.taps.push_back({ring, 0, 0, 0});
  return stage;
}

std::vector<Stage> separable_stages(std::span<const double> along_y,
                                    std::span<const double> along_x) {
  return {weighted_line(kImageRing, Axis::kY, along_y), weighted_line(1, Axis::kX, along_x)};
}

std::vector<Stage> rectangle_stages(Size size, bool may_repeat) {
  std::vector<Stage> stages;
  if (size.height > 1) append_line(stages, Axis::kY, size.height, may_repeat);
  if (size.width > 1 || stages.empty()) append_line(stages, Axis::kX, size.width, may_repeat);
  return stages;
}

std::vector<Stage> box_stages(Size size, DType image) {
  const bool slides = size.height >= kLeastSlidingRows && size.height <= kMostSlidingRows;
  if (image != DType::kUInt8 || !slides) return rectangle_stages(size, false);
  std::vector stages{weighted_line(kImageRing, Axis::kY, std::vector<double>(size.height, 1))};
  append_line(stages, Axis::kX, size.width, false);
  return stages;
}

// The product of `order` factors [-1 1], and of as many factors [1 1] as fill the size.
std::vector<double> sobel_weights(int64_t order, int64_t size) {
  std::vector<double> weights(size);
  weights[0] = 1;
  for (int64_t factor = 0; factor + 1 < size; ++factor) {
    const double sign = factor < order ? -1 : 1;
    for (int64_t i = size - 1; i >= 0; --i)
      weights[i] = sign * weights[i] + (i > 0 ? weights[i - 1] : 0);
  }
  return weights;
}

std::vector<double> gaussian_weights(int64_t size, double sigma) {
  // OpenCV's conventions, which users' thresholds and trained networks have come to rely on.
  std::vector<double> weights;
  if (sigma == 0 && size <= 5) weights = sobel_weights(0, size);
  if (sigma == 0 && size == 7) weights = {2, 7, 14, 18, 14, 7, 2};
  if (sigma == 0 && size == 9) weights = {4, 13, 30, 51, 60, 51, 30, 13, 4};
  if (sigma == 0) sigma = 0.15 * static_cast<double>(size) + 0.35;
  for (auto i = static_cast<int64_t>(weights.size()); i < size; ++i) {
    const double distance = static_cast<double>(i - size / 2) / sigma;
    const double weight = std::exp(-0.5 * distance * distance);
    weights.push_back(weight < 1e-15 ? 0 : weight);  // denormal products would be slow
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

std::vector<Stage> gradient_stages(int64_t size) {
  const std::vector<double> smooth = sobel_weights(0, size);
  const std::vector<double> slope = sobel_weights(1, size);
  return {weighted_line(kImageRing, Axis::kY, smooth), weighted_line(kImageRing, Axis::kY, slope),
          weighted_line(1, Axis::kX, slope), weighted_line(2, Axis::kX, smooth)};
}

RowPipeline linear_pipeline(const Context& context, DType from, DType to, std::vector<Stage> stages,
                            const Scaling& scaling) {
  const FloatMode mode(Denormals::kKeep);
  const bool rounds = to != DType::kFloat32;
  const Combine sum = rounds || scaling.is_rounded_later ? Combine::kSum : Combine::kFusedSum;
  for (int index = 0; index < static_cast<int>(stages.size()); ++index) {
    Stage& stage = stages[index];
    stage.problem = {sum, DType::kFloat32, DType::kFloat32};
    // Pairs of floats could overflow where their weighted sum does not.
    if (sum == Combine::kSum && from == DType::kUInt8 && is_mirrored(stage) &&
        (to == DType::kUInt8 || to == DType::kFloat32)) {
      stage.problem.combine = Combine::kMirroredSum;
    }
    if (!is_output(stages, index)) continue;
    stage.problem.to = to;
    stage.finish.scale = static_cast<float>(scaling.scale / scaling.divisor);
    stage.finish.bias = static_cast<float>(scaling.delta + (rounds ? 0.5 : 0));
  }
  for (const int count : {static_cast<int>(stages.size()), 1}) {
    if (from == DType::kUInt8 && move_to_16_bits(stages, count, to, scaling)) {
      return {context, {from, from}, stages};
    }
  }
  return {context, {from, DType::kFloat32}, stages};
}

}  // namespace swath::image
