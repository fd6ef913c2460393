#include "ops/gemm/attention_heads.h"

#include <cmath>
#include <numeric>

namespace swath::ops {
namespace {

// Exporters hide keys with the lowest float. Beside a key whose mask is moderate, one whose mask is
// this low has a weight of exactly zero, so it need not be computed.
constexpr float kHidingMask = -1e30F, kModerateMask = -1e20F;

int64_t heads_that_share(const TensorView& matrices, const Shape& batch) {
  if (batch.rank() == 0) return 1;
  const int axis = matrices.rank() - 3;
  const bool is_one = axis < 0 || matrices.strides()[axis] == 0;
  return is_one ? batch.back() : batch.back() / matrices.shape()[axis];
}

Interval unmasked_keys(const float* mask, int64_t keys) {
  Interval found{0, keys};
  while (found.end > 0 && mask[found.end - 1] <= kHidingMask) --found.end;
  while (found.begin < found.end && mask[found.begin] <= kHidingMask) ++found.begin;
  return found;
}

}  // namespace

AttentionHeads::AttentionHeads(const Context& context, const AttentionSpec& spec,
                               const AttentionOperands& io)
    : context(context),
      spec(spec),
      io(io),
      batch(batch_shape(io.y.shape())),
      queries(rows_of(io.y.shape())),
      keys(rows_of(io.k.shape())),
      depth(io.k.shape().back()),
      value_depth(io.y.shape().back()),
      group(std::gcd(heads_that_share(io.k, batch), heads_that_share(io.v, batch))),
      groups(product(batch) / group),
      scale(spec.options.scale.value_or(1 / std::sqrt(static_cast<float>(depth)))) {
  if (const float limit = spec.options.softcap; limit != 0) {
    cap = Epilogue(context, {ActivationKind::kScaledTanh, limit, 1 / limit});
  }
  if (!io.mask || io.scores) return;
  Shape shape = io.mask->shape();
  shape[shape.rank() - 1] = 2;
  int64_t* next = unmasked_.emplace(TensorInfo{DType::kInt64, shape}).data<int64_t>();
  const Shape matrices = batch_shape(shape);
  for (int64_t i = 0; i < product(matrices); ++i) {
    const TensorView mask = matrix_at(*io.mask, matrices, i);
    for (int64_t row = 0; row < mask.shape()[0]; ++row) {
      const Interval found = unmasked_keys(mask.data<float>() + row * mask.strides()[0], keys);
      *next++ = found.begin;
      *next++ = found.end;
    }
  }
}

Interval AttentionHeads::in_window(int64_t head, int64_t query) const {
  int64_t count = keys;
  int64_t position = spec.first_position + query;
  if (io.key_counts != nullptr) {
    count = std::clamp<int64_t>(io.key_counts[head / product(batch, 1)], 0, keys);
    position = io.queries_come_first ? query : count - queries + query;
  }
  const int64_t after = spec.options.causal ? 0 : std::min(spec.after, keys - position);
  const int64_t end = spec.options.causal || spec.after >= 0
                          ? std::clamp<int64_t>(position + after + 1, 0, count)
                          : count;
  const int64_t begin = spec.before >= 0 && spec.before < position ? position - spec.before : 0;
  return {std::min(begin, end), end};
}

void AttentionHeads::list_queries(int64_t head, Interval range, Query* list) const {
  const auto each_row = [&]<class View>(const View& matrices, const auto& visit) {
    const View matrix = matrix_at(matrices, batch, head);
    const int64_t stride = matrix.shape()[0] > 1 ? matrix.strides()[0] : 0;
    for (int64_t i = 0; i < range.size(); ++i) visit(list[i], matrix, (range.begin + i) * stride);
  };
  for (int64_t i = 0; i < range.size(); ++i)
    list[i] = {.visible = in_window(head, range.begin + i)};
  each_row(io.q,
           [](Query& query, const TensorView& q, int64_t at) { query.q = q.data<float>() + at; });
  each_row(io.y,
           [](Query& query, const MutableView& y, int64_t at) { query.y = y.data<float>() + at; });
  if (!io.mask) return;
  each_row(*io.mask, [](Query& query, const TensorView& mask, int64_t at) {
    query.mask = mask.data<float>() + at;
  });
  if (!unmasked_) return;
  each_row(TensorView(*unmasked_), [](Query& query, const TensorView& ends, int64_t at) {
    const int64_t begin = std::max(query.visible.begin, ends.data<int64_t>()[at]);
    const int64_t end = std::min(query.visible.end, ends.data<int64_t>()[at + 1]);
    if (begin < end && std::max(query.mask[begin], query.mask[end - 1]) > kModerateMask) {
      query.visible = {begin, end};
    }
  });
}

Interval seen_by_any(std::span<const Query> queries) {
  Interval all;
  for (const Query& query : queries) {
    const Interval own = query.visible;
    if (own.size() == 0) continue;
    all = all.size() == 0 ? own
                          : Interval{std::min(all.begin, own.begin), std::max(all.end, own.end)};
  }
  return all;
}

void hide_outside(Interval visible, Interval held, float* scores) {
  const auto column = [&](int64_t key) {
    return std::clamp(key, held.begin, held.end) - held.begin;
  };
  std::fill(scores, scores + column(visible.begin), kHiddenScore);
  std::fill(scores + column(visible.end), scores + held.size(), kHiddenScore);
}

}  // namespace swath::ops
