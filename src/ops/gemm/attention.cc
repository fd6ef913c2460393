#include "ops/gemm/attention.h"

#include <cmath>

#include "cpu/parallel.h"
#include "kernels/softmax/softmax.h"
#include "ops/gemm/gemm.h"
#include "ops/gemm/matmul.h"
#include "ops/gemm/split.h"
#include "swath/elementwise.h"

namespace swath {
namespace ops {
namespace {

// What the products multiply in.
DType attention_operands(const AttentionSpec& spec, int64_t queries) {
  // With fewer, narrowing the keys and values costs more than it saves.
  constexpr int64_t kLeastQueries = 8;
  return spec.may_narrow && queries >= kLeastQueries ? DType::kBFloat16 : DType::kFloat32;
}

constexpr std::string_view kOp = "attention";
constexpr float kHidden = -Epilogue::kInfinity;

int64_t rows_of(const Shape& shape) { return shape[shape.rank() - 2]; }

// With as many heads as the queries, if each of its own serves a group of those.
Shape batch_for_queries(const Shape& shape, const Shape& queries) {
  Shape batch = batch_shape(shape);
  if (batch.rank() > 0 && queries.rank() > 0 && batch.back() > 0 && queries.back() > 0 &&
      queries.back() % batch.back() == 0) {
    batch[batch.rank() - 1] = queries.back();
  }
  return batch;
}

// The mask as float32 to add, with a column for each key.
class AdditiveMask {
 public:
  AdditiveMask(const Context& context, const AttentionSpec& spec, TensorView mask, int64_t keys) {
    while (mask.rank() < 2) mask = unsqueezed(mask, 0);
    view_ = mask;
    if (has_float_rows(mask) && mask.shape().back() == keys) return;
    static constexpr float kValues[] = {0, kHidden};
    const TensorView hidden(&kValues[1], Shape{});
    const int last = mask.rank() - 1;
    Shape shape = mask.shape();
    shape[last] = keys;
    const MutableView& floats = copy_.emplace(TensorInfo{DType::kFloat32, shape});
    const MutableView given = spec.pads_mask ? sliced(floats, last, 0, mask.shape()[last]) : floats;
    if (given.shape()[last] < keys) copy(context, hidden, floats);
    if (mask.dtype() == DType::kBool) {
      Where(context).run(broadcast_to(mask, given.shape()), TensorView(&kValues[0], Shape{}),
                         hidden, given);
    } else {
      copy(context, mask, given);
    }
    view_ = floats;
  }

  const TensorView& view() const { return view_; }

 private:
  std::optional<ScratchTensor> copy_;
  TensorView view_;
};

// For each head, packs its keys and values, and then takes a few queries at a time from scores to
// results, so that the scores never leave the cache.
class AttentionJob {
 public:
  AttentionJob(const Context& context, const AttentionSpec& spec, const AttentionOperands& ready)
      : context_(context),
        spec_(spec),
        io_(ready),
        batch_(batch_shape(ready.y.shape())),
        keys_(rows_of(ready.k.shape())),
        depth_(ready.k.shape().back()),
        gemm_(context, {}, attention_operands(spec, rows_of(ready.y.shape()))),
        key_panels_(gemm_.panels(keys_)),
        value_panels_(gemm_.panels(ready.y.shape().back())),
        scale_(context, {ActivationKind::kAffine,
                         spec.options.scale.value_or(1 / std::sqrt(static_cast<float>(depth_)))}),
        softmax_(kernels::select<kernels::SoftmaxFamily>(context, {}).function()),
        block_rows_(gemm_.tile_rows() * int64_t{4}) {
    if (const float cap = spec.options.softcap; cap != 0) {
      cap_ = Epilogue(context, {ActivationKind::kScaledTanh, cap, 1 / cap});
    }
    packed_keys_ = layout_.add<std::byte>(
        checked_mul(gemm_.column_bytes(depth_), key_panels_.padded_columns()));
    packed_values_ = layout_.add<std::byte>(
        checked_mul(gemm_.column_bytes(keys_), value_panels_.padded_columns()));
    if (gemm_.converts_panels()) {
      wide_panel_ = layout_.add<float>(std::max(checked_mul(depth_, key_panels_.width(0)),
                                                checked_mul(keys_, value_panels_.width(0))));
    }
    narrowed_ = layout_.add<std::byte>(gemm_.narrowed_bytes(block_rows_, std::max(depth_, keys_)));
    scores_ = layout_.add<float>(block_rows_ * key_panels_.padded_columns());
  }

  void run() const {
    const int64_t queries = rows_of(io_.y.shape());
    const int64_t heads = product(batch_), width = depth_ + value_panels_.padded_columns();
    const auto make_plan = [&] {
      const CoreCosts costs = costs_of(context_);
      const auto steps = static_cast<double>(width);
      const double cycles =
          gemm_.cycles(static_cast<double>(queries), steps + costs.steps_of_a_softmax, keys_);
      const Split split = choose_split(
          context_, {.count = heads,
                     .row_steps = ceil_div(queries, block_rows_),
                     .cycles = cycles,
                     .cycles_per_row_part = gemm_.cycles(costs.rows_to_pack_a_head, steps, keys_)});
      return TaskPlan{split, costs.start_a_head + cycles / static_cast<double>(split.row_parts)};
    };
    const TaskPlan plan =
        recent_plan(context_, {heads, queries, width, keys_, size_of(gemm_.operands())}, make_plan);
    const int64_t parts = plan.split.row_parts;
    parallel_ranges(context_, heads * parts, plan.cycles_per_task,
                    {layout_.bytes(), Denormals::kFlush}, [&](Interval range, std::byte* scratch) {
                      const kernels::HookScope hooks(gemm_.hooks());
                      for (int64_t i = range.begin; i < range.end; ++i) {
                        if (i == range.begin || i % parts == 0) pack(i / parts, scratch);
                        run_queries(i / parts, spread_part(queries, parts, i % parts), scratch);
                      }
                    });
  }

 private:
  void pack(int64_t head, std::byte* scratch) const {
    const auto pack_all = [&](const TensorView& matrix, const Panels& panels, const Epilogue& scale,
                              std::byte* packed) {
      const int64_t depth = matrix.shape()[0];
      for (int64_t panel = 0; panel < panels.count(); ++panel) {
        std::byte* to = packed + panels.first_column(panel) * gemm_.column_bytes(depth);
        float* floats =
            gemm_.converts_panels() ? wide_panel_.in(scratch) : reinterpret_cast<float*>(to);
        gemm_.pack_panel(matrix, panels, panel, floats);
        scale.finish(floats, 1, depth * panels.width(panel), 0);
        if (gemm_.converts_panels()) gemm_.convert_panel(floats, depth, panels.width(panel), to);
      }
    };
    pack_all(transposed(matrix_at(io_.k, batch_, head), {1, 0}), key_panels_, scale_,
             packed_keys_.in(scratch));
    pack_all(matrix_at(io_.v, batch_, head), value_panels_, {}, packed_values_.in(scratch));
  }

  Interval visible_keys(int64_t head, int64_t query) const {
    int64_t count = keys_;
    int64_t position = spec_.first_position + query;
    if (io_.key_counts != nullptr) {
      count = std::clamp<int64_t>(io_.key_counts[head / product(batch_, 1)], 0, keys_);
      position = count - rows_of(io_.y.shape()) + query;
    }
    const int64_t after = spec_.options.causal ? 0 : std::min(spec_.after, keys_ - position);
    const int64_t end = spec_.options.causal || spec_.after >= 0
                            ? std::clamp<int64_t>(position + after + 1, 0, count)
                            : count;
    const int64_t begin =
        spec_.before >= 0 && spec_.before < position ? position - spec_.before : 0;
    return {std::min(begin, end), end};
  }

  void run_queries(int64_t head, Interval queries, std::byte* scratch) const {
    const TensorView q = matrix_at(io_.q, batch_, head);
    const MutableView y = matrix_at(io_.y, batch_, head);
    const float* mask = nullptr;
    int64_t mask_stride = 0;
    if (io_.mask) {
      const TensorView matrix = matrix_at(*io_.mask, batch_, head);
      mask = matrix.data<float>();
      mask_stride = matrix.shape()[0] > 1 ? matrix.strides()[0] : 0;
    }
    const bool kernel_adds_mask = mask != nullptr && spec_.options.softcap == 0 && !io_.scores;
    float* scores = scores_.in(scratch);
    const int64_t stride = key_panels_.padded_columns();
    const int64_t blocks = ceil_div(queries.size(), block_rows_);
    for (int64_t block = 0; block < blocks; ++block) {
      const Interval part = spread_part(queries.size(), blocks, block);
      const int64_t first = queries.begin + part.begin;
      const int64_t rows = part.size();
      const auto reach = [&](ScoreStage stage) {
        if (!io_.scores || stage != spec_.stage) return;
        copy_here(context_, TensorView(scores, {DType::kFloat32, {rows, keys_}}, {stride, 1}),
                  sliced(matrix_at(*io_.scores, batch_, head), 0, first, rows));
      };
      const auto left = [&](const float* matrix, int64_t row_stride, int64_t depth) {
        return gemm_.narrowed(
            {.matrix = matrix, .stride = row_stride, .count = rows, .depth = depth},
            narrowed_.in(scratch));
      };
      gemm_.multiply({.a = left(q.data<float>() + first * q.strides()[0], q.strides()[0], depth_),
                      .b = packed_keys_.in(scratch),
                      .c = scores,
                      .c_stride = stride,
                      .addend = kernel_adds_mask ? mask + first * mask_stride : nullptr,
                      .addend_stride = mask_stride},
                     key_panels_, {0, key_panels_.count()});
      reach(ScoreStage::kScaled);
      cap_.finish(scores, rows, keys_, stride);
      reach(ScoreStage::kCapped);
      for (int64_t row = 0; row < rows; ++row) {
        float* line = scores + row * stride;
        if (mask != nullptr && !kernel_adds_mask) {
          std::transform(line, line + keys_, mask + (first + row) * mask_stride, line, std::plus());
        }
        const Interval visible = visible_keys(head, first + row);
        std::fill(line, line + visible.begin, kHidden);
        std::fill(line + visible.end, line + keys_, kHidden);
      }
      reach(ScoreStage::kMasked);
      softmax_({scores, scores, rows, keys_, stride, stride, 1, spec_.zero_masked_rows});
      reach(ScoreStage::kProbabilities);
      gemm_.multiply({.a = left(scores, stride, keys_),
                      .b = packed_values_.in(scratch),
                      .c = y.data<float>() + first * y.strides()[0],
                      .c_stride = y.strides()[0]},
                     value_panels_, {0, value_panels_.count()});
    }
  }

  const Context& context_;
  const AttentionSpec& spec_;
  const AttentionOperands& io_;
  Shape batch_;
  int64_t keys_, depth_;
  PanelGemm gemm_;
  Panels key_panels_, value_panels_;
  Epilogue scale_, cap_;
  kernels::SoftmaxFamily::Function softmax_;
  int64_t block_rows_;
  ScratchLayout layout_;
  ScratchLayout::Slot<std::byte> packed_keys_, packed_values_, narrowed_;
  ScratchLayout::Slot<float> scores_, wide_panel_;
};

}  // namespace

TensorInfo check_attention(const AttentionSpec& spec, const TensorInfo& q, const TensorInfo& k,
                           const TensorInfo& v, const TensorInfo* mask) {
  for (const auto& [name, info] : {std::pair{"q", &q}, std::pair{"k", &k}, std::pair{"v", &v}}) {
    require_dtype(kOp, name, info->dtype, {DType::kFloat32, DType::kFloat16, DType::kBFloat16});
    require(info->shape.rank() >= 2, kOp, ": ", name, " is ", *info, "; it needs two axes or more");
    require_addressable(info->shape);
  }
  require(q.shape.back() == k.shape.back() && q.shape.back() > 0, kOp, ": q is ", q, " and k is ",
          k, "; their last axes must be equal, and not empty");
  const int64_t keys = rows_of(k.shape);
  require(rows_of(v.shape) == keys, kOp, ": k is ", k, " and v is ", v,
          "; they need the same number of keys");
  const Shape queries = batch_shape(q.shape);
  Shape shape = broadcast_shapes(kOp, queries, batch_for_queries(k.shape, queries));
  shape = broadcast_shapes(kOp, shape, batch_for_queries(v.shape, queries));
  shape.push_back(rows_of(q.shape));
  if (mask != nullptr) {
    Shape scores = shape;
    const bool is_short = spec.pads_mask && mask->shape.rank() > 0 && mask->shape.back() < keys;
    scores.push_back(is_short ? mask->shape.back() : keys);
    require(broadcast_shapes(kOp, mask->shape, scores) == scores, kOp, ": the mask is ", *mask,
            "; it must broadcast to ", scores);
  }
  shape.push_back(v.shape.back());
  require_addressable(shape);
  return {q.dtype, shape};
}

std::string explain_attention(const Context& context, const AttentionSpec& spec, int64_t queries) {
  return PanelGemm(context, {}, attention_operands(spec, queries)).explain();
}

double attention_flops(const Shape& y, const Shape& k) {
  const auto queries = static_cast<double>(product(y, 0, y.rank() - 1));
  return 2 * queries * static_cast<double>(k[k.rank() - 2]) *
         static_cast<double>(k.back() + y.back());
}

void attend(const Context& context, const AttentionSpec& spec, const AttentionOperands& operands) {
  const auto& [q, k, v, mask, y, key_counts, scores, queries_come_first, sinks] = operands;
  require_output(
      kOp, y, check_attention(spec, q.info(), k.info(), v.info(), mask ? &mask->info() : nullptr));
  for (const TensorView* input : {&q, &k, &v, mask ? &*mask : &q}) require_apart(kOp, *input, y);
  static constexpr float kZero = 0;
  if (y.elements() == 0 && (!scores || scores->elements() == 0)) return;
  if (k.elements() == 0) return copy(context, TensorView(&kZero, Shape{}), y);

  const RowsIn queries(context, q);
  const RowsOut results(context, y);
  AttentionOperands ready{queries.view(), k, v, {}, results.view(), key_counts, scores};
  std::optional<AdditiveMask> additive;
  if (mask) ready.mask = additive.emplace(context, spec, *mask, rows_of(k.shape())).view();
  AttentionJob(context, spec, ready).run();
  results.finish();
}

}  // namespace ops

Result<TensorInfo> Attention::validate(const TensorInfo& q, const TensorInfo& k,
                                       const TensorInfo& v,
                                       const std::optional<TensorInfo>& mask) const {
  return attempt(
      [&] { return ops::check_attention({options_}, q, k, v, mask ? &*mask : nullptr); });
}

void Attention::run(const TensorView& q, const TensorView& k, const TensorView& v,
                    const MutableView& y) const {
  ops::attend(context_, {options_}, {q, k, v, {}, y});
}

void Attention::run(const TensorView& q, const TensorView& k, const TensorView& v,
                    const TensorView& mask, const MutableView& y) const {
  ops::attend(context_, {options_}, {q, k, v, mask, y});
}

}  // namespace swath
