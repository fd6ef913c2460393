// The operators whose work items share their sums. The size of a team follows from the shapes and
// the device alone, and is never tuned, since it decides the order of those sums.
#include <bit>
#include <limits>

#include "opencl/ops/ops.h"

namespace swath::opencl {
namespace {

constexpr int64_t kMostTeamItems = 64;
// Fewer would spend more time on sharing their sums than on making them.
constexpr int64_t kLeastTermsPerItem = 8;

int64_t team_for(int64_t terms, int64_t most) {
  const auto items = static_cast<uint64_t>(std::max<int64_t>(terms / kLeastTermsPerItem, 1));
  return std::min(static_cast<int64_t>(std::bit_floor(items)), most);
}

// The views are y, x, and a and b if the kernel has them.
void launch_rows(Commands& commands, const char* kernel, const std::vector<View>& views, int axis,
                 std::initializer_list<Argument> rest) {
  Program program = program_of(commands, "rows");
  for (size_t i = 0; i < 4; ++i) {
    const DType dtype = i < views.size() ? views[i].dtype() : DType::kFloat32;
    define_tensor(program, commands.limits(), std::string_view("YXAB").substr(i, 1), dtype);
  }
  const Loop loop = Loop::along(views, axis);
  program.define("AXES", loop.outer_axes()).define("MOST_ITEMS", kMostTeamItems);
  commands.launch(program, kernel, {1, loop.outer_count(), 1}, loop.arguments().add(rest),
                  Teamwork{0, {team_for(loop.length(), kMostTeamItems), 1, 1}});
}

}  // namespace

void reduce(Commands& commands, ReduceKind kind, const Dims& axes, const View& x, const View& y) {
  using enum ReduceKind;
  require_floats(x);
  require(kind != kProd && kind != kLogSum && kind != kLogSumExp, "the device has no kernel for ",
          kind);
  const Loop kept({y, x}, Loop::other_axes(x.rank(), axes)), terms({x}, axes);
  const int64_t count = terms.length() * terms.outer_count();
  Program program = program_of(commands, "reduce");
  define_tensor(program, commands.limits(), "X", x.dtype());
  define_tensor(program, commands.limits(), "Y", y.dtype());
  program.define("AXES", kept.outer_axes()).define("TERM_AXES", terms.outer_axes() + 1);
  program.define("MOST_ITEMS", kMostTeamItems);
  program.define("FOLD", kind == kMin ? "fold_min" : kind == kMax ? "fold_max" : "fold_sum");
  program.define("TERM", kind == kL1                         ? "term_magnitude"
                         : kind == kL2 || kind == kSumSquare ? "term_square"
                                                             : "term_plain");
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const float identity = kind == kMin ? kInfinity : kind == kMax ? -kInfinity : 0;
  // Four slices side by side read a whole cache line.
  const int64_t turns = team_for(count, kept.slices() >= 4 ? kMostTeamItems / 4 : kMostTeamItems);
  commands.launch(
      program, "reduce", {kept.slices(), 1, kept.outer_count()},
      kept.arguments().add({count, terms.lengths(0), terms.strides(0, 0), identity,
                            kind == kMean ? static_cast<float>(count) : 1.0F, int{kind == kL2}}),
      Teamwork{1, {kMostTeamItems / turns, turns, 1}});
}

void softmax(Commands& commands, const SoftmaxOptions& options, const View& x, const View& y,
             const std::optional<View>& mask, bool zeroes_masked_rows) {
  require_floats(x);
  const int masking = !mask ? 0 : mask->dtype() == DType::kBool ? 2 : 1;
  launch_rows(commands, "softmax", {y, x, broadcast_to(mask.value_or(x), x.shape())},
              normalize_axis("softmax", options.axis, x.rank()),
              {options.scale, masking, int{options.log}, int{zeroes_masked_rows}});
}

void layer_norm(Commands& commands, const LayerNormOptions& options, const View& x,
                const View& scale, const std::optional<View>& bias, const View& y) {
  require_floats(x);
  const int axis = normalize_axis("layer_norm", options.axis, x.rank());
  Shape rows(std::span(x.shape().begin(), axis));
  rows.push_back(product(x.shape(), axis));
  std::vector<View> views{y, x, scale,
                          bias ? *bias : commands.constant(Tensor::of<float>({}, {0}))};
  for (View& view : views) {
    view = broadcast_to(view, x.shape());
    const std::optional<Strides> strides = strides_for_reshape(view, rows);
    require(strides.has_value(),
            "the device's kernel needs the normalized axes to be one in memory");
    view = reframed(view, rows, *strides);
  }
  launch_rows(commands, "layer_norm", views, axis, {options.epsilon, int{options.rms}});
}

}  // namespace swath::opencl
