#include "ops/quantized/channel_scale.h"

#include <cmath>

#include "base/memory.h"
#include "cpu/parallel.h"
#include "ops/quantized/coding.h"

namespace swath::ops {

// Six of the widest vectors, of which at most one is then partial.
constexpr int64_t kLeastPeriod = 384;

QuantizedChannelScale::QuantizedChannelScale(Context context, std::span<const double> factors,
                                             std::span<const double> offsets, DType input,
                                             const Requantization& requantization,
                                             const Activation& clamp)
    : context_(std::move(context)),
      output_dtype_(requantization.dtype.value_or(input)),
      period_(factors.empty() ? 0 : round_up(kLeastPeriod, std::ssize(factors))),
      input_(input_coding("batch_norm", "x", input, requantization.input)),
      output_(output_coding("batch_norm", output_dtype_, requantization.output, clamp)),
      factors_(round_up(period_, kCacheLine)),
      offsets_(factors_.size()) {
  for (int64_t i = 0; i < period_; ++i) {
    const size_t c = i % factors.size();
    if (std::isnan(factors[c] + offsets[c])) continue;  // NaN is quantized to the zero point
    factors_[i] =
        static_cast<float>(factors[c] * requantization.input.scale / requantization.output.scale);
    offsets_[i] = static_cast<float>(offsets[c] / requantization.output.scale);
  }
}

void QuantizedChannelScale::run(const TensorView& x, const MutableView& y) const {
  if (x.elements() == 0) return;
  const auto kernel =
      kernels::select<kernels::QuantizeFamily>(context_, {}).function().scale_columns;
  const int64_t elements = x.elements();
  const auto run_periods = [&](Interval periods) {
    for (int64_t first = periods.begin * period_; first < periods.end * period_; first += period_) {
      const auto* from = static_cast<const uint8_t*>(x.data()) + first;
      kernel({from, from, static_cast<uint8_t*>(y.data()) + first, 0, 0, 0, 1,
              std::min(period_, elements - first)},
             factors_.data(), offsets_.data(), input_, output_);
    }
  };
  parallel_ranges(context_, ceil_div(elements, period_), 0.3 * static_cast<double>(period_),
                  run_periods);
}

}  // namespace swath::ops
