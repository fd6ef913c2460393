#include "ops/quantized/softmax.h"

#include <cmath>

#include "cpu/parallel.h"
#include "ops/quantized/coding.h"

namespace swath::ops {

QuantizedSoftmax::QuantizedSoftmax(Context context, DType input,
                                   const Requantization& requantization)
    : context_(std::move(context)),
      output_dtype_(requantization.dtype.value_or(input)),
      output_scale_(requantization.output.scale),
      output_(output_coding("softmax", output_dtype_, requantization.output)),
      flip_(input_coding("softmax", "x", input, requantization.input).flip ^
            (requantization.input.scale < 0 ? 0xff : 0)) {
  const double step = std::abs(requantization.input.scale);
  for (int below = 0; below < 256; ++below) {
    powers_[below] = static_cast<int32_t>(std::lround(0x1p30 * std::exp(-below * step)));
  }
}

void QuantizedSoftmax::run(const TensorView& x, const MutableView& y, int64_t length) const {
  if (x.elements() == 0) return;
  const auto quantize = kernels::select<kernels::QuantizeFamily>(context_, {}).function().quantize;
  const auto run_rows = [&](Interval rows, std::byte* scratch) {
    auto* powers = reinterpret_cast<float*>(scratch);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const uint8_t* levels = static_cast<const uint8_t*>(x.data()) + row * length;
      int greatest = 0;
      for (int64_t i = 0; i < length; ++i) greatest = std::max(greatest, levels[i] ^ flip_);
      int64_t sum = 0;
      for (int64_t i = 0; i < length; ++i) {
        const int32_t power = powers_[greatest - (levels[i] ^ flip_)];
        powers[i] = static_cast<float>(power);
        sum += power;
      }
      quantize(powers, static_cast<uint8_t*>(y.data()) + row * length, length,
               static_cast<float>(sum) * output_scale_, output_);
    }
  };
  parallel_ranges(context_, x.elements() / length, 3 * static_cast<double>(length),
                  {.scratch_bytes = checked_mul(length, sizeof(float))}, run_rows);
}

}  // namespace swath::ops
