// The nodes that read coded weights. The pass `keep_weights_small` asks them how those are coded.
#pragma once

#include "graph/nodes/node.h"
#include "ops/small_weights/small_matrix.h"

namespace swath::graph {

// The loader sets this attribute on a GatherBlockQuantized whose table only passes for bytes.
inline constexpr char kTableHasNibbles[] = "__has_nibbles";

// The float tensor that a node's inputs stand for.
struct CodedWeights {
  ops::MatrixCoding coding;
  TensorInfo info;
  // As for an `ops::SmallMatrix`.
  int columns_axis;
  // Which input each part of the coding is.
  std::array<int, ops::MatrixCoding::kParts> inputs;
};

// An input's type and shape, or nothing if it is absent.
using InputInfo = FunctionRef<std::optional<TensorInfo>(int)>;
// Refuses inputs that do not suit the node.
using WeightsReader = std::function<CodedWeights(InputInfo)>;

// For MatMulNBits, MatMulBnb4 or GatherBlockQuantized.
WeightsReader read_coded_weights(NodeReader& node);

inline constexpr int kNBitsBias = 5;

// Whether a Gather along `axis` can take its slices from `table` without expanding it.
bool is_small_table(const Constant* table, int64_t axis);
Binder gather_from_small_table(NodeReader& node, int64_t axis);

}  // namespace swath::graph
