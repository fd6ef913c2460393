#include "ops/small_weights/coding.h"

#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath::ops {

void scale_levels(const MatrixCoding& coding, const float* scales, const float* zero_points,
                  float* levels) {
  using enum MatrixCoding::Part;
  if (!coding.has(kScales)) return;
  const auto usual = static_cast<float>(coding.zero_point + coding.parts[kValues].sign_bit());
  for (int64_t k = 0, block = 0; k < coding.depth; ++block) {
    const float zero = coding.has(kZeroPoints) ? zero_points[block] : usual, scale = scales[block];
    for (const int64_t end = k + std::min(coding.block, coding.depth - k); k < end; ++k) {
      const float level = levels[k];
      levels[k] = (coding.table ? coding.table[static_cast<int>(level)] : level - zero) * scale;
    }
  }
}

void expand_matrix(const Context& context, const MatrixCoding& coding, const CodedTensors& tensors,
                   const MutableView& tensor, int columns_axis) {
  using enum MatrixCoding::Part;
  if (tensor.elements() == 0) return;
  const MutableView matrix = columns_axis == 1 ? transposed(tensor, {1, 0})
                                               : reshaped(tensor, {coding.columns(), coding.depth});
  std::optional<DenseInput> dense[kParts];
  ScratchLayout layout;
  ScratchLayout::Slot<float> slots[kParts];
  for (int part = 0; part < kParts; ++part) {
    const StoredMatrix& stored = coding.parts[part];
    if (!coding.has(part)) continue;
    dense[part].emplace(context, tensors[part],
                        stored.bits > 0 ? tensors[part].dtype() : DType::kFloat32);
    slots[part] = layout.add<float>(stored.depth);
  }
  const auto expand_column = [&](int64_t column, std::byte* scratch) {
    for (int part = 0; part < kParts && coding.has(part); ++part) {
      const StoredMatrix stored = coding.parts[part];
      const void* from = dense[part]->view().data();
      float* to = slots[part].in(scratch);
      for (int64_t k = 0; k < stored.depth; ++k) {
        to[k] = stored.bits > 0 ? static_cast<float>(stored.unsigned_level(from, column, k))
                                : static_cast<const float*>(from)[stored.index(column, k)];
      }
    }
    float* weights = slots[kValues].in(scratch);
    scale_levels(coding, slots[kScales].in(scratch), slots[kZeroPoints].in(scratch), weights);
    copy_here(context, TensorView(weights, {coding.depth}), selected(matrix, 0, column));
  };
  parallel_ranges(context, coding.columns(), 6 * static_cast<double>(coding.depth),
                  {layout.bytes()}, [&](Interval range, std::byte* scratch) {
                    for (int64_t i = range.begin; i < range.end; ++i) expand_column(i, scratch);
                  });
}

}  // namespace swath::ops
