// What the two ways of computing attention share: where each head's rows are, and which keys each
// query sees.
#pragma once

#include "base/arithmetic.h"
#include "ops/gemm/attention.h"
#include "ops/gemm/epilogue.h"
#include "ops/gemm/matmul.h"

namespace swath::ops {

inline constexpr float kHiddenScore = -Epilogue::kInfinity;

inline int64_t rows_of(const Shape& shape) { return shape[shape.rank() - 2]; }

// One query of one head.
struct Query {
  const float* q;
  // Null, or what to add to the score of each key.
  const float* mask;
  float* y;
  // The other keys have no weight.
  Interval visible;
};

// The queries and results are rows of float32. So is the mask, which has a column for each key.
class AttentionHeads {
 public:
  AttentionHeads(const Context& context, const AttentionSpec& spec, const AttentionOperands& io);

  // Describes queries `range` of a head.
  void list_queries(int64_t head, Interval range, Query* list) const;
  // A softmax before its first key.
  float first_top(int64_t head) const {
    return io.sinks != nullptr ? io.sinks[head % batch.back()] : kHiddenScore;
  }
  float first_sum() const { return io.sinks != nullptr ? 1 : 0; }
  // What makes a softmax's powers add up to one.
  float normalizer(float sum) const { return sum == 0 && spec.zero_masked_rows ? 0 : 1 / sum; }

  const Context& context;
  const AttentionSpec& spec;
  const AttentionOperands& io;
  const Shape batch;
  const int64_t queries, keys, depth, value_depth;
  // Each `group` heads in a row share their keys and values. There are `groups` such sets.
  const int64_t group, groups;
  const float scale;
  Epilogue cap;

 private:
  Interval in_window(int64_t head, int64_t query) const;

  // For each row of the mask, its first key that is not hidden, and the one after its last.
  std::optional<ScratchTensor> unmasked_;
};

// The keys that any of the queries sees.
Interval seen_by_any(std::span<const Query> queries);

// Hides all but the `visible` keys in a row of scores, whose columns are the keys `held`.
void hide_outside(Interval visible, Interval held, float* scores);

// Packs each group's keys and values for the matrix kernel, which multiplies in `operands`.
void attend_packed(const AttentionHeads& heads, DType operands);

// For a few queries. Keys and values are both float32 or both float16, with adjacent elements.
void attend_directly(const AttentionHeads& heads);

}  // namespace swath::ops
