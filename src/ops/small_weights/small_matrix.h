// Constants that are never expanded as long as only products and table lookups read them. Each is
// the origin of a `Weights`, so any other reader gets a plain tensor.
#pragma once

#include "ops/small_weights/strips.h"

namespace swath::ops {

// A tensor of int4 or uint4, which unpacks to int8 or uint8.
struct Nibbles final : PackedForm {
  explicit Nibbles(std::shared_ptr<const Weights> pairs) : pairs(std::move(pairs)) {}

  bool is_lossless() const override { return true; }
  void unpack(const Context& context, const MutableView& tensor) const override;

  std::shared_ptr<const Weights> pairs;
};

// A tensor of floats that is coded in up to three others.
class SmallMatrix final : public PackedForm {
 public:
  using Parts = std::array<std::shared_ptr<const Weights>, MatrixCoding::kParts>;
  using Strips = std::array<std::shared_ptr<const PackedStrips>, MatrixCoding::kParts>;

  // The tensor is [columns, depth] or, if `columns_axis` is 1, the reverse.
  SmallMatrix(const MatrixCoding& coding, Parts parts, int columns_axis);

  const MatrixCoding& coding() const { return coding_; }
  // As stored.
  int64_t bytes() const;
  // Whether it can be read in strips with its columns along that axis.
  bool has_strips(int axis) const;
  // Packs them the first time. A matrix serves one context.
  const Strips& strips(const Context& context) const;

  // `y` has a column for each of the indices, which may count from the end. It reads the strips, so
  // `strips` must have been called.
  void gather(const Context& context, const TensorView& indices, const MutableView& y) const;

  bool is_lossless() const override { return true; }
  void unpack(const Context& context, const MutableView& tensor) const override;

 private:
  MatrixCoding coding_;
  Parts parts_;
  int columns_axis_;
  mutable std::mutex mutex_;
  mutable Strips strips_;
};

}  // namespace swath::ops
