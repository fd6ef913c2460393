// Packing and cache blocking around the matrix kernel, on one thread.
#pragma once

#include "base/arithmetic.h"
#include "base/function_ref.h"
#include "base/memory.h"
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

// c = activation(scales * (a b) + bias + addend) for one panel of b. The rest start at its first
// column.
struct PanelProduct {
  kernels::GemmRows a;
  const void* b;
  int64_t columns;
  void* c;
  int64_t c_stride;
  // Readable to the end of the last vector.
  const void *scales = nullptr, *bias = nullptr;
  // May be c itself.
  const void* addend = nullptr;
  int64_t addend_stride = 0;
  // Whether b, and what follows it, is likely to be out of cache.
  bool prefetch = false;
};

// Whether this context can multiply floats of that type.
bool has_gemm(const Context& context, DType operands);

// A thread that multiplies must be inside a `kernels::HookScope` for `hooks`.
class PanelGemm {
 public:
  explicit PanelGemm(const Context& context, const Activation& activation = {},
                     DType operands = DType::kFloat32);

  // The type that a is given in, the one that it is multiplied in, and that of c.
  DType inputs() const { return narrows() ? DType::kFloat32 : types_.operands; }
  DType operands() const { return types_.operands; }
  DType sums() const { return types_.sums; }
  Panels panels(int64_t columns) const { return {columns, kernel_.lanes, kernel_.vectors}; }
  int lanes() const { return kernel_.lanes; }
  int64_t widest_panel() const { return int64_t{kernel_.lanes} * kernel_.vectors; }
  const kernels::GemmKernel& kernel() const { return kernel_; }
  const Epilogue& epilogue() const { return epilogue_; }
  int tile_rows() const { return kernel_.rows; }
  const kernels::Hooks& hooks() const { return kernel_.hooks; }
  // At the kernel's peak.
  double cycles(double rows, double depth, int64_t columns) const;
  // How many rows of a to take at once, so that they stay in cache from one panel to the next.
  int64_t rows_per_block(int64_t row_bytes, int64_t weight_bytes) const;
  std::string explain() const;

  // To float32. The last axis of `b` is its columns, and the others together are its rows. It may
  // have any strides, and 16-bit floats.
  void pack_panel(const TensorView& b, const Panels& panels, int64_t panel, float* to) const;
  // Whether a packed panel must go through `convert_panel` before `multiply`.
  bool converts_panels() const { return types_.weights != DType::kFloat32; }
  void convert_panel(const float* packed, int64_t depth, int64_t width, void* to) const;
  // Of one column of a finished panel.
  int64_t column_bytes(int64_t depth) const {
    return checked_mul(round_up(depth, kernel_.step), size_of(types_.weights));
  }

  // Whether a must go through `narrowed`, and the room that needs. If not, that returns a itself.
  bool narrows() const { return kernel_.narrow_rows != nullptr; }
  int64_t narrowed_bytes(int64_t rows, int64_t depth) const {
    return narrows() ? checked_add(checked_mul(rows, column_bytes(depth)), kCacheLine) : 0;
  }
  kernels::GemmRows narrowed(const kernels::GemmRows& a, void* to) const;

  void multiply(const PanelProduct& product) const;
  // For a range of panels of a whole packed matrix. The b, scales and bias are those of panel 0,
  // and the c and addend those of the range's first.
  void multiply(const PanelProduct& product, const Panels& panels, Interval range) const;
  // One panel's part of such a product, whose range starts at `first`.
  PanelProduct for_panel(PanelProduct product, const Panels& panels, int64_t first,
                         int64_t panel) const;
  // Calls `visit(block, is_last)` for each block of the depth. The epilogue's `finish` must follow.
  void for_each_block(const PanelProduct& product,
                      FunctionRef<void(const kernels::GemmBlock&, bool)> visit) const;

 private:
  Context context_;
  kernels::GemmTypes types_;
  kernels::GemmKernel kernel_;
  Epilogue epilogue_;
  int64_t depth_per_block_;
};

}  // namespace swath::ops
