#include "ops/small_weights/coding.h"

#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

// Turns one column's unsigned levels into weights, given its scales and any zero points.
void scale_levels(const MatrixCoding& coding, const float* scales, const float* zero_points,
                  float* levels) {
  using enum MatrixCoding::Part;
  if (!coding.has(kScales)) return;
  const float usual = coding.unsigned_zero_point();
  for (int64_t k = 0, block = 0; k < coding.depth; ++block) {
    const float zero = coding.has(kZeroPoints) ? zero_points[block] : usual, scale = scales[block];
    for (const int64_t end = k + std::min(coding.block, coding.depth - k); k < end; ++k) {
      const float level = levels[k];
      levels[k] = (coding.table ? coding.table[static_cast<int>(level)] : level - zero) * scale;
    }
  }
}

}  // namespace

void decode_columns(const Context& context, const MatrixCoding& coding, ColumnReader read,
                    const MutableView& rows) {
  using enum MatrixCoding::Part;
  ScratchLayout layout;
  ScratchLayout::Slot<float> slots[kParts];
  for (int part = 0; part < kParts && coding.has(part); ++part) {
    slots[part] = layout.add<float>(coding.parts[part].depth);
  }
  const auto decode = [&](int64_t row, std::byte* scratch) {
    for (int part = 0; part < kParts && coding.has(part); ++part) {
      read(part, row, slots[part].in(scratch));
    }
    float* weights = slots[kValues].in(scratch);
    scale_levels(coding, slots[kScales].in(scratch), slots[kZeroPoints].in(scratch), weights);
    copy_here(context, TensorView(weights, {coding.depth}), selected(rows, 0, row));
  };
  parallel_ranges(context, rows.shape()[0], 6 * static_cast<double>(coding.depth), {layout.bytes()},
                  [&](Interval range, std::byte* scratch) {
                    for (int64_t row = range.begin; row < range.end; ++row) decode(row, scratch);
                  });
}

void expand_matrix(const Context& context, const MatrixCoding& coding, const CodedTensors& tensors,
                   const MutableView& tensor, int columns_axis) {
  using enum MatrixCoding::Part;
  if (tensor.elements() == 0) return;
  const MutableView matrix = columns_axis == 1 ? transposed(tensor, {1, 0})
                                               : reshaped(tensor, {coding.columns(), coding.depth});
  std::optional<DenseInput> dense[kParts];
  for (int part = 0; part < kParts; ++part) {
    if (!coding.has(part)) continue;
    dense[part].emplace(context, tensors[part],
                        coding.parts[part].bits > 0 ? tensors[part].dtype() : DType::kFloat32);
  }
  const auto read = [&](int part, int64_t column, float* to) {
    const StoredMatrix stored = coding.parts[part];
    const void* from = dense[part]->view().data();
    for (int64_t k = 0; k < stored.depth; ++k) {
      to[k] = stored.bits > 0 ? static_cast<float>(stored.unsigned_level(from, column, k))
                              : static_cast<const float*>(from)[stored.index(column, k)];
    }
  };
  decode_columns(context, coding, read, matrix);
}

}  // namespace swath::ops
