#include "opencl/ops/tap_tables.h"

namespace swath::opencl {
namespace {

View table_of(Commands& commands, const void* rows, const TensorInfo& info) {
  return commands.constant(Tensor::copy_of(TensorView(rows, info)));
}

}  // namespace

TapTables tap_tables(Commands& commands, const image::Taps& taps, bool is_fixed) {
  const image::PackedWeights packed = image::pack_weights(taps, is_fixed);
  const int64_t longest = is_fixed ? 2 * packed.steps : packed.steps;
  return {longest, table_of(commands, taps.spans().data(), {DType::kInt32, {taps.outputs(), 2}}),
          table_of(commands, packed.words.data(),
                   {is_fixed ? DType::kInt16 : DType::kFloat32, {taps.outputs(), longest}})};
}

}  // namespace swath::opencl
