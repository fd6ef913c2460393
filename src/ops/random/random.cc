#include "ops/random/random.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

// In [0, 1), with `digits` binary digits.
double random_fraction(uint64_t key, int64_t index, int digits = 53) {
  return static_cast<double>(random_bits(key, index) >> (64 - digits)) /
         static_cast<double>(uint64_t{1} << digits);
}

// With more digits than the type has, a fraction could round up to 1.
int digits_of(DType dtype) {
  if (dtype == DType::kBFloat16) return 8;
  if (dtype == DType::kFloat16) return 11;
  return dtype == DType::kFloat32 ? 24 : 53;
}

}  // namespace

void draw_uniform(const Context& context, uint64_t key, double low, double high,
                  const MutableView& y) {
  const DenseOutput output(context, y, DType::kFloat64);
  auto* numbers = output.view().data<double>();
  const int digits = digits_of(y.dtype());
  parallel_ranges(context, y.elements(), 8, [&](Interval range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      numbers[i] = low + (high - low) * random_fraction(key, i, digits);
    }
  });
  output.finish();
}

// Box and Muller's method, which gives two numbers at a time.
void draw_normal(const Context& context, uint64_t key, double mean, double deviation,
                 const MutableView& y) {
  const DenseOutput output(context, y, DType::kFloat64);
  auto* numbers = output.view().data<double>();
  const int64_t count = y.elements();
  parallel_ranges(context, ceil_div(count, 2), 100, [&](Interval pairs) {
    for (int64_t i = 2 * pairs.begin; i < 2 * pairs.end; i += 2) {
      const double radius = deviation * std::sqrt(-2 * std::log(1 - random_fraction(key, i)));
      const auto angle = static_cast<float>(2 * std::numbers::pi * random_fraction(key, i + 1));
      const double across = std::cos(angle), up = std::sin(angle);
      numbers[i] = mean + radius * across;
      if (i + 1 < count) numbers[i + 1] = mean + radius * up;
    }
  });
  output.finish();
}

void draw_bernoulli(const Context& context, uint64_t key, const TensorView& chances,
                    const MutableView& y) {
  const DenseInput input(context, chances, DType::kFloat64);
  const DenseOutput output(context, y, DType::kBool);
  const auto* chance = input.view().data<double>();
  bool* drawn = output.view().data<bool>();
  parallel_ranges(context, y.elements(), 8, [&](Interval range) {
    for (int64_t i = range.begin; i < range.end; ++i)
      drawn[i] = random_fraction(key, i) < chance[i];
  });
  output.finish();
}

void draw_classes(const Context& context, uint64_t key, const TensorView& logits,
                  const MutableView& y) {
  const int64_t classes = logits.shape()[1], samples = y.shape()[1];
  const DenseInput input(context, logits, DType::kFloat64);
  const DenseOutput output(context, y, DType::kInt64);
  const auto draw_row = [&](int64_t row, double* totals) {
    const double* x = input.view().data<double>() + row * classes;
    double largest = -std::numeric_limits<double>::infinity();
    for (int64_t c = 0; c < classes; ++c) {
      if (std::isfinite(x[c])) largest = std::max(largest, x[c]);
    }
    require(std::isfinite(largest), "multinomial: row ", row, " has no finite logit");
    double total = 0;
    for (int64_t c = 0; c < classes; ++c) {
      totals[c] = total += std::isfinite(x[c]) ? std::exp(x[c] - largest) : 0;
    }
    auto* drawn = output.view().data<int64_t>();
    for (int64_t i = row * samples; i < (row + 1) * samples; ++i) {
      const double place = total * random_fraction(key, i);
      drawn[i] = std::upper_bound(totals, totals + classes - 1, place) - totals;
    }
  };
  parallel_ranges(context, logits.shape()[0], 40.0 * static_cast<double>(classes + samples),
                  {.scratch_bytes = classes * int64_t{sizeof(double)}},
                  [&](Interval rows, std::byte* scratch) {
                    for (int64_t row = rows.begin; row < rows.end; ++row) {
                      draw_row(row, reinterpret_cast<double*>(scratch));
                    }
                  });
  output.finish();
}

}  // namespace swath::ops
