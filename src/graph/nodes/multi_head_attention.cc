// ONNX Runtime's MultiHeadAttention. Its Attention and QAttention are expanded into this too.
#include "graph/nodes/attention_parts.h"
#include "swath/elementwise.h"

namespace swath::graph {
namespace {

class MultiHeadAttention {
 public:
  explicit MultiHeadAttention(NodeReader& node)
      : spec_(read_attention_spec(node)),
        heads_(node.integer("num_heads")),
        masked_score_(node.real("mask_filter_value", -10000)) {
    require(heads_ > 0, "num_heads is ", heads_, "; it must be positive");
    require(!node.has_input(kPastLength) && !node.has_input(kCacheIndirection),
            "a past that shares its buffer with the present is not supported");
    spec_.options.causal = node.flag("unidirectional");
    spec_.stage = ops::ScoreStage::kMasked;
  }

  Work operator()(Binding& binding) const {
    const auto input = [&](int i) { return binding.optional_input(i); };
    binding.input(kQ);
    const auto [q, k, v] = split_inputs(input);
    const auto [past_keys, past_values, is_stacked] = split_past(input);
    const TensorInfo keys = with_past(past_keys, k.info());
    const TensorInfo values = with_past(past_values, v.info());
    const std::optional<TensorView> bias = input(kScoreBias);
    const TensorInfo y =
        ops::check_attention(spec_, q.info(), keys, values, bias ? &bias->info() : nullptr);
    require(keys.shape[0] == q.shape()[0] && values.shape[0] == q.shape()[0] &&
                keys.shape[1] == heads_ && values.shape[1] == heads_ && y.shape[1] == heads_,
            "q, k and v are ", q.shape(), ", ", keys.shape, " and ", values.shape,
            " by head; they need one batch, and ", heads_, " heads");
    const Shape scores{y.shape[0], heads_, y.shape[2], keys.shape[2]};
    if (binding.has_input(kBias)) {
      const TensorInfo wanted{y.dtype, {heads_ * (2 * q.shape()[3] + v.shape()[3])}};
      require(binding.info(kBias) == wanted, "the bias is ", binding.info(kBias), "; it must be ",
              wanted);
    }
    if (binding.has_input(kPadding)) {
      check_padding(binding.info(kPadding), scores);
      binding.require_within_limit({DType::kFloat32, mask_shape(*input(kPadding), bias, scores)});
    }

    binding.output(0, {y.dtype, {y.shape[0], y.shape[2], heads_ * y.shape[3]}});
    if (is_stacked) {
      require(keys == values, "one past cannot hold keys of ", keys, " and values of ", values);
      binding.output(1, {keys.dtype, with_axis(keys.shape, 0, 2)});
    } else {
      binding.output(1, keys);
      binding.output(2, values);
      binding.extends(2, kPastValues);
    }
    binding.extends(1, kPastKeys);
    if (binding.has_output(3)) binding.output(3, {y.dtype, scores});
    return Closure{.run = [self = *this](const Operands& io) { self.run(io); },
                   .kernel = ops::explain_attention(binding.context(), spec_, y.shape[2]),
                   .flops = ops::attention_flops(y.shape, keys.shape)};
  }

  static constexpr int kInputs = 10;

 private:
  enum Input : uint8_t {
    kQ,
    kK,
    kV,
    kBias,
    kPadding,
    kScoreBias,
    kPastKeys,
    kPastValues,
    kPastLength,
    kCacheIndirection
  };
  using InputAt = FunctionRef<std::optional<TensorView>(int)>;

  // Each by head. Several may be packed as [batch, positions, heads, 2 or 3, depth].
  std::array<TensorView, 3> split_inputs(InputAt input) const {
    const auto packed = [&](int i, int64_t count, int64_t which) {
      const TensorView all = *input(i);
      require(all.rank() == 5 && all.shape()[3] == count, "input ", i, " is ", all.info(),
              "; without the next it must be [batch, positions, heads, ", count, ", depth]");
      return transposed(selected(all, 3, which), {0, 2, 1, 3});
    };
    if (!input(kK)) return {packed(kQ, 3, 0), packed(kQ, 3, 1), packed(kQ, 3, 2)};
    const TensorView q = by_head(*input(kQ), heads_);
    if (!input(kV)) return {q, packed(kK, 2, 0), packed(kK, 2, 1)};
    return {q, by_head(*input(kK), heads_), by_head(*input(kV), heads_)};
  }

  struct Past {
    std::optional<TensorView> keys, values;
    // As in Attention: both are in one tensor, and so is the present.
    bool is_stacked;
  };

  static Past split_past(InputAt input) {
    const std::optional<TensorView> first = input(kPastKeys);
    if (!first || input(kPastValues)) return {first, input(kPastValues), false};
    require(first->rank() == 5 && first->shape()[0] == 2, "the past is ", first->info(),
            "; it must be [2, batch, heads, positions, depth], or else come in two inputs");
    return {selected(*first, 0, 0), selected(*first, 0, 1), true};
  }

  // A list has the ends of the keys that count, and if it is twice the batch their starts too.
  // Anything else is zero where a key does not count.
  static void check_padding(const TensorInfo& padding, const Shape& scores) {
    const int64_t batch = scores[0];
    const Shape allowed[] = {{batch},        {2 * batch},        {3 * batch + 2},
                             {1, scores[3]}, {batch, scores[3]}, {batch, scores[2], scores[3]}};
    require(padding.dtype == DType::kInt32 && std::ranges::count(allowed, padding.shape) > 0,
            "the mask is ", padding, "; it must be int32 and ", allowed[0], ", ", allowed[1], ", ",
            allowed[4], " or ", allowed[5]);
  }

  static Shape mask_shape(const TensorView& padding, const std::optional<TensorView>& bias,
                          const Shape& scores) {
    const Shape own{scores[0], 1, padding.rank() == 3 ? scores[2] : 1, scores[3]};
    return bias ? broadcast_shapes("attention", own, bias->shape()) : own;
  }

  void fill_mask(const Context& context, const TensorView& padding, const MutableView& mask) const {
    const ops::DenseInput dense(context, padding);
    const int32_t* given = dense.view().data<int32_t>();
    const Shape& shape = mask.shape();
    const int64_t keys = shape[3];
    float* row = mask.data<float>();
    for (int64_t i = 0; i < product(shape, 0, 3); ++i, row += keys) {
      const int64_t item = i / (shape[1] * shape[2]);
      if (padding.rank() == 1) {
        const int64_t start = padding.elements() == 2 * shape[0] ? given[shape[0] + item] : 0;
        for (int64_t key = 0; key < keys; ++key) {
          row[key] = key >= start && key < given[item] ? 0 : masked_score_;
        }
        continue;
      }
      const int64_t line =
          padding.rank() == 2 ? item % padding.shape()[0] : item * shape[2] + i % shape[2];
      for (int64_t key = 0; key < keys; ++key) {
        row[key] = given[line * keys + key] > 0 ? 0 : masked_score_;
      }
    }
  }

  void run(const Operands& io) const {
    const Context& context = io.context();
    const auto input = [&](int i) { return io.optional_input(i); };
    std::array<TensorView, 3> parts = split_inputs(input);
    std::optional<ops::ScratchTensor> biased[3];
    // Keys and values that come by head are cached ones, which have their bias.
    const int projected = !io.has_input(kBias) ? 0 : input(kK) && input(kK)->rank() == 4 ? 1 : 3;
    for (int64_t i = 0, start = 0; i < projected; start += heads_ * parts[i++].shape()[3]) {
      const int64_t depth = parts[i].shape()[3], step = io.input(kBias).strides()[0];
      const TensorView bias =
          reframed(io.input(kBias), {heads_, 1, depth}, {depth * step, 0, step}, start * step);
      Binary(context, BinaryKind::kAdd)
          .run(parts[i], bias, biased[i].emplace(parts[i].info(), Dims{0, 2, 1, 3}));
      parts[i] = *biased[i];
    }

    const auto [past_keys, past_values, is_stacked] = split_past(input);
    std::optional<MutableView> all_keys = io.optional_output(1), all_values = io.optional_output(2);
    if (is_stacked && all_keys) {
      all_values = selected(*all_keys, 0, 1);
      all_keys = selected(*all_keys, 0, 0);
    }
    const Present keys(context, past_keys, parts[1], all_keys);
    const Present values(context, past_values, parts[2], all_values);
    ops::AttentionOperands operands{.q = parts[0],
                                    .k = keys.view(),
                                    .v = values.view(),
                                    .mask = input(kScoreBias),
                                    .y = by_head(io.output(), heads_),
                                    .scores = io.optional_output(3)};
    const Shape& queries = parts[0].shape();
    std::optional<ops::ScratchTensor> mask;
    if (io.has_input(kPadding)) {
      const Shape scores{queries[0], heads_, queries[2], keys.view().shape()[2]};
      mask.emplace(
          TensorInfo{DType::kFloat32, mask_shape(io.input(kPadding), operands.mask, scores)});
      fill_mask(context, io.input(kPadding), *mask);
      if (operands.mask) {
        const ops::DenseInput bias(context, *operands.mask, DType::kFloat32);
        Binary(context, BinaryKind::kAdd).run(*mask, bias.view(), *mask);
      }
      operands.mask = *mask;
    }
    ops::AttentionSpec spec = spec_;
    spec.options.causal &= queries[2] > 1;
    spec.first_position = past_keys ? past_keys->shape()[2] : 0;
    ops::attend(context, spec, operands);
  }

  ops::AttentionSpec spec_;
  int64_t heads_;
  float masked_score_;
};

Binder multi_head_attention(NodeReader& node) { return MultiHeadAttention(node); }

constexpr NodeType kTypes[] = {
    {"com.microsoft.MultiHeadAttention", 1, MultiHeadAttention::kInputs, multi_head_attention}};

}  // namespace

NodeTable multi_head_attention_nodes() { return kTypes; }

}  // namespace swath::graph
