// Attention, with the options that ONNX's operator has and the public one leaves out.
#pragma once

#include "swath/matmul.h"

namespace swath::ops {

enum class ScoreStage : uint8_t { kScaled, kCapped, kMasked, kProbabilities };

struct AttentionSpec {
  AttentionOptions options;
  // How many keys before and after its own position a query sees. -1 is all.
  int64_t before = -1, after = -1;
  // The position of the first query among the keys.
  int64_t first_position = 0;
  // A mask that is shorter than the keys hides the rest, where it would otherwise broadcast.
  bool pads_mask = false;
  // Otherwise a query that sees no key gives NaN, as a plain softmax does.
  bool zero_masked_rows = true;
  ScoreStage stage = ScoreStage::kScaled;
  // Both products may round their operands to bfloat16. See `has_gemm`.
  bool may_narrow = false;
};

struct AttentionOperands {
  TensorView q, k, v;
  std::optional<TensorView> mask;
  MutableView y;
  // For each item of the first axis, how many keys count. The queries are then the last of those.
  const int64_t* key_counts = nullptr;
  // Receives all the scores as they are at the spec's stage.
  std::optional<MutableView> scores;
  // With `key_counts`: the queries are the first of the keys instead, as in a padded prompt.
  bool queries_come_first = false;
  // For each head, the score of one more key, whose value is zero.
  const float* sinks = nullptr;
};

TensorInfo check_attention(const AttentionSpec& spec, const TensorInfo& q, const TensorInfo& k,
                           const TensorInfo& v, const TensorInfo* mask);

// For profiles: the matrix kernel for this many queries, and the arithmetic for the shapes of the
// result and of the keys.
std::string explain_attention(const Context& context, const AttentionSpec& spec, int64_t queries);
double attention_flops(const Shape& y, const Shape& k);

void attend(const Context& context, const AttentionSpec& spec, const AttentionOperands& operands);

}  // namespace swath::ops
