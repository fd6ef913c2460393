#include <cmath>

#include "opencl/ops/ops.h"

namespace swath::opencl {
namespace {

Argument matrix_steps(const View& view) {
  return int2({view.strides()[view.rank() - 1], view.strides()[view.rank() - 2]});
}

// The leading axes are broadcast to those of `like`.
View with_batch_of(const View& view, const View& like) {
  Shape shape = like.shape();
  std::copy(view.shape().end() - 2, view.shape().end(), shape.end() - 2);
  return broadcast_to(view, shape);
}

// The axis of the heads becomes groups, and the heads within each.
View in_groups(const View& view, int64_t groups) {
  const int axis = view.rank() - 3;
  const int64_t heads = view.shape()[axis] / groups;
  Shape shape = with_axis(view.shape(), axis, groups);
  shape[axis + 1] = heads;
  return reframed(view, shape, with_axis(view.strides(), axis, heads * view.strides()[axis]));
}

// a b, where b may have one head for each group of those of a.
void multiply_heads(Commands& commands, const View& a, const View& b, const View& y) {
  const int64_t groups = b.rank() >= 3 ? b.shape()[b.rank() - 3] : 1;
  if (groups == 1 || groups == y.shape()[y.rank() - 3]) return matmul(commands, a, b, y);
  matmul(commands, in_groups(with_batch_of(a, y), groups), in_groups(b, groups),
         in_groups(y, groups));
}

}  // namespace

void matmul(Commands& commands, View a, View b, View y) {
  require_floats(a);
  if (b.rank() == 1) b = unsqueezed(b, 1), y = unsqueezed(y, y.rank());
  if (a.rank() == 1) a = unsqueezed(a, 0), y = unsqueezed(y, y.rank() - 1);
  a = with_batch_of(a, y);
  b = with_batch_of(b, y);
  const int rows = y.rank() - 2, columns = y.rank() - 1;
  const Loop batch({y, a, b}, Loop::other_axes(y.rank(), {rows, columns}));
  Program program = program_of(commands, "matmul");
  define_tensor(program, commands.limits(), "A", a.dtype());
  define_tensor(program, commands.limits(), "B", b.dtype());
  define_tensor(program, commands.limits(), "Y", y.dtype());
  program.define("AXES", batch.outer_axes() + 1);
  program.define("B_IS_TRANSPOSED", int{b.strides()[columns] != 1 && b.strides()[rows] == 1});
  commands.launch(
      program, "matmul",
      {ceil_div(y.shape()[columns], 4), ceil_div(y.shape()[rows], 4), product(y.shape(), 0, rows)},
      {y.shape()[rows], y.shape()[columns], a.shape()[columns], batch.lengths(0), y,
       matrix_steps(y), batch.strides(0, 0), a, matrix_steps(a), batch.strides(1, 0), b,
       matrix_steps(b), batch.strides(2, 0)});
}

void attend(Commands& commands, const ops::AttentionSpec& spec, const View& q, const View& k,
            const View& v, const std::optional<View>& mask, const View& y) {
  const AttentionOptions& options = spec.options;
  require(!options.causal && options.softcap == 0 && spec.before < 0 && spec.after < 0,
          "the device's attention has no window, soft cap or causal flag");
  Shape shape = y.shape();
  const int last = shape.rank() - 1;
  shape[last] = k.shape()[k.rank() - 2];
  require(!mask || !spec.pads_mask || (mask->rank() > 0 && mask->shape().back() == shape[last]),
          "the device's attention needs a mask as long as the keys");
  const View scores = commands.scratch({DType::kFloat32, shape});
  require_countable(scores);
  Dims by_depth = row_major_order(k.rank());
  std::swap(by_depth[k.rank() - 2], by_depth[k.rank() - 1]);
  multiply_heads(commands, q, transposed(k, by_depth), scores);
  const float scale = options.scale.value_or(1 / std::sqrt(static_cast<float>(q.shape().back())));
  softmax(commands, {.scale = scale}, scores, scores, mask, spec.zero_masked_rows);
  multiply_heads(commands, scores, v, y);
}

}  // namespace swath::opencl
