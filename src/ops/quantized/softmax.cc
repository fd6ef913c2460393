#include "ops/quantized/softmax.h"

#include <cmath>
#include <numbers>

#include "base/memory.h"
#include "cpu/parallel.h"
#include "ops/quantized/coding.h"

namespace swath::ops {

QuantizedSoftmax::QuantizedSoftmax(Context context, DType input,
                                   const Requantization& requantization)
    : context_(std::move(context)),
      output_dtype_(requantization.dtype.value_or(input)),
      prototype_{.output = output_coding("softmax", output_dtype_, requantization.output),
                 .output_scale = requantization.output.scale} {
  const float scale = requantization.input.scale;
  prototype_.flip =
      input_coding("softmax", "x", input, requantization.input).flip ^ (scale < 0 ? 0xff : 0);
  // Past this, only the greatest levels count.
  constexpr float kLargestStep = 32;
  prototype_.step = std::min(std::abs(scale), kLargestStep) * std::numbers::log2e_v<float>;
}

void QuantizedSoftmax::run(const TensorView& x, const MutableView& y, int64_t length) const {
  if (x.elements() == 0) return;
  const auto kernel = kernels::select<kernels::ByteSoftmaxFamily>(context_, {}).function();
  ScratchLayout layout;
  const auto levels = layout.add<uint8_t>(round_up(length, kCacheLine));
  const auto powers = layout.add<float>(round_up(length, kCacheLine));
  const auto run_rows = [&](Interval rows, std::byte* scratch) {
    kernels::ByteSoftmaxBlock block = prototype_;
    block.x = static_cast<const uint8_t*>(x.data()) + rows.begin * length;
    block.y = static_cast<uint8_t*>(y.data()) + rows.begin * length;
    block.rows = rows.size();
    block.length = length;
    block.levels = levels.in(scratch);
    block.powers = powers.in(scratch);
    kernel(block);
  };
  parallel_ranges(context_, x.elements() / length, 100 + static_cast<double>(length),
                  {layout.bytes()}, run_rows);
}

}  // namespace swath::ops
