// The inner loops of attention: a softmax that can take its keys a block at a time, and the two
// products for a few queries, which read keys and values where they lie. Strides are in elements.
#pragma once

#include <cstdint>

#include "kernels/selection.h"
#include "swath/tensor.h"

namespace swath::kernels {

// For each row of scores, what a softmax has seen so far: the top score, and the sum of
// exp(score - top). Each array is readable and writable up to a multiple of four rows.
struct RunningSoftmax {
  float *tops, *sums;
  // Set to what earlier powers must be multiplied by, now that the top may have risen.
  float* fades;
};

// Rows are aligned, and `columns` is a whole number of vectors.
struct ScoreBlock {
  float* scores;
  int64_t rows, columns, stride;
};

// Keys or values.
struct CachedRows {
  const void* first;
  int64_t count, depth, stride;
  // As many rows again, which are fetched meanwhile, `ahead_stride` apart. They need not exist.
  uintptr_t ahead;
  int64_t ahead_stride;
};

struct AttentionKernel {
  // Turns scores into exp(score - top).
  void (*soften)(const ScoreBlock&, const RunningSoftmax&);
  // Multiplies each row of any matrix by its factor.
  void (*scale_rows)(float* matrix, int64_t rows, int64_t columns, int64_t stride,
                     const float* factors);
  // scores = scale * queries * transpose(keys). Columns past the keys are left undefined.
  void (*score)(const float* const* queries, const CachedRows& keys, float scale,
                const ScoreBlock&);
  // sums = fades * sums + scores * values. Rows of sums are padded to whole vectors.
  void (*mix)(const ScoreBlock&, const float* fades, const CachedRows& values, float* sums,
              int64_t sums_stride);
  // The last two take at most `rows` rows of scores.
  int lanes, rows;
};

struct AttentionFamily {
  static constexpr const char* kName = "attention";
  // The type of the keys and values.
  using Problem = DType;
  using Function = AttentionKernel;
};
SWATH_DECLARE_FAMILY(AttentionFamily);

}  // namespace swath::kernels
