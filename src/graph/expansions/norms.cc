// The layer norms that also add a skip connection, or look up a transformer's embeddings.
#include "graph/expansions/expansion.h"

namespace swath::graph {
namespace {

constexpr float kSmallEpsilon = 1e-12F;

// The result, the mean and the reciprocal of the deviation. The last two cost a pass of their own,
// so they are made only if `wants_statistics`.
Expansion::Values layer_norm(Expansion& e, Expansion::Values inputs, bool wants_statistics) {
  return e.add_with_outputs(wants_statistics ? 3 : 1, "LayerNormalization", std::move(inputs),
                            {{"epsilon", e.node().real("epsilon", kSmallEpsilon)}});
}

// 1 / sqrt(mean(x^2) + epsilon) in float32, over `axis` and all later axes.
std::string inverse_root_mean_square(Expansion& e, const std::string& x, int64_t axis,
                                     float epsilon) {
  const auto number = [&](int64_t value) { return e.constant(Tensor::of<int64_t>({}, {value})); };
  const std::string end = axis < 0 ? number(0) : e.add("Size", {e.add("Shape", {x})});
  const std::string axes = e.add("Range", {number(axis), end, number(1)});
  const std::string wide = e.cast(x, DType::kFloat32);
  const std::string mean = e.add("ReduceMean", {e.add("Mul", {wide, wide}), axes});
  const std::string sum = e.plus(mean, e.constant(Tensor::of<float>({}, {epsilon})));
  return e.add("Reciprocal", {e.add("Sqrt", {sum})});
}

void simplified_layer_norm(Expansion& e) {
  const int64_t axis = e.node().integer("axis", -1);
  const float epsilon = e.node().real("epsilon", 1e-5F);
  const DType stash = e.node().dtype("stash_type", DType::kFloat32);
  e.result(0, e.add("RMSNormalization", {e.input(0), e.input(1)},
                    {{"axis", axis}, {"epsilon", epsilon}}));
  if (e.node().has_output(1)) {
    e.result(1, e.cast(inverse_root_mean_square(e, e.input(0), axis, epsilon), stash));
  }
}

// The bias is added first, so that both terms can go into the epilogue of the product before.
std::string skip_sum(Expansion& e, int bias) {
  std::string sum = e.plus(e.plus(e.input(0), e.optional_input(bias)), e.input(1));
  e.result(3, sum);
  return sum;
}

void skip_layer_norm(Expansion& e) {
  const auto outputs = layer_norm(e, {skip_sum(e, 4), e.input(2), e.optional_input(3)},
                                  e.node().has_output(1) || e.node().has_output(2));
  for (int i = 0; i < std::ssize(outputs); ++i) e.result(i, outputs[i]);
}

void skip_simplified_layer_norm(Expansion& e) {
  const float epsilon = e.node().real("epsilon", kSmallEpsilon);
  const std::string sum = skip_sum(e, 3);
  e.result(0, e.add("RMSNormalization", {sum, e.input(2)}, {{"epsilon", epsilon}}));
  if (!e.node().has_output(1) && !e.node().has_output(2)) return;
  const std::string inverse = inverse_root_mean_square(e, sum, -1, epsilon);
  e.result(1, e.add("ConstantOfShape", {e.add("Shape", {inverse})}));  // no mean is taken away
  e.result(2, inverse);
}

struct EmbeddingInput {
  enum Position : uint8_t {
    kIds,
    kSegmentIds,
    kWords,
    kPositions,
    kSegments,
    kGamma,
    kBeta,
    kMask
  };
};

// `as_floats(value, i)` gives the floats for input `i`, or for rows that were gathered from it.
void embed(Expansion& e, std::string positions,
           FunctionRef<std::string(const std::string&, int)> as_floats) {
  using enum EmbeddingInput::Position;
  const auto shape_of_ids = [&](int64_t axis) {
    return e.add("Shape", {e.input(kIds)}, {{"start", axis}, {"end", axis + 1}});
  };
  const auto rows = [&](int table, const std::string& indices) {
    return as_floats(e.add("Gather", {e.input(table), indices}), table);
  };
  if (positions.empty()) {
    positions = e.add("Range", {e.integers({0}), shape_of_ids(1), e.integers({1})});
  }
  const std::string words = rows(kWords, e.input(kIds));
  std::string sum = e.plus(words, rows(kPositions, positions));
  if (e.node().has_input(kSegmentIds)) sum = e.plus(sum, rows(kSegments, e.input(kSegmentIds)));
  const std::string gamma = as_floats(e.input(kGamma), kGamma);
  e.result(0, layer_norm(e, {sum, gamma, as_floats(e.input(kBeta), kBeta)}, false)[0]);
  e.result(2, sum);

  // How many tokens of each row are not padding.
  if (e.node().has_input(kMask)) {
    const std::string one = e.constant(Tensor::of<int32_t>({}, {1}));
    const std::string kept = e.cast(e.add("Equal", {e.input(kMask), one}), DType::kInt32);
    e.result(1, e.add("ReduceSum", {kept, e.integers({1})}, {{"keepdims", int64_t{0}}}));
  } else {
    e.result(
        1, e.add("ConstantOfShape", {shape_of_ids(0)}, {{"value", Tensor::of<int32_t>({1}, {0})}}));
  }
}

void embed_layer_norm(Expansion& e) {
  constexpr int kPositionIds = 8;
  e.node().ignore("mask_index_type");  // a hint for shape inference
  embed(e, e.optional_input(kPositionIds), [](const std::string& value, int) { return value; });
}

// The tables stay in bytes, and only the rows that are looked up become floats.
void quantized_embed_layer_norm(Expansion& e) {
  constexpr int kToScale = 6, kToZeroPoint = 11;
  embed(e, "", [&](const std::string& levels, int i) {
    return e.add("DequantizeLinear", {levels, e.input(i + kToScale), e.input(i + kToZeroPoint)});
  });
}

constexpr ExpansionType kTypes[] = {
    {"SimplifiedLayerNormalization", 2, simplified_layer_norm},
    {"com.microsoft.EmbedLayerNormalization", 9, embed_layer_norm},
    {"com.microsoft.QEmbedLayerNormalization", 18, quantized_embed_layer_norm},
    {"com.microsoft.SkipLayerNormalization", 5, skip_layer_norm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 4, skip_simplified_layer_norm},
};

}  // namespace

ExpansionTable norm_expansions() { return kTypes; }

}  // namespace swath::graph
