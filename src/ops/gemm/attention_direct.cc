// Attention for a few queries, as in decoding, where the time goes into reading the keys and
// values. Each is read once, where it lies, for all the queries of its group of heads.
//
// There may be fewer groups than threads, so the keys are cut into parts, whose results are merged
// afterwards. The cuts do not depend on the threads, and neither do the bits. No working space
// grows with the keys, so that a longer cache allocates nothing.
#include <cmath>

#include "cpu/parallel.h"
#include "kernels/attention/attention.h"
#include "ops/gemm/attention_heads.h"

namespace swath::ops {
namespace {

constexpr int64_t kKeysPerBlock = 64, kLeastKeysPerPart = 256, kMostKeyParts = 16;

// What one query has made of one part of the keys.
struct PartialSoftmax {
  float top, sum;
};

class DirectAttention {
 public:
  explicit DirectAttention(const AttentionHeads& heads)
      : heads_(heads),
        kernel_(kernels::select<kernels::AttentionFamily>(heads.context, heads.io.k.dtype())
                    .function()),
        rows_(heads.group * heads.queries),
        tiles_(ceil_div(rows_, kernel_.rows)),
        parts_(std::clamp<int64_t>(heads.keys / kLeastKeysPerPart, 1, kMostKeyParts)),
        width_(round_up(heads.value_depth, kernel_.lanes)) {}

  void run() {
    // Enough groups at once to keep every thread busy, and few enough for the cache.
    const int64_t together = std::min<int64_t>(heads_.groups, 16 * heads_.context.threads());
    ScratchLayout layout;
    const auto queries = layout.add<Query>(together * rows_);
    const auto partials = layout.add<PartialSoftmax>(together * rows_ * kMostKeyParts);
    const auto sums = layout.add<float>(checked_mul(together * rows_ * kMostKeyParts, width_));
    const Scratch shared(layout.bytes());
    queries_ = queries.in(shared.data());
    partials_ = partials.in(shared.data());
    sums_ = sums.in(shared.data());
    for (int64_t first = 0; first < heads_.groups; first += together) {
      run_groups(first, std::min(together, heads_.groups - first));
    }
  }

 private:
  // The running softmax of each query of a tile.
  struct TileState {
    float tops[4], sums[4], fades[4];
  };

  void run_groups(int64_t first, int64_t count) const {
    for (int64_t i = 0; i < count * heads_.group; ++i) {
      heads_.list_queries(first * heads_.group + i, {0, heads_.queries},
                          queries_ + i * heads_.queries);
    }
    // A cycle for every eight bytes, and for every vector of multiplications.
    const auto elements = static_cast<double>(heads_.keys / parts_ * (heads_.depth + width_));
    const double cycles = elements * (0.5 + static_cast<double>(rows_) / kernel_.lanes);
    const int64_t state_bytes = tiles_ * int64_t{sizeof(TileState)};
    parallel_ranges(heads_.context, count * parts_, cycles, {state_bytes, Denormals::kFlush},
                    [&](Interval range, std::byte* scratch) {
                      for (int64_t task = range.begin; task < range.end; ++task) {
                        run_part(first, task, reinterpret_cast<TileState*>(scratch));
                      }
                    });
    const FloatMode mode(Denormals::kFlush);
    for (int64_t row = 0; row < count * rows_; ++row) merge_parts(row);
  }

  void run_part(int64_t first_group, int64_t task, TileState* states) const {
    const int64_t head = (first_group + task / parts_) * heads_.group, part = task % parts_;
    const Query* queries = queries_ + task / parts_ * rows_;
    const Interval seen = seen_by_any({queries, queries + rows_});
    const Interval share = even_part(seen.size(), parts_, part);
    const TensorView k = matrix_at(heads_.io.k, heads_.batch, head);
    const TensorView v = matrix_at(heads_.io.v, heads_.batch, head);
    const auto address = [](const TensorView& matrix, int64_t row) {
      return reinterpret_cast<uintptr_t>(matrix.data()) +
             static_cast<uintptr_t>(row * matrix.strides()[0] * size_of(matrix.dtype()));
    };
    const auto rows_at = [&](const TensorView& matrix, Interval keys, const TensorView& next,
                             int64_t next_key) -> kernels::CachedRows {
      return {selected(matrix, 0, keys.begin).data(),
              keys.size(),
              matrix.shape()[1],
              matrix.strides()[0],
              address(next, next_key),
              next.strides()[0]};
    };

    float* sums = sums_ + task * rows_ * width_;
    std::fill_n(sums, rows_ * width_, 0.0F);
    for (int64_t tile = 0; tile < tiles_; ++tile) {
      const Interval rows = even_part(rows_, tiles_, tile);
      states[tile] = {};
      for (int64_t i = 0; i < rows.size(); ++i) {
        const int64_t own_head = head + (rows.begin + i) / heads_.queries;
        states[tile].tops[i] = part == 0 ? heads_.first_top(own_head) : kHiddenScore;
        states[tile].sums[i] = part == 0 ? heads_.first_sum() : 0;
      }
    }
    const int64_t end = seen.begin + share.end;
    for (int64_t key = seen.begin + share.begin; key < end; key += kKeysPerBlock) {
      // The values arrive while the keys are multiplied, and the next keys while the values are.
      const Interval block{key, std::min(key + kKeysPerBlock, end)};
      const kernels::CachedRows keys = rows_at(k, block, v, key);
      const kernels::CachedRows values = rows_at(v, block, k, block.end);
      for (int64_t tile = 0; tile < tiles_; ++tile) {
        const Interval rows = even_part(rows_, tiles_, tile);
        run_tile({queries + rows.begin, queries + rows.end}, block, keys, values, states[tile],
                 sums + rows.begin * width_);
      }
    }
    for (int64_t tile = 0; tile < tiles_; ++tile) {
      const Interval rows = even_part(rows_, tiles_, tile);
      for (int64_t i = 0; i < rows.size(); ++i) {
        partials_[task * rows_ + rows.begin + i] = {states[tile].tops[i], states[tile].sums[i]};
      }
    }
  }

  void run_tile(std::span<const Query> queries, Interval block, const kernels::CachedRows& keys,
                const kernels::CachedRows& values, TileState& state, float* sums) const {
    alignas(kCacheLine) float scores[4 * kKeysPerBlock];
    const kernels::ScoreBlock tile{scores, std::ssize(queries),
                                   round_up(block.size(), kernel_.lanes), kKeysPerBlock};
    const float* rows[4] = {};
    std::ranges::transform(queries, rows, &Query::q);
    kernel_.score(rows, keys, heads_.scale, tile);
    heads_.cap.finish(scores, tile.rows, block.size(), tile.stride);
    float* line = scores;
    for (const Query& query : queries) {
      if (query.mask != nullptr) {
        std::transform(line, line + block.size(), query.mask + block.begin, line, std::plus());
      }
      const Interval visible{query.visible.begin, std::min(query.visible.end, block.end)};
      hide_outside(visible, {block.begin, block.begin + tile.columns}, line);
      line += tile.stride;
    }
    kernel_.soften(tile, {state.tops, state.sums, state.fades});
    kernel_.mix(tile, state.fades, values, sums, width_);
  }

  void merge_parts(int64_t row) const {
    const auto at = [&](int64_t part) {
      return (row / rows_ * parts_ + part) * rows_ + row % rows_;
    };
    float top = kHiddenScore, sum = 0;
    for (int64_t part = 0; part < parts_; ++part) top = std::max(top, partials_[at(part)].top);
    float weights[kMostKeyParts];
    for (int64_t part = 0; part < parts_; ++part) {
      const PartialSoftmax& partial = partials_[at(part)];
      weights[part] = partial.top == top ? 1 : std::exp(partial.top - top);
      sum += weights[part] * partial.sum;
    }
    const float normalizer = heads_.normalizer(sum);
    for (float& weight : std::span(weights, parts_)) weight *= normalizer;
    // The first part's sums take in those of the others, as if they were values.
    float* total = sums_ + at(0) * width_;
    const kernels::CachedRows others{total + rows_ * width_,
                                     parts_ - 1,
                                     width_,
                                     rows_ * width_,
                                     reinterpret_cast<uintptr_t>(total),
                                     0};
    merging_.mix({weights + 1, 1, 0, 0}, weights, others, total, width_);
    std::copy_n(total, heads_.value_depth, queries_[row].y);
  }

  const AttentionHeads& heads_;
  const kernels::AttentionKernel kernel_;
  const kernels::AttentionKernel merging_ =
      kernels::select<kernels::AttentionFamily>(heads_.context, DType::kFloat32).function();
  // Each group has `rows_` queries, which the kernel takes in `tiles_` turns.
  const int64_t rows_, tiles_, parts_, width_;
  Query* queries_ = nullptr;
  // For each task, and each of its rows.
  PartialSoftmax* partials_ = nullptr;
  float* sums_ = nullptr;
};

}  // namespace

void attend_directly(const AttentionHeads& heads) { DirectAttention(heads).run(); }

}  // namespace swath::ops
