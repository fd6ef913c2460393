#include "opencl/ops/tap_tables.h"

#include <cstring>

#include "image/resize/resizer.h"

namespace swath::opencl {
namespace {

Tensor spans_of(const image::Taps& taps) {
  Tensor spans({DType::kInt32, {taps.outputs(), 2}});
  std::memcpy(spans.data(), taps.spans().data(), spans.info().bytes());
  return spans;
}

Tensor weights_of(const image::Taps& taps, int64_t longest, bool is_fixed) {
  Tensor table({is_fixed ? DType::kInt16 : DType::kFloat32, {taps.outputs(), longest}});
  std::memset(table.data(), 0, table.info().bytes());
  const double* weights = taps.weights().data();
  int64_t first = 0;
  for (const kernels::TapSpan span : taps.spans()) {
    if (is_fixed) {
      image::pack_fixed_weights({weights, weights + span.count},
                                static_cast<uint32_t*>(table.data()) + first / 2);
    } else {
      std::transform(weights, weights + span.count, table.data<float>() + first,
                     [](double weight) { return static_cast<float>(weight); });
    }
    weights += span.count;
    first += longest;
  }
  return table;
}

}  // namespace

TapTables::TapTables(Commands& commands, const image::Taps& taps, bool is_fixed)
    : longest(round_up(taps.longest(), 2)),
      spans(commands.constant(spans_of(taps))),
      weights(commands.constant(weights_of(taps, longest, is_fixed))) {}

}  // namespace swath::opencl
