// Looks at each block of a product's left operand, and passes over its zeros where that is faster.
// The bits are the dense product's either way, so the choice may differ from block to block.
#pragma once

#include <optional>

#include "kernels/gemm/sparse.h"
#include "ops/gemm/gemm.h"

namespace swath::ops {

class SparseGemm {
 public:
  // Nothing, if zeros could never pay in a product with runs of this depth. The weights must be
  // finite, since zero times infinity is not zero.
  static std::optional<SparseGemm> of(const Context& context, const PanelGemm& dense,
                                      const Panels& panels, int64_t depth);

  int64_t scratch_bytes(int64_t rows, int64_t taps, int64_t depth) const;
  // As `PanelGemm::multiply`.
  void multiply(const PanelProduct& product, Interval range, std::byte* scratch) const;

 private:
  static constexpr int kMostPanels = 4;

  SparseGemm(const Context& context, const PanelGemm& dense, const Panels& panels);

  int64_t groups(int64_t rows) const { return ceil_div(rows, kernel_.rows); }
  int64_t sum_bytes(int64_t rows) const;
  int64_t mask_count(const kernels::GemmRows& a) const;
  // Writes the masks for each block of depth, and returns the share of their bits that are set.
  double find(const PanelProduct& product, uint64_t* masks) const;
  void multiply_panels(const PanelProduct& product, int count, const uint64_t* masks,
                       float* sums) const;

  PanelGemm dense_;
  Panels panels_;
  kernels::SparseKernel kernel_;
  // Only panels of the kernel's full width are multiplied sparsely. Those come first.
  int64_t width_, full_panels_ = 0;
  // The steps of depth that one mask covers.
  int piece_;
  // For each number of panels at once: the share of steps below which they beat the dense kernel.
  std::array<double, kMostPanels + 1> break_even_{};
};

}  // namespace swath::ops
