#include "ops/conv/phases.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/views.h"
#include "ops/movement/copy.h"

namespace swath::ops {

Tensor stack_phases(const Context& context, const TensorView& weights, const Dims& strides,
                    uint8_t filler) {
  const int64_t outputs = weights.shape()[1], phases = product(strides);
  Shape shape{checked_mul(phases, outputs), weights.shape()[0]};
  Dims order = row_major_order(weights.rank());
  std::swap(order[0], order[1]);
  for (int i = 0; i < strides.rank(); ++i) {
    shape.push_back(ceil_div(weights.shape()[2 + i], strides[i]));
  }
  Tensor stacked({weights.dtype(), shape});
  std::memset(stacked.data(), filler, stacked.info().bytes());
  for (int64_t phase = 0; phase < phases; ++phase) {
    TensorView from = transposed(weights, order);
    MutableView to = sliced(stacked, 0, phase * outputs, outputs);
    int64_t rest = phase;
    for (int i = strides.rank() - 1; i >= 0; rest /= strides[i--]) {
      const int64_t first = rest % strides[i];
      const int64_t taps = ceil_div(weights.shape()[2 + i] - first, strides[i]);
      from = sliced(from, 2 + i, first, taps, strides[i]);
      to = sliced(to, 2 + i, shape[2 + i] - 1, taps, -1);
    }
    copy(context, from, to);
  }
  return stacked;
}

}  // namespace swath::ops
