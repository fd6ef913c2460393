#include "ops/gemm/attention.h"

#include "kernels/attention/attention.h"
#include "ops/checks.h"
#include "ops/gemm/attention_heads.h"
#include "ops/gemm/gemm.h"
#include "swath/elementwise.h"

namespace swath {
namespace ops {
namespace {

constexpr std::string_view kOp = "attention";

// With fewer queries, packing the keys and values costs more than it saves.
constexpr int64_t kLeastQueriesToPack = 8;

// What packed products multiply in.
DType attention_operands(const AttentionSpec& spec, int64_t queries) {
  return spec.may_narrow && queries >= kLeastQueriesToPack ? DType::kBFloat16 : DType::kFloat32;
}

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
    static constexpr float kValues[] = {0, kHiddenScore};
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

}  // namespace

TensorInfo check_attention(const AttentionSpec& spec, const TensorInfo& q, const TensorInfo& k,
                           const TensorInfo& v, const TensorInfo* mask) {
  for (const auto& [name, info] : {std::pair{"q", &q}, std::pair{"k", &k}, std::pair{"v", &v}}) {
    require_fits_float32(kOp, name, info->dtype);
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
  if (queries < kLeastQueriesToPack) {
    return kernels::explain<kernels::AttentionFamily>(context, DType::kFloat32);
  }
  return PanelGemm(context, {}, attention_operands(spec, queries)).explain();
}

double attention_flops(const Shape& y, const Shape& k) {
  const auto queries = static_cast<double>(product(y, 0, y.rank() - 1));
  return 2 * queries * static_cast<double>(rows_of(k)) * static_cast<double>(k.back() + y.back());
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
  AttentionOperands ready = operands;
  ready.q = queries.view();
  ready.y = results.view();
  std::optional<AdditiveMask> additive;
  if (mask) ready.mask = additive.emplace(context, spec, *mask, rows_of(k.shape())).view();
  if (const int64_t count = rows_of(y.shape()); count >= kLeastQueriesToPack || scores) {
    attend_packed({context, spec, ready}, attention_operands(spec, count));
  } else {
    const bool are_halves = k.dtype() == DType::kFloat16 && v.dtype() == DType::kFloat16;
    const DType dtype = are_halves ? DType::kFloat16 : DType::kFloat32;
    const RowsIn keys(context, k, dtype), values(context, v, dtype);
    ready.k = keys.view();
    ready.v = values.view();
    attend_directly({context, spec, ready});
  }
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
