// Packing and cache blocking around the matrix kernel, on one thread.
#pragma once

#include "base/arithmetic.h"
#include "kernels/gemm/gemm.h"
#include "ops/gemm/epilogue.h"

namespace swath::ops {

// How the columns of a right operand are cut into panels of nearly equal width. Packed, each panel
// is a dense matrix whose rows are whole vectors, and follows the one before it.
class Panels {
 public:
  Panels(int64_t columns, int lanes, int most_vectors)
      : columns_(columns),
        lanes_(lanes),
        vectors_(ceil_div(columns, lanes)),
        count_(ceil_div(vectors_, most_vectors)),
        narrow_(count_ > 0 ? vectors_ / count_ : 0),
        wide_count_(vectors_ - narrow_ * count_) {}

  int64_t count() const { return count_; }
  int64_t padded_columns() const { return vectors_ * lanes_; }
  int64_t first_column(int64_t panel) const {
    return (panel * narrow_ + std::min(panel, wide_count_)) * lanes_;
  }
  int64_t width(int64_t panel) const { return first_column(panel + 1) - first_column(panel); }
  Interval columns(Interval panels) const {
    return {first_column(panels.begin), std::min(columns_, first_column(panels.end))};
  }

 private:
  int64_t columns_, lanes_, vectors_, count_, narrow_, wide_count_;
};

// c = activation(bias + a b + addend) for one panel of b. The rest start at its first column.
struct PanelProduct {
  kernels::GemmRows a;
  const float* b;
  int64_t columns;
  float* c;
  int64_t c_stride;
  // Padded to whole vectors.
  const float* bias = nullptr;
  // May be c itself.
  const float* addend = nullptr;
  int64_t addend_stride = 0;
  // Whether b, and what follows it, is likely to be out of cache.
  bool prefetch = false;
};

// Whether this context can multiply in that 16-bit type.
bool has_half_gemm(const Context& context, DType operands);

class PanelGemm {
 public:
  // 16-bit `operands` are laid out as `HalfGemmFamily` says.
  explicit PanelGemm(const Context& context, const Activation& activation = {},
                     DType operands = DType::kFloat32);

  Panels panels(int64_t columns) const { return {columns, kernel_.lanes, kernel_.vectors}; }
  DType operands() const { return operands_; }
  int lanes() const { return kernel_.lanes; }
  int tile_rows() const { return kernel_.rows; }
  // At the FMA peak.
  double cycles(double rows, double depth, int64_t columns) const;
  // How many rows of a to take at once, so that they stay in cache from one panel to the next.
  int64_t rows_per_block(int64_t depth, int64_t weights) const;
  std::string explain() const;

  // The last axis of `b` is its columns, and the others together are its rows. It may have any
  // strides, and 16-bit floats.
  void pack_panel(const TensorView& b, const Panels& panels, int64_t panel, float* to) const;

  // Whether a and b go through `narrowed` and `narrow_panel` before `multiply`.
  bool narrows() const { return operands_ == DType::kBFloat16; }
  // The rows of a finished panel, for an `a` that is first given with this depth.
  int64_t panel_rows(int64_t depth) const {
    return narrows() ? ceil_div(depth, 2) : depth * rows_per_step_;
  }
  void narrow_panel(const float* packed, int64_t depth, int64_t width, float* to) const {
    half_.narrow_panel(packed, depth, width, to);
  }
  // The room that `narrowed` needs.
  int64_t narrowed_floats(int64_t rows, int64_t depth) const {
    return narrows() ? checked_add(checked_mul(rows, panel_rows(depth)), kernel_.lanes) : 0;
  }
  // `a` itself, unless this narrows.
  kernels::GemmRows narrowed(const kernels::GemmRows& a, float* to) const;

  void multiply(const PanelProduct& product) const;
  // For a range of panels of a whole packed matrix. `product.b` and `product.bias` are those of
  // panel 0, and `product.c` and `product.addend` those of the range's first.
  void multiply(PanelProduct product, const Panels& panels, Interval range) const;

 private:
  bool is_half() const { return operands_ != DType::kFloat32; }

  Context context_;
  DType operands_;
  kernels::HalfGemmFamily::Function half_;
  kernels::GemmFamily::Function kernel_;
  Epilogue epilogue_;
  int64_t rows_per_step_, depth_per_block_;
};

}  // namespace swath::ops
