#include "reference/pixels.h"

#include <cmath>
#include <numbers>

#include "image/image_cases.h"
#include "kernels/pixels/pixels.h"
#include "kernels/statistics/statistics.h"
#include "reference/filters.h"
#include "reference/math.h"
#include "swath/pyramid.h"
#include "swath/statistics.h"

namespace swath::test {
namespace {

using enum DType;
using reference::Array;
using reference::each_pair;
using reference::kFloatEpsilon;
using reference::stored_as;

constexpr DType kSampleTypes[] = {kUInt8, kUInt16, kFloat32, kInt16};

// Each check takes its `turn`, counted from 0, to walk through its kernels.
void check_threshold(Case& c, int turn, const Shape& shape) {
  const Tensor dense = draw_image(c, kSampleTypes[turn % 4], shape);
  const double sample = Array(dense).values[0];
  const double limit = static_cast<float>(c.pick({sample, sample, sample - 0.5, -1e6, 1e6}));
  if (dense.dtype() == kFloat32) dense.data<float>()[dense.elements() - 1] = NAN;
  const Tensor x = c.sometimes_scattered(dense);
  ThresholdOptions options{static_cast<ThresholdMode>(turn % 5)};
  if (turn % 5 < 2 && c.chance(0.5)) options.value = c.pick({77, 300, -5});
  const Tensor y =
      c.run_operator([&](const Context& on) { return Threshold(on, limit, options); }, x);
  const double value = options.value.value_or(x.dtype() == kFloat32 ? 1 : 65535);
  EXPECT_TRUE(matches(y, reference::threshold(x, limit, options.mode, value)));
}

void check_look_up(Case& c, int turn, const Shape& drawn) {
  const bool by_channel = turn % 12 >= 6;
  const Shape shape = by_channel ? Shape{drawn[0], drawn[1], c.between(2, 5)} : drawn;
  const bool wide = turn < 12 && turn % 2 == 1;
  const int64_t rows = wide ? 65536 : 256;
  const Tensor table =
      draw_image(c, kSampleTypes[turn % 3], by_channel ? Shape{rows, shape[2]} : Shape{rows});
  const Tensor x = c.sometimes_scattered(draw_image(c, wide ? kUInt16 : kUInt8, shape));
  const Tensor y = c.run_operator([&](const Context& on) { return LookUp(on, table); }, x);
  EXPECT_TRUE(matches(y, reference::look_up(x, table)));
}

void check_abs_diff(Case& c, int turn, const Shape& shape) {
  const Tensor a = c.sometimes_scattered(draw_image(c, kSampleTypes[turn % 4], shape));
  const Tensor b = c.sometimes_scattered(draw_image(c, a.dtype(), shape));
  const Tensor y = c.run_operator([](const Context& on) { return AbsDiff(on); }, a, b);
  EXPECT_TRUE(matches(y, each_pair(a, b, [&](double p, double q) {
                        return stored_as(a.dtype(), std::abs(p - q));
                      })));
}

void check_accumulate(Case& c, int turn, const Shape& shape, TierAgreement& tiers) {
  const Tensor x = c.sometimes_scattered(draw_image(c, kSampleTypes[turn % 3], shape));
  const Tensor total =
      c.sometimes_scattered(draw_image(c, turn % 2 == 0 ? x.dtype() : kFloat32, shape));
  const double alpha = c.pick({0.0, 1.0, 0.5, 0.03, 0.9});
  const double rounding = total.dtype() == kFloat32 ? 0 : 0.5;
  const reference::Expected expected(
      each_pair(x, total, [&](double p, double q) { return alpha * p + (1 - alpha) * q; }),
      each_pair(x, total, [&](double p, double q) {
        return rounding + 4 * kFloatEpsilon * (std::abs(p) + std::abs(q));
      }));
  accumulate_weighted(turn < 20 ? c.context : c.threaded, x, total, alpha);
  EXPECT_TRUE(matches(total, expected));
  EXPECT_TRUE(tiers.holds_for(c, total));
}

void check_total(Case& c, int turn, const Shape& shape) {
  const AccumulateOptions options{turn / 4 % 2 == 1, c.pick({0, 0, 3, 15})};
  const bool is_whole = turn % 4 == 3;
  const Tensor x = c.sometimes_scattered(draw_image(c, kSampleTypes[turn % 4 % 3], shape));
  const Tensor total = c.sometimes_scattered(draw_image(c, is_whole ? kInt16 : kFloat32, shape));
  const auto term = [&](double p) {
    return std::ldexp(options.squared ? p * p : p, -static_cast<int>(options.shift));
  };
  const reference::Expected expected(
      each_pair(x, total,
                [&](double p, double q) {
                  return is_whole ? stored_as(kInt16, q + std::floor(term(p))) : q + term(p);
                }),
      each_pair(x, total, [&](double p, double) { return kFloatEpsilon * std::abs(term(p)); }));
  accumulate(turn < 20 ? c.context : c.threaded, x, total, options);
  EXPECT_TRUE(matches(total, expected));
}

void check_saturating(Case& c, int turn, const Shape& shape) {
  const auto kind =
      static_cast<BinaryKind>(static_cast<int>(BinaryKind::kSaturatingAdd) + turn % 3);
  const DType dtype = std::array{kUInt8, kInt8, kUInt16, kInt16}[turn % 4];
  const double reach = turn < 12 ? 65535 : std::exp2(4 * size_of(dtype));
  const Tensor a = c.sometimes_scattered(c.tensor({dtype, shape}, -reach, reach));
  const Tensor b = c.sometimes_scattered(c.tensor({dtype, shape}, -reach, reach));
  const Tensor y = c.run_operator([&](const Context& on) { return Binary(on, kind); }, a, b);
  EXPECT_TRUE(matches(y, reference::binary(kind, a, b)));
}

void check_gradient(Case& c, int turn, const Shape& shape) {
  const double reach = c.pick({2, 30000});
  const Tensor dx =
      c.sometimes_scattered(c.tensor({turn % 2 == 0 ? kInt16 : kFloat32, shape}, -reach, reach));
  const Tensor dy = c.sometimes_scattered(c.tensor(dx.info(), -reach, reach));
  if (turn % 3 < 2) {
    const auto norm = static_cast<GradientNorm>(turn % 3);
    const Tensor y = c.run_operator([&](const Context& on) { return Magnitude(on, norm); }, dx, dy);
    const Array length = each_pair(dx, dy, [&](double p, double q) {
      return norm == GradientNorm::kL1 ? std::abs(p) + std::abs(q) : std::hypot(p, q);
    });
    EXPECT_TRUE(matches(y, {length, each_pair(length, length, [](double p, double) {
                              return 2 * kFloatEpsilon * p;
                            })}));
    return;
  }
  const bool degrees = c.chance(0.5);
  const double full_turn = degrees ? 360 : 2 * std::numbers::pi;
  const Tensor y = c.run_operator([&](const Context& on) { return Phase(on, {degrees}); }, dx, dy);
  const Array angle = each_pair(dx, dy, [&](double p, double q) {
    return std::fmod(std::atan2(q, p) / (2 * std::numbers::pi) + 1, 1) * full_turn;
  });
  EXPECT_TRUE(matches(y, {angle, Array(shape, 2.5e-7 * full_turn)}));
}

void check_laplacian_pyramid(Case& c, int turn, const Shape& shape) {
  const Tensor x = c.sometimes_scattered(draw_image(c, kSampleTypes[turn % 3], shape));
  const int64_t levels = 1 + turn % 4;
  const std::vector<Tensor> gaussian = gaussian_pyramid(c.threaded, x, levels);
  const std::vector<Tensor> laplacian = laplacian_pyramid(c.context, x, levels);
  ASSERT_EQ(std::ssize(laplacian), levels);
  EXPECT_TRUE(same_bits(gaussian[0], x) && gaussian[0].data() != x.data());
  EXPECT_TRUE(same_bits(laplacian.back(), gaussian.back()));
  for (int64_t level = 0; level + 1 < levels; ++level) {
    const Tensor& fine = gaussian[level];
    EXPECT_TRUE(same_bits(gaussian[level + 1], pyramid_down(c.context, fine)));
    const Tensor coarse =
        pyramid_up(c.context, gaussian[level + 1], Size{fine.shape()[0], fine.shape()[1]});
    EXPECT_TRUE(matches(laplacian[level],
                        each_pair(fine, coarse, [](double p, double q) { return p - q; })));
  }
}

TEST(Pixels, MatchReferences) {
  TierAgreement tiers;
  for_each_case(8 * 24, rows_of<kernels::PixelFamily>(), [&](Case& c) {
    const int turn = c.seed / 8;
    const Shape shape = turn == 20 ? Shape{171, 333, 3} : draw_image_shape(c, 1500);
    if (c.seed % 8 == 0) check_threshold(c, turn, shape);
    if (c.seed % 8 == 1) check_look_up(c, turn, shape);
    if (c.seed % 8 == 2) check_abs_diff(c, turn, shape);
    if (c.seed % 8 == 3) check_accumulate(c, turn, shape, tiers);
    if (c.seed % 8 == 4) check_gradient(c, turn, shape);
    if (c.seed % 8 == 5) check_laplacian_pyramid(c, turn, shape);
    if (c.seed % 8 == 6) check_total(c, turn, shape);
    if (c.seed % 8 == 7) check_saturating(c, turn, shape);
  });
}

TEST(Pixels, AnOutputMayOverlapItsInput) {
  for_each_case(3, [](Case& c) {
    const Tensor memory = draw_image(c, kUInt8, {9, 203});
    const Tensor x = sliced(memory, 1, 1, 201), y = sliced(memory, 1, c.seed, 201);
    const Array expected = reference::threshold(x, 99, ThresholdMode::kBinaryInverse, 255);
    Threshold(c.context, 99, {ThresholdMode::kBinaryInverse}).run(x, y);
    EXPECT_TRUE(matches(y, expected));
  });
}

TEST(Pixels, PhaseOfSpecialGradients) {
  for_each_tier([](const Context& context) {
    const Tensor dx = Tensor::of<float>({1, 6}, {0, 1, -0.0F, -INFINITY, 1, NAN});
    const Tensor dy = Tensor::of<float>({1, 6}, {0, -1e-20F, -3, 1, NAN, 0});
    EXPECT_TRUE(holds(phase(context, dx, dy, {.degrees = true}), {0, 0, 270, 180, NAN, NAN}));
  });
}

// The first few are large enough to be shared among threads.
Shape draw_statistics_shape(Case& c) {
  if (c.seed < 8) return c.seed < 4 ? Shape{131, 517} : Shape{97, 251, 3};
  return c.seed % 11 == 0 ? Shape{3, 70, 67} : draw_image_shape(c, 3000);
}

TEST(Statistics, HistogramMatchesReference) {
  for_each_case(40, rows_of<kernels::StatisticsFamily>(), [](Case& c) {
    const Tensor x =
        c.sometimes_scattered(draw_image(c, kSampleTypes[c.seed % 4], draw_statistics_shape(c)));
    HistogramOptions options{c.pick({1, 10, 256, 256, 5000})};
    if (x.dtype() == kFloat32 || c.chance(0.5))
      options.range = {c.pick({-200.0, 0.0, 17.5}), c.pick({100.0, 256.0, 40000.0})};
    const double least = stored_as(x.dtype(), -1e9), most = stored_as(x.dtype(), 1e9);
    const auto [low, high] = options.range.value_or(std::pair(least, most + 1));
    const Tensor y = c.run_operator([&](const Context& on) { return Histogram(on, options); }, x);
    EXPECT_TRUE(matches(y, reference::histogram(x, options.bins, low, high)));
  });
}

TEST(Statistics, EqualizationMatchesReference) {
  for_each_case(12, [](Case& c) {
    const DType dtype = c.seed % 3 == 0 ? kUInt16 : kUInt8;
    const Tensor x = c.sometimes_scattered(
        c.tensor({dtype, draw_image_shape(c, 3000)}, 30, c.seed < 2 ? 30 : 200));
    const Tensor y = c.run_operator([](const Context& on) { return EqualizeHistogram(on); }, x);
    EXPECT_TRUE(matches(y, reference::equalize_histogram(x, dtype == kUInt8 ? 256 : 65536)));
  });
}

TEST(Statistics, IntegralMatchesReference) {
  for_each_case(48, rows_of<kernels::IntegralFamily>(), [](Case& c) {
    const Tensor x = c.sometimes_scattered(
        draw_image(c, kSampleTypes[c.seed % 4 % 3], draw_statistics_shape(c)));
    IntegralOptions options;
    if (c.seed % 4 != 0) options = {kFloat64, c.chance(0.5)};
    const Tensor y = c.run_operator([&](const Context& on) { return Integral(on, options); }, x);
    EXPECT_TRUE(matches(y, reference::integral(x, options.squared)));
  });
}

TEST(Statistics, MomentsAndExtremesMatchReferences) {
  for_each_case(48, rows_of<kernels::StatisticsFamily>(), [](Case& c) {
    // A narrow range far from zero has repeated extremes, and a variance that cancels easily.
    const TensorInfo info{kSampleTypes[c.seed % 4], draw_statistics_shape(c)};
    const double far = info.dtype == kUInt8 ? 253 : 30000;
    const Tensor x = c.sometimes_scattered(c.chance(0.4) ? c.tensor(info, far, far + 2)
                                                         : draw_image(c, info.dtype, info.shape));
    const Array values(x);
    EXPECT_TRUE(matches(c.run_operator([](const Context& on) { return MeanStdDev(on); }, x),
                        reference::mean_stddev(values)));

    const MinMax found = min_max(c.threaded, x);
    const std::vector<double>& all = values.values;
    EXPECT_EQ(values.offset(found.min_at), std::min_element(all.begin(), all.end()) - all.begin());
    EXPECT_EQ(values.offset(found.max_at), std::max_element(all.begin(), all.end()) - all.begin());
    EXPECT_TRUE(found.min == values[found.min_at] && found.max == values[found.max_at]);
  });
}

TEST(Statistics, NaNAndEmptyImages) {
  for_each_tier([](const Context& context) {
    const Tensor x = Random(0).tensor(f32({300, 150}));
    x.data<float>()[290 * 150 + 149] = x.data<float>()[295 * 150] = NAN;
    const MinMax found = min_max(context, x);
    EXPECT_TRUE(std::isnan(found.min) && std::isnan(found.max));
    EXPECT_TRUE(found.min_at == Dims({290, 149}) && found.max_at == found.min_at);
    EXPECT_TRUE(holds(mean_stddev(context, x), {NAN, NAN}));
    EXPECT_TRUE(holds(histogram(context, x, {1, {{-2, 2}}}), {300 * 150 - 2}));

    const TensorView empty = zeros({kUInt8, {2, 0}});
    EXPECT_TRUE(holds(mean_stddev(context, empty), {NAN, NAN}));
    EXPECT_TRUE(holds(histogram(context, empty, {2}), {0, 0}));
    EXPECT_TRUE(holds(integral(context, empty), {0, 0, 0}));
    EXPECT_TRUE(holds(equalize_histogram(context, empty), {}));
  });
}

TEST(Pixels, Refuse) {
  const Context& on = default_context();
  const TensorInfo bytes{kUInt8, {4, 4}};
  EXPECT_TRUE(refuses(Threshold(on, 1), "image is int32", TensorInfo{kInt32, {4, 4}}));
  EXPECT_TRUE(refuses(LookUp(on, zeros(f32({256}))), "65536 rows", TensorInfo{kUInt16, {4, 4}}));
  EXPECT_TRUE(refuses(LookUp(on, zeros(f32({256, 3}))), "one column", bytes));
  EXPECT_TRUE(refuses(AbsDiff(on), "must be alike", bytes, f32({4, 4})));
  EXPECT_TRUE(refuses(Magnitude(on), "dx is uint8", bytes, bytes));
  EXPECT_TRUE(refuses(Phase(on), "must be alike", f32({4, 4}), f32({4, 5})));
  EXPECT_TRUE(refuses(Histogram(on), "needs a range", f32({4, 4})));
  EXPECT_TRUE(refuses(EqualizeHistogram(on), "image is float32", f32({4, 4})));
  EXPECT_TRUE(refuses(Integral(on), "could overflow int32", TensorInfo{kUInt8, {3000, 3000}}));
  EXPECT_TRUE(refuses(Integral(on, {kInt32, true}), "dtype is int32", bytes));
  EXPECT_TRUE(refuses(MeanStdDev(on), "HW or HWC", f32({4})));

  const std::pair<std::function<void()>, const char*> refused[] = {
      {[&] { Threshold(on, NAN); }, "limit is NaN"},
      {[&] {
         Threshold(on, 1, {ThresholdMode::kToZero, 5});
       },
       "takes no value"},
      {[&] { LookUp(on, zeros(f32({255}))); }, "256 or 65536 rows"},
      {[&] {
         LookUp(on, zeros({kInt64, {256}}));
       },
       "at most four bytes"},
      {[&] { AccumulateWeighted(on, 1.5); }, "alpha is 1.5"},
      {[&] {
         accumulate_weighted(on, zeros(f32({4, 4})), Tensor(bytes), 1);
       },
       "accumulator is"},
      {[&] { Histogram(on, {0}); }, "bins is 0"},
      {[&] {
         Histogram(on, {4, {{1, 1}}});
       },
       "finite and rising"},
      {[&] {
         min_max(on, zeros(f32({0, 4})));
       },
       "must have a sample"},
  };
  for (const auto& [action, words] : refused) EXPECT_TRUE(throws(action, words)) << words;
}

}  // namespace
}  // namespace swath::test
