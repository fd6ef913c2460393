#include "ops/small_weights/small_matrix.h"

#include "base/run_budget.h"
#include "base/views.h"
#include "ops/movement/copy.h"

namespace swath::ops {

void Nibbles::unpack(const Context& context, const MutableView& tensor) const {
  const StoredMatrix stored{.bits = 4, .is_signed = tensor.dtype() == DType::kInt8};
  const Tensor bytes = pairs->contents(context);
  auto* to = static_cast<int8_t*>(tensor.data());
  for (int64_t i = 0, count = tensor.elements(); i < count; ++i) {
    to[i] = static_cast<int8_t>(stored.unsigned_level(bytes.data(), 0, i) - stored.sign_bit());
  }
}

SmallMatrix::SmallMatrix(const MatrixCoding& coding, Parts parts, int columns_axis)
    : coding_(coding), parts_(std::move(parts)), columns_axis_(columns_axis) {
  using enum MatrixCoding::Part;
  // Nibbles are read as they are, unless the levels and their zero points would then differ.
  const auto has_nibbles = [&](int part) {
    return coding.parts[part].bits == 8 && parts_[part]->origin<Nibbles>() != nullptr;
  };
  if (!has_nibbles(kValues) || (coding.has(kZeroPoints) && !has_nibbles(kZeroPoints))) return;
  for (const int part : {kValues, kZeroPoints}) {
    if (!coding.has(part)) continue;
    coding_.parts[part].bits = 4;
    parts_[part] = parts_[part]->origin<Nibbles>()->pairs;
  }
}

int64_t SmallMatrix::bytes() const {
  int64_t bytes = 0;
  for (const auto& part : parts_) bytes += part != nullptr ? part->info().bytes() : 0;
  return bytes;
}

bool SmallMatrix::has_strips(int axis) const {
  return axis == columns_axis_ && coding_.columns() > 0 && coding_.depth > 0 &&
         (coding_.block % kernels::kStripStep == 0 || coding_.block >= coding_.depth);
}

const SmallMatrix::Strips& SmallMatrix::strips(const Context& context) const {
  const std::lock_guard lock(mutex_);
  // Packed weights are the model's, and do not count against a run's limits.
  const RunBudget::Pause pause;
  const int width = kernels::select<kernels::SmallWeightsFamily>(context, {}).function().width;
  for (int part = 0; part < MatrixCoding::kParts && coding_.has(part); ++part) {
    if (strips_[part] != nullptr) continue;
    strips_[part] = PackedStrips::of(context, *parts_[part], coding_.parts[part], width,
                                     part == MatrixCoding::kValues ? kernels::kStripStep : 1);
  }
  return strips_;
}

void SmallMatrix::gather(const Context& context, const TensorView& indices,
                         const MutableView& y) const {
  const DenseInput dense(context, indices, DType::kInt64);
  const std::span wanted(dense.view().data<int64_t>(), indices.elements());
  const int64_t count = coding_.columns();
  for (const int64_t index : wanted) {
    require(index >= -count && index < count, "gather: an index is ", index, ", but axis ",
            columns_axis_, " has ", count, " elements");
  }
  const DenseOutput result(context, y);
  const auto read = [&](int part, int64_t row, float* to) {
    strips_[part]->read_column(context, floor_mod(wanted[row], count), to);
  };
  decode_columns(context, coding_, read,
                 reshaped(result.view(), {indices.elements(), coding_.depth}));
  result.finish();
}

void SmallMatrix::unpack(const Context& context, const MutableView& tensor) const {
  std::array<Tensor, MatrixCoding::kParts> held;
  for (int part = 0; part < MatrixCoding::kParts && coding_.has(part); ++part) {
    held[part] = parts_[part]->contents(context);
  }
  expand_matrix(context, coding_, {held[0], held[1], held[2]}, tensor, columns_axis_);
}

}  // namespace swath::ops
