// One stored matrix, packed as kernels/small_weights/small_weights.h describes.
#pragma once

#include "kernels/small_weights/small_weights.h"
#include "ops/small_weights/coding.h"
#include "ops/weights/weights.h"

namespace swath::ops {

// Levels of two bits are widened to four. Floats take the narrowest type that holds them exactly.
class PackedStrips final : public PackedForm {
 public:
  // Packs them unless somebody has. The depth is padded to a multiple of `step`.
  static std::shared_ptr<const PackedStrips> of(const Context& context, const Weights& weights,
                                                const StoredMatrix& stored, int width, int step);
  PackedStrips(const Context& context, const Weights& weights, const Tensor& contents,
               const StoredMatrix& stored, DType type, int width, int step);

  kernels::WeightCoding coding() const;
  int64_t padded_depth() const { return lines_ * per_lane_; }
  int64_t strip_bytes() const { return lines_ * width_ * size_of(lane_); }
  const std::byte* strip(int64_t index) const { return memory_.get() + index * strip_bytes(); }
  // Levels come out unsigned.
  void read_column(const Context& context, int64_t column, float* to) const;

  bool is_lossless() const override { return is_lossless_; }
  void unpack(const Context& context, const MutableView& tensor) const override;

 private:
  // As [columns, lines].
  MutableView lanes_of(Interval columns) const;
  Interval columns_of(int64_t strip) const;
  int shift_of(int64_t k) const;
  void pack_levels(const void* tensor, int64_t column, uint32_t* lanes) const;
  void pack_strip(const Context& context, const TensorView& tensor, int64_t strip,
                  std::byte* scratch) const;

  StoredMatrix stored_;
  // A float type, or uint32 for levels.
  DType lane_;
  int width_, per_lane_;
  int64_t lines_;
  bool is_lossless_;
  std::shared_ptr<std::byte[]> memory_;
};

}  // namespace swath::ops
