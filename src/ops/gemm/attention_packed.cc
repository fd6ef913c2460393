// Attention for many queries. It packs the keys and values once for each group of heads, and then
// takes a block of queries at a time from scores to results, so that the scores never leave the
// cache. A block meets only the keys that it sees.
#include "cpu/parallel.h"
#include "kernels/attention/attention.h"
#include "ops/gemm/attention_heads.h"
#include "ops/gemm/gemm.h"
#include "ops/gemm/split.h"

namespace swath::ops {
namespace {

class PackedAttention {
 public:
  PackedAttention(const AttentionHeads& heads, DType operands)
      : heads_(heads),
        io_(heads.io),
        gemm_(heads.context, {}, operands),
        kernel_(
            kernels::select<kernels::AttentionFamily>(heads.context, DType::kFloat32).function()),
        key_panels_(gemm_.panels(heads.keys)),
        value_panels_(gemm_.panels(heads.value_depth)),
        scale_(heads.context, {ActivationKind::kAffine, heads.scale}),
        block_rows_(gemm_.tile_rows() * int64_t{4}),
        blocks_(ceil_div(heads.queries, block_rows_)),
        stride_(round_up(key_panels_.padded_columns(), kernel_.lanes)) {
    packed_keys_ = layout_.add<std::byte>(
        checked_mul(gemm_.column_bytes(heads.depth), key_panels_.padded_columns()));
    packed_values_ = layout_.add<std::byte>(
        checked_mul(gemm_.column_bytes(heads.keys), value_panels_.padded_columns()));
    if (gemm_.converts_panels()) {
      wide_panel_ = layout_.add<float>(std::max(checked_mul(heads.depth, key_panels_.width(0)),
                                                checked_mul(heads.keys, value_panels_.width(0))));
    }
    narrowed_ = layout_.add<std::byte>(
        gemm_.narrowed_bytes(block_rows_, std::max(heads.depth, heads.keys)));
    scores_ = layout_.add<float>(block_rows_ * stride_);
    queries_ = layout_.add<Query>(block_rows_);
    running_ = layout_.add<float>(3 * block_rows_);
  }

  // Tasks are made of whole blocks, since the keys that a block meets decide its last bits.
  void run() const {
    const Context& context = heads_.context;
    const int64_t rows = heads_.group * heads_.queries, steps = heads_.group * blocks_;
    const int64_t width = heads_.depth + value_panels_.padded_columns();
    const auto make_plan = [&] {
      const CoreCosts costs = costs_of(context);
      const auto terms = static_cast<double>(width);
      const double cycles =
          gemm_.cycles(static_cast<double>(rows), terms + costs.steps_of_a_softmax, heads_.keys);
      const double packing = gemm_.cycles(costs.rows_to_pack_a_head, terms, heads_.keys);
      const Split split = choose_split(context, {.count = heads_.groups,
                                                 .row_steps = steps,
                                                 .cycles = cycles,
                                                 .cycles_per_row_part = packing});
      return TaskPlan{split, costs.start_a_head + cycles / static_cast<double>(split.row_parts)};
    };
    const TaskPlan plan = recent_plan(
        context, {heads_.groups, rows, width, heads_.keys, size_of(gemm_.operands())}, make_plan);
    const int64_t parts = plan.split.row_parts;
    parallel_ranges(context, heads_.groups * parts, plan.cycles_per_task,
                    {layout_.bytes(), Denormals::kFlush}, [&](Interval range, std::byte* scratch) {
                      const kernels::HookScope hooks(gemm_.hooks());
                      for (int64_t i = range.begin; i < range.end; ++i) {
                        const int64_t head = i / parts * heads_.group;
                        if (i == range.begin || i % parts == 0) pack(head, scratch);
                        const Interval part = spread_part(steps, parts, i % parts);
                        for (int64_t step = part.begin; step < part.end; ++step) {
                          run_block(head + step / blocks_, step % blocks_, scratch);
                        }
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
    pack_all(transposed(matrix_at(io_.k, heads_.batch, head), {1, 0}), key_panels_, scale_,
             packed_keys_.in(scratch));
    pack_all(matrix_at(io_.v, heads_.batch, head), value_panels_, {}, packed_values_.in(scratch));
  }

  // At least one. Narrow types pack several keys together, so their range starts at the first.
  Interval panels_holding(Interval keys) const {
    Interval panels{0, key_panels_.count()};
    if (io_.scores) return panels;
    while (panels.size() > 1 && key_panels_.first_column(panels.end - 1) >= keys.end) --panels.end;
    while (panels.size() > 1 && !gemm_.converts_panels() &&
           key_panels_.first_column(panels.begin + 1) <= keys.begin) {
      ++panels.begin;
    }
    return panels;
  }

  void run_block(int64_t head, int64_t block, std::byte* scratch) const {
    const Interval range = spread_part(heads_.queries, blocks_, block);
    const int64_t rows = range.size();
    const std::span<Query> queries(queries_.in(scratch), rows);
    heads_.list_queries(head, range, queries.data());
    const auto apart = [&](auto Query::*row) {
      return rows > 1 ? queries[1].*row - queries[0].*row : 0;
    };
    const Interval seen = io_.scores ? Interval{0, heads_.keys} : seen_by_any(queries);
    const Interval panels = panels_holding(seen);
    // The scores start at this key.
    const int64_t first = key_panels_.first_column(panels.begin);
    const int64_t keys = std::max<int64_t>(seen.end - first, 1);
    float* scores = scores_.in(scratch);
    const auto reach = [&](ScoreStage stage) {
      if (!io_.scores || stage != heads_.spec.stage) return;
      copy_here(heads_.context, TensorView(scores, {rows, keys}, {stride_, 1}),
                sliced(matrix_at(*io_.scores, heads_.batch, head), 0, range.begin, rows));
    };
    const auto left = [&](const float* matrix, int64_t row_stride, int64_t depth) {
      return gemm_.narrowed({.matrix = matrix, .stride = row_stride, .count = rows, .depth = depth},
                            narrowed_.in(scratch));
    };

    const bool kernel_adds_mask = io_.mask && heads_.spec.options.softcap == 0 && !io_.scores;
    // Whole vectors are quicker to store, but a mask cannot be read past its end.
    gemm_.multiply({.a = left(queries[0].q, apart(&Query::q), heads_.depth),
                    .b = packed_keys_.in(scratch),
                    .c = scores,
                    .c_stride = stride_,
                    .addend = kernel_adds_mask ? queries[0].mask + first : nullptr,
                    .addend_stride = apart(&Query::mask)},
                   kernel_adds_mask ? key_panels_ : gemm_.panels(key_panels_.padded_columns()),
                   panels);
    reach(ScoreStage::kScaled);
    heads_.cap.finish(scores, rows, keys, stride_);
    reach(ScoreStage::kCapped);
    const int64_t columns = round_up(keys, kernel_.lanes);
    for (int64_t row = 0; row < rows; ++row) {
      float* line = scores + row * stride_;
      if (io_.mask && !kernel_adds_mask) {
        std::transform(line, line + keys, queries[row].mask + first, line, std::plus());
      }
      hide_outside(queries[row].visible, {first, first + columns}, line);
    }
    reach(ScoreStage::kMasked);

    float* tops = running_.in(scratch);
    float* sums = tops + block_rows_;
    std::fill_n(tops, block_rows_, heads_.first_top(head));
    std::fill_n(sums, block_rows_, heads_.first_sum());
    kernel_.soften({scores, rows, columns, stride_}, {tops, sums, sums + block_rows_});
    for (float& sum : std::span(sums, rows)) sum = heads_.normalizer(sum);
    const kernels::GemmRows powers = left(scores, stride_, keys);
    for (int64_t panel = 0; panel < value_panels_.count(); ++panel) {
      const Interval features = value_panels_.columns({panel, panel + 1});
      const int64_t offset = features.begin * gemm_.column_bytes(heads_.keys) +
                             gemm_.column_bytes(first) * value_panels_.width(panel);
      gemm_.multiply({.a = powers,
                      .b = packed_values_.in(scratch) + offset,
                      .columns = features.size(),
                      .c = queries[0].y + features.begin,
                      .c_stride = apart(&Query::y)});
    }
    // Results are fewer than scores, so they are what is divided by the sums.
    kernel_.scale_rows(queries[0].y, rows, heads_.value_depth, apart(&Query::y), sums);
    if (io_.scores) kernel_.scale_rows(scores, rows, keys, stride_, sums);
    reach(ScoreStage::kProbabilities);
  }

  const AttentionHeads& heads_;
  const AttentionOperands& io_;
  PanelGemm gemm_;
  kernels::AttentionKernel kernel_;
  Panels key_panels_, value_panels_;
  Epilogue scale_;
  int64_t block_rows_, blocks_, stride_;
  ScratchLayout layout_;
  ScratchLayout::Slot<std::byte> packed_keys_, packed_values_, narrowed_;
  ScratchLayout::Slot<float> scores_, wide_panel_, running_;
  ScratchLayout::Slot<Query> queries_;
};

}  // namespace

void attend_packed(const AttentionHeads& heads, DType operands) {
  PackedAttention(heads, operands).run();
}

}  // namespace swath::ops
