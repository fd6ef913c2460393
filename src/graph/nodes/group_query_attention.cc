// ONNX Runtime's GroupQueryAttention. Each item of the batch has its own number of keys, which
// seqlens_k gives, and its fresh keys are the last of those. The past may be longer than that.
#include "graph/nodes/attention_parts.h"
#include "swath/movement.h"

namespace swath::graph {
namespace {

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(NodeReader& node)
      : spec_(read_attention_spec(node)),
        heads_(node.integer("num_heads")),
        kv_heads_(node.integer("kv_num_heads")),
        rotates_(node.flag("do_rotary")),
        interleaved_(node.flag("rotary_interleaved")),
        is_smooth_(node.integer("smooth_softmax", 0) == 1) {
    require(kv_heads_ > 0 && heads_ > 0 && heads_ % kv_heads_ == 0 && heads_ <= INT32_MAX,
            "num_heads is ", heads_, " and kv_num_heads is ", kv_heads_,
            "; the first must be a positive multiple of the second");
    spec_.options.causal = node.flag("causal", true);
    spec_.options.softcap = std::max(node.real("softcap", 0), 0.0F);
    // The window counts the query's own position.
    if (const int64_t window = node.integer("local_window_size", -1); window > 0) {
      spec_.before = window - 1;
    }
    const int64_t stage = node.integer("qk_output", 0);
    require(stage >= 0 && stage <= 2 && (stage > 0 || !node.has_output(3)), "qk_output is ", stage,
            "; it must be 1 or 2 for a node with that output, and may be 0 for one without");
    spec_.stage = stage == 2 ? ops::ScoreStage::kProbabilities : ops::ScoreStage::kScaled;
    node.choice("k_quant_type", {"NONE"});
    node.choice("v_quant_type", {"NONE"});
    require(!node.flag("sliding_window_cache"), "sliding_window_cache is not supported");
    for (int i = kCount; i < node.inputs(); ++i) {
      require(!node.has_input(i), "input ", i, " is not supported");
    }
    for (const char* name : {"kv_cache_bit_width", "qk_norm_epsilon"}) node.ignore(name);
  }

  Work operator()(Binding& binding) const {
    const auto input = [&](int i) { return binding.optional_input(i); };
    require(binding.input(kQ).rank() == 3, "the query is ", binding.info(kQ),
            "; it must have three axes");
    require(binding.has_input(kK) == binding.has_input(kV) &&
                binding.has_input(kPastKeys) == binding.has_input(kPastValues),
            "keys and values must be given together, and so must their pasts");
    const auto [q, k, v] = split_inputs(input);
    const int64_t batch = q.shape()[0], count = q.shape()[2];
    const TensorInfo fresh{q.dtype(), {batch, kv_heads_, count, q.shape()[3]}};
    require(k.info() == fresh && v.info() == fresh, "by head, the keys are ", k.info(),
            " and the values are ", v.info(), "; both must be ", fresh);
    TensorInfo present = with_past(input(kPastKeys), fresh);
    require(with_past(input(kPastValues), fresh) == present, "the two pasts differ in length");
    const int64_t total = binding.integer(kTotal);
    require(total >= count && total > 0, "total_sequence_length is ", total, ", but ", count,
            " positions are new");
    present.shape[2] = std::max(total, present.shape[2] - count);
    require(binding.info(kLastKeys).dtype == DType::kInt32 &&
                binding.info(kLastKeys).elements() == batch &&
                binding.info(kTotal).dtype == DType::kInt32,
            "seqlens_k is ", binding.info(kLastKeys), " and total_sequence_length is ",
            binding.info(kTotal), "; they must be int32, and the first needs ", batch, " elements");
    if (rotates_) check_rotary_tables(q.info(), binding.info(kCos), binding.info(kSin));
    if (rotates_ && binding.has_input(kPositions)) {
      const TensorInfo& given = binding.info(kPositions);
      require(given.dtype == DType::kInt64 && given.shape.rank() == 2 && given.shape[0] == batch &&
                  given.shape[1] >= count,
              "position_ids is ", given, "; it must be int64", Shape{batch, count});
    }
    if (binding.has_input(kSinks)) {
      require(binding.info(kSinks).shape == Shape{heads_}, "head_sink is ", binding.info(kSinks),
              "; it must be ", Shape{heads_});
    }
    TensorInfo keys = present;
    keys.shape[2] = total;
    const TensorInfo y =
        ops::check_attention(spec_, q.info(), keys, keys,
                             binding.has_input(kScoreBias) ? &binding.info(kScoreBias) : nullptr);

    binding.output(0, {y.dtype, {batch, count, heads_ * y.shape[3]}});
    binding.output(1, present);
    binding.output(2, present);
    binding.extends(1, kPastKeys);
    binding.extends(2, kPastValues);
    if (binding.has_output(3)) binding.output(3, {y.dtype, {batch, heads_, count, total}});
    return Closure{.run = [self = *this](const Operands& io) { self.run(io); },
                   .kernel = ops::explain_attention(binding.context(), spec_, count),
                   .flops = ops::attention_flops(y.shape, keys.shape)};
  }

 private:
  enum Input : uint8_t {
    kQ,
    kK,
    kV,
    kPastKeys,
    kPastValues,
    kLastKeys,
    kTotal,
    kCos,
    kSin,
    kPositions,
    kScoreBias,
    kSinks,
    kCount
  };

  // Each by head. Without keys, the query holds all three side by side.
  std::array<TensorView, 3> split_inputs(FunctionRef<std::optional<TensorView>(int)> input) const {
    if (input(kK)) {
      return {by_head(*input(kQ), heads_), by_head(*input(kK), kv_heads_),
              by_head(*input(kV), kv_heads_)};
    }
    const TensorView all = by_head(*input(kQ), heads_ + 2 * kv_heads_);
    return {sliced(all, 1, 0, heads_), sliced(all, 1, heads_, kv_heads_),
            sliced(all, 1, heads_ + kv_heads_, kv_heads_)};
  }

  // How many keys each item has, and where its fresh ones go.
  struct Lengths {
    int64_t start(int64_t item) const { return is_prompt ? 0 : keys[item] - fresh; }

    const int64_t* keys;
    int64_t fresh, past, total;
    // A first prompt may be padded on the right, and ignores the past.
    bool is_prompt;
  };

  static void check_lengths(const Operands& io, const Lengths& lengths, int64_t batch) {
    const auto [keys, fresh, past, total, is_prompt] = lengths;
    // A session's cache holds no padding at its end that could be written over.
    const bool is_in_place =
        past > 0 && io.has_output(1) && io.input(kPastKeys).data() == io.output(1).data();
    require(!is_in_place || total <= past || total == past + fresh, "total_sequence_length is ",
            total, ", but ", fresh, " positions follow ", past);
    for (int64_t item = 0; item < batch; ++item) {
      require(keys[item] >= 0 && keys[item] <= total && lengths.start(item) >= 0 &&
                  lengths.start(item) <= past,
              "seqlens_k gives ", keys[item], " keys of at most ", total, ", but ", fresh,
              " positions follow ", past);
    }
  }

  // Gives the whole cache. What no item has reached is zeros.
  static MutableView append(const Operands& io, int past, int output, const TensorView& fresh,
                            const Lengths& lengths, std::optional<ops::ScratchTensor>& scratch) {
    TensorInfo info = fresh.info();
    info.shape[2] = std::max(lengths.total, lengths.past);
    const MutableView& all = io.has_output(output) ? io.output(output) : scratch.emplace(info);
    const bool is_in_place = lengths.past > 0 && io.input(past).data() == all.data();
    for (int64_t item = 0; item < info.shape[0]; ++item) {
      const auto rows = [&](const auto& cache, int64_t begin, int64_t end) {
        return sliced(selected(cache, 0, item), 1, begin, end - begin);
      };
      const int64_t start = lengths.start(item), end = start + lengths.fresh;
      if (start > 0 && !is_in_place) {
        ops::copy(io.context(), rows(io.input(past), 0, start), rows(all, 0, start));
      }
      ops::copy(io.context(), selected(fresh, 0, item), rows(all, start, end));
      const int64_t unused = is_in_place ? std::max(end, lengths.past) : end;
      if (unused < info.shape[2]) Fill(io.context(), 0).run(rows(all, unused, info.shape[2]));
    }
    return all;
  }

  void run(const Operands& io) const {
    const Context& context = io.context();
    std::array<TensorView, 3> parts = split_inputs([&](int i) { return io.optional_input(i); });
    const int64_t batch = parts[0].shape()[0], count = parts[0].shape()[2];
    const ops::DenseInput last_keys(context, io.input(kLastKeys));
    const Scratch counts(batch * int64_t{sizeof(int64_t)});
    for (int64_t item = 0; item < batch; ++item) {
      counts.data<int64_t>()[item] = int64_t{last_keys.view().data<int32_t>()[item]} + 1;
    }
    const int64_t total = *io.input(kTotal).data<int32_t>();
    const Lengths lengths{counts.data<int64_t>(), count,
                          io.has_input(kPastKeys) ? io.input(kPastKeys).shape()[2] : 0, total,
                          total == count};
    check_lengths(io, lengths, batch);

    const auto position = [&](int64_t item, int64_t i) {
      if (!io.has_input(kPositions)) return lengths.start(item) + i;
      const TensorView& given = io.input(kPositions);
      return given.data<int64_t>()[item * given.strides()[0] + i * given.strides()[1]];
    };
    std::optional<ops::ScratchTensor> rotated[2];
    for (int i = 0; rotates_ && i < 2; ++i) {
      rotate_by_table(context, parts[i], io.input(kCos), io.input(kSin), position, interleaved_,
                      rotated[i].emplace(parts[i].info()));
      parts[i] = *rotated[i];
    }
    std::optional<ops::ScratchTensor> unnamed_keys, unnamed_values;
    const MutableView keys = append(io, kPastKeys, 1, parts[1], lengths, unnamed_keys);
    const MutableView values = append(io, kPastValues, 2, parts[2], lengths, unnamed_values);

    ops::AttentionOperands operands{.q = parts[0],
                                    .k = sliced(keys, 2, 0, total),
                                    .v = sliced(values, 2, 0, total),
                                    .mask = io.optional_input(kScoreBias),
                                    .y = by_head(io.output(), heads_),
                                    .key_counts = lengths.keys,
                                    .scores = io.optional_output(3),
                                    .queries_come_first = lengths.is_prompt};
    static constexpr float kZero = 0;
    std::optional<ops::DenseInput> sinks;
    if (is_smooth_ || io.has_input(kSinks)) {
      const TensorView given =
          io.optional_input(kSinks).value_or(TensorView(&kZero, {heads_}, {0}));
      operands.sinks = sinks.emplace(context, given, DType::kFloat32).view().data<float>();
    }
    ops::attend(context, spec_, operands);
  }

  ops::AttentionSpec spec_;
  int64_t heads_, kv_heads_;
  bool rotates_, interleaved_, is_smooth_;
};

Binder group_query_attention(NodeReader& node) { return GroupQueryAttention(node); }

constexpr NodeType kTypes[] = {{"com.microsoft.GroupQueryAttention", 1, 17, group_query_attention}};

}  // namespace

NodeTable group_query_attention_nodes() { return kTypes; }

}  // namespace swath::graph
