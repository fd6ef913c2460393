// ONNX Runtime's Attention and QAttention: one product that gives the queries, keys and values side
// by side, and then its MultiHeadAttention.
#include "graph/expansions/expansion.h"

namespace swath::graph {
namespace {

void attend_to_projection(Expansion& e, const std::string& projection, const std::string& mask,
                          const std::string& past, const std::string& score_bias) {
  NodeReader& node = e.node();
  for (const char* name : {"do_rotary", "past_present_share_buffer"}) {
    require(!node.flag(name), name, " is not supported");
  }
  node.ignore("rotary_embedding_dim");
  const std::vector<int64_t> sizes = node.integers("qkv_hidden_sizes");
  require(sizes.empty() || sizes.size() == 3, "qkv_hidden_sizes has ", sizes.size(),
          " numbers; it needs three");
  const std::string lengths = sizes.empty() ? "" : e.integers({sizes[0], sizes[1], sizes[2]});
  // In this operator set, parts without lengths must be equal.
  constexpr int kEqualParts = 13;
  const auto qkv =
      e.add_with_outputs(3, "Split", {projection, lengths}, {{"axis", int64_t{2}}}, kEqualParts);
  // With a past, the present is stacked like it.
  const int count = !node.has_output(1) ? 1 : past.empty() ? 3 : 2;
  const auto outputs = e.add_with_outputs(count, "com.microsoft.MultiHeadAttention",
                                          {qkv[0], qkv[1], qkv[2], "", mask, score_bias, past},
                                          e.other_attributes(), 1);
  e.result(0, outputs[0]);
  if (count == 2) e.result(1, outputs[1]);
  if (count == 3) {
    const auto item = [&](int i) { return e.add("Unsqueeze", {outputs[i], e.integers({0})}); };
    e.result(1, e.add("Concat", {item(1), item(2)}, {{"axis", int64_t{0}}}));
  }
}

void projected_attention(Expansion& e) {
  const std::string product = e.add("MatMul", {e.input(0), e.input(1)});
  attend_to_projection(e, e.plus(product, e.optional_input(2)), e.optional_input(3),
                       e.optional_input(4), e.optional_input(5));
}

void quantized_attention(Expansion& e) {
  const std::string product = e.add("com.microsoft.MatMulIntegerToFloat",
                                    {e.input(0), e.input(1), e.input(3), e.input(4),
                                     e.optional_input(6), e.optional_input(7), e.input(2)},
                                    {}, 1);
  attend_to_projection(e, product, e.optional_input(5), e.optional_input(8), "");
}

constexpr ExpansionType kTypes[] = {
    {"com.microsoft.Attention", 7, projected_attention},
    {"com.microsoft.QAttention", 9, quantized_attention},
};

}  // namespace

ExpansionTable attention_expansions() { return kTypes; }

}  // namespace swath::graph
