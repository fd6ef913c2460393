#include "swath/rotary.h"

#include "base/views.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "swath/elementwise.h"

namespace swath {
namespace {

constexpr const char* kOp = "rotary_embedding";

TensorInfo check_rotary(const TensorInfo& x, const TensorInfo& cos, const TensorInfo& sin) {
  require(is_float(x.dtype) && x.shape.rank() >= 1, kOp, ": x is ", x,
          "; it must be floats with one or more axes");
  require_addressable(x.shape);
  require(is_float(cos.dtype) && cos.shape.rank() >= 1 && cos == sin, kOp, ": cos is ", cos,
          " and sin is ", sin, "; they must be floats of one type and shape");
  require_addressable(cos.shape);
  Shape pairs = x.shape;
  pairs[pairs.rank() - 1] = cos.shape.back();
  require(pairs.back() <= x.shape.back() / 2 && broadcast_shapes(kOp, pairs, cos.shape) == pairs,
          kOp, ": cos is ", cos.shape, ", which does not fit the pairs of x, ", x.shape);
  return x;
}

}  // namespace

Result<TensorInfo> RotaryEmbedding::validate(const TensorInfo& x, const TensorInfo& cos,
                                             const TensorInfo& sin) const {
  return attempt([&] { return check_rotary(x, cos, sin); });
}

void RotaryEmbedding::run(const TensorView& x, const TensorView& cos, const TensorView& sin,
                          const MutableView& y) const {
  require_output(kOp, y, check_rotary(x.info(), cos.info(), sin.info()));
  for (const TensorView* input : {&x, &cos, &sin}) require_apart(kOp, *input, y);
  const DType dtype = ops::working_type(x.dtype());
  const int last = x.rank() - 1;
  const int64_t pairs = cos.shape().back();
  const ops::DenseOutput output(context_, y, dtype, memory_order(y));
  const auto member = [&](const auto& view, int which) {
    return options_.interleaved ? sliced(view, last, which, pairs, 2)
                                : sliced(view, last, which * pairs, pairs);
  };
  const ops::ScratchTensor negated_sin(sin.info());
  Unary(context_, UnaryKind::kNeg).run(sin, negated_sin);
  const float zero = 0;
  for (const int which : {0, 1}) {
    const MutableView part = member(output.view(), which);
    ops::mul_add(context_, member(x, 1 - which), which == 0 ? TensorView(negated_sin) : sin,
                 TensorView(&zero, {}), part);
    ops::mul_add(context_, member(x, which), cos, part, part);
  }
  const int64_t rest = x.shape().back() - 2 * pairs;
  ops::copy(context_, sliced(x, last, 2 * pairs, rest),
            sliced(output.view(), last, 2 * pairs, rest));
  output.finish();
}

}  // namespace swath
