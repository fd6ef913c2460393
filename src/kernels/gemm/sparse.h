// Float32 products that pass over the zeros of their left operand, of which a ReLU leaves half or
// more. They read the panels of gemm.h, and with finite weights they give that kernel's bits.
#pragma once

#include "base/function_ref.h"
#include "kernels/gemm/gemm.h"

namespace swath::kernels {

// Each run of a row is cut into pieces, whose weights fit the first cache. A group of rows has one
// mask for each piece, with a bit for each step at which one of the rows is not zero.
inline constexpr int kLongestPiece = 64;

// A block for several panels of the widest kind, side by side.
struct SparseBlock {
  // For the first panel. The depth is a whole number of vectors.
  GemmBlock first;
  int panels;
  // Between their weights.
  int64_t panel_stride;
  int piece;
  // As `find` wrote them.
  const uint64_t* masks;
  // Room for the sums of all the groups of rows.
  float* sums;
  // The first panel's weights for the next call, to prefetch.
  const float* next;
  // Adding a zero turns a sum of -0 into 0. Rows with such a sum are left to this.
  FunctionRef<void(int64_t first_row, int64_t rows)> multiply_densely;
};

struct SparseKernel {
  // Writes the masks, by tap, piece and group of rows. Returns how many bits are set.
  int64_t (*find)(const GemmRows&, int piece, uint64_t* masks);
  void (*multiply)(const SparseBlock&);
  // In a group, and the most in a block.
  int rows, panels;
};

struct SparseGemmFamily {
  static constexpr const char* kName = "sparse_gemm";
  struct Problem {};
  using Function = SparseKernel;
};
SWATH_DECLARE_FAMILY(SparseGemmFamily);

}  // namespace swath::kernels
