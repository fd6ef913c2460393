#include "ops/quantized/channel_scale.h"

#include "base/memory.h"
#include "cpu/parallel.h"
#include "ops/quantized/coding.h"

namespace swath::ops {

QuantizedChannelScale::QuantizedChannelScale(Context context, std::span<const double> factors,
                                             std::span<const double> offsets, DType input,
                                             const Requantization& requantization,
                                             const Activation& clamp)
    : context_(std::move(context)),
      output_dtype_(requantization.dtype.value_or(input)),
      channels_(std::ssize(factors)),
      input_(input_coding("batch_norm", "x", input, requantization.input)),
      output_(output_coding("batch_norm", output_dtype_, requantization.output, clamp)),
      factors_(round_up(channels_, kCacheLine)),
      offsets_(factors_.size()) {
  for (int64_t c = 0; c < channels_; ++c) {
    factors_[c] =
        static_cast<float>(factors[c] * requantization.input.scale / requantization.output.scale);
    offsets_[c] = static_cast<float>(offsets[c] / requantization.output.scale);
  }
}

void QuantizedChannelScale::run(const TensorView& x, const MutableView& y) const {
  if (x.elements() == 0) return;
  const auto kernel =
      kernels::select<kernels::QuantizeFamily>(context_, {}).function().scale_columns;
  const auto run_pixels = [&](Interval pixels) {
    const auto* from = static_cast<const uint8_t*>(x.data()) + pixels.begin * channels_;
    auto* to = static_cast<uint8_t*>(y.data()) + pixels.begin * channels_;
    kernel({from, from, to, channels_, channels_, channels_, pixels.size(), channels_},
           factors_.data(), offsets_.data(), input_, output_);
  };
  parallel_ranges(context_, x.elements() / channels_, 0.3 * static_cast<double>(factors_.size()),
                  run_pixels);
}

}  // namespace swath::ops
