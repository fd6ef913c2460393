#include "swath/interpolate.h"

#include <cmath>

#include "base/built_types.h"
#include "base/dtypes.h"
#include "base/shape_cache.h"
#include "cpu/parallel.h"
#include "image/image.h"
#include "image/resize/interpolate_taps.h"
#include "image/resize/resizer.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

using image::Taps;

constexpr std::string_view kOp = "interpolate";

// Resizes the middle two axes of a tensor that is seen as NHWC.
struct Step {
  Shape from, to;
  // Types that float32 cannot hold have no kernel. They go one axis at a time, in double.
  std::optional<image::Resizer> resizer;
  std::optional<Taps> across;
};

struct Plan {
  DType working;
  std::vector<Step> steps;
  std::array<Interval, kMaxRank> inside;
  int64_t between_bytes = 0;  // the most that one step hands to the next
};

// Axes of the tensor in memory order: `width`, and with it the one before unless it goes alone.
struct Resized {
  int height = -1, width = 0;
  double growth = 1;
};

// Pairs neighbouring axes where it can, and puts what shrinks the most first.
std::vector<Resized> group_axes(const Shape& from, const Shape& to, const Dims& changed,
                                bool in_pairs) {
  const auto growth = [&](int axis) {
    return static_cast<double>(to[axis]) / static_cast<double>(from[axis]);
  };
  std::vector<Resized> groups;
  for (int i = changed.rank() - 1; i >= 0; --i) {
    const auto width = static_cast<int>(changed[i]);
    Resized group{-1, width, growth(width)};
    if (in_pairs && i > 0 && changed[i - 1] == width - 1 &&
        !image::is_lopsided({from[width - 1], from[width]}, {to[width - 1], to[width]})) {
      group = {width - 1, width, growth(width - 1) * growth(width)};
      --i;
    }
    const auto grows_more = [&](const Resized& other) { return other.growth > group.growth; };
    groups.insert(std::find_if(groups.begin(), groups.end(), grows_more), group);
  }
  return groups;
}

DType working_type(DType dtype, bool picks, bool one_step) {
  if (picks || (one_step && (dtype == DType::kUInt8 || dtype == DType::kUInt16))) return dtype;
  return is_float(dtype) && dtype != DType::kFloat64 ? DType::kFloat32 : DType::kFloat64;
}

Plan make_plan(const Context& context, const TensorInfo& x, const InterpolateTarget& target,
               const Dims& order, const InterpolateOptions& options) {
  Plan plan{};
  Shape from, to;
  Dims changed;
  std::vector<Taps> taps;
  bool picks = true;
  for (const int64_t place : order) {
    const auto axis = static_cast<int>(place);
    const int64_t length = target.shape[axis];
    const bool kept = image::keeps_axis(x.shape[axis], length, target.axes[axis], options);
    plan.inside[axis] = {0, length};
    if (kept && length == 1) continue;
    if (kept) {
      taps.emplace_back(0, 0);
    } else {
      image::AxisTaps made = image::axis_taps(x.shape[axis], length, target.axes[axis], options);
      picks = picks && made.taps.longest() == 1;
      plan.inside[axis] = made.inside;
      taps.push_back(std::move(made.taps));
      changed.push_back(from.rank());
    }
    from.push_back(x.shape[axis]);
    to.push_back(length);
  }

  std::vector<Resized> groups = group_axes(from, to, changed, true);
  plan.working = working_type(x.dtype, picks, groups.size() == 1);
  const bool has_kernel = picks || plan.working != DType::kFloat64;
  if (!has_kernel) groups = group_axes(from, to, changed, false);
  for (const auto [height, width, growth] : groups) {
    if (!plan.steps.empty()) {
      plan.between_bytes = std::max(plan.between_bytes, TensorInfo{plan.working, from}.bytes());
    }
    // An axis that goes alone still takes the one before it as rows, for the kernels to batch.
    const bool has_rows = width > 0 && from[width - 1] <= image::kMaxResizedSide;
    const auto as_nhwc = [&, width = width] {
      return Shape{product(from, 0, has_rows ? width - 1 : width), has_rows ? from[width - 1] : 1,
                   from[width], product(from, width + 1)};
    };
    Step& step = plan.steps.emplace_back();
    step.from = as_nhwc();
    from[width] = to[width];
    if (height >= 0) from[height] = to[height];
    require_addressable(from);
    step.to = as_nhwc();
    if (has_kernel) {
      Taps down = height >= 0 ? std::move(taps[height]) : Taps::identity(step.from[1]);
      step.resizer.emplace(context, plan.working, step.from[3],
                           image::ImageTaps{std::move(down), std::move(taps[width])});
    } else {
      step.across = std::move(taps[width]);
    }
  }
  return plan;
}

void run_in_double(const Context& context, const Step& step, const double* from, double* to) {
  const int64_t channels = step.from[3];
  const double cycles = 2.0 * static_cast<double>(channels * std::ssize(step.across->weights()));
  parallel_ranges(context, step.from[0] * step.from[1], cycles, [&](Interval rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const double* weights = step.across->weights().data();
      double* output = to + row * step.to[2] * channels;
      for (const auto [first, count] : step.across->spans()) {
        const double* input = from + (row * step.from[2] + first) * channels;
        for (int64_t c = 0; c < channels; ++c) {
          double sum = 0;
          for (int64_t tap = 0; tap < count; ++tap) sum += weights[tap] * input[tap * channels + c];
          *output++ = sum;
        }
        weights += count;
      }
    }
  });
}

// `from` and `to` are dense, and of the working type.
void run_steps(const Context& context, const Plan& plan, const void* from, void* to) {
  const Scratch odd(plan.between_bytes);
  const Scratch even(plan.steps.size() > 2 ? plan.between_bytes : 0);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    void* next = i + 1 == plan.steps.size() ? to : (i % 2 == 0 ? odd : even).data();
    if (step.resizer) {
      step.resizer->run(context, TensorView(from, {plan.working, step.from}),
                        MutableView(next, {plan.working, step.to}));
    } else {
      run_in_double(context, step, static_cast<const double*>(from), static_cast<double*>(next));
    }
    from = next;
  }
}

void run_steps_on_integers(const Context& context, const Plan& plan, const TensorView& x,
                           const MutableView& y) {
  const Scratch from(checked_mul(x.elements(), sizeof(double)));
  const Scratch to(checked_mul(y.elements(), sizeof(double)));
  visit_dtype(x.dtype(),
              [&]<class T>(T) { std::copy_n(x.data<T>(), x.elements(), from.data<double>()); });
  run_steps(context, plan, from.data(), to.data());
  image::store_saturated({to.data<double>(), static_cast<size_t>(y.elements())}, y.dtype(),
                         y.data());
}

// A single step takes strides, such as those of the channels that a concatenation sets aside.
bool run_on_views(const Context& context, const Plan& plan, const Dims& order, const TensorView& x,
                  const MutableView& y) {
  const Step& step = plan.steps.front();
  if (plan.steps.size() > 1 || !step.resizer || plan.working != x.dtype()) return false;
  const std::optional<Strides> from = strides_for_reshape(transposed(x, order), step.from);
  const std::optional<Strides> to = strides_for_reshape(transposed(y, order), step.to);
  if (!from || !to) return false;
  step.resizer->run(context, reframed(x, step.from, *from), reframed(y, step.to, *to));
  return true;
}

void run_on_dense_copies(const Context& context, const Plan& plan, const Dims& order,
                         const TensorView& x, const MutableView& y) {
  const DType staged = is_float(x.dtype()) ? plan.working : x.dtype();
  const ops::DenseInput input(context, x, staged, order);
  const ops::DenseOutput output(context, y, staged, order);
  if (staged == plan.working) {
    run_steps(context, plan, input.view().data(), output.view().data());
  } else {
    run_steps_on_integers(context, plan, input.view(), output.view());
  }
  output.finish();
}

void fill_outside(const Context& context, const Plan& plan, double fill, const MutableView& y) {
  alignas(8) std::byte element[8];
  image::store_saturated({&fill, 1}, y.dtype(), element);
  const TensorView value(static_cast<const void*>(element), TensorInfo{y.dtype(), {}});
  for (int axis = 0; axis < y.rank(); ++axis) {
    const auto [begin, end] = plan.inside[axis];
    ops::copy(context, value, sliced(y, axis, 0, begin));
    ops::copy(context, value, sliced(y, axis, end, y.shape()[axis] - end));
  }
}

}  // namespace

struct Interpolate::State {
  struct Key {
    TensorInfo x;
    Dims order;
    InterpolateTarget target;

    bool operator==(const Key&) const = default;
  };

  TensorInfo check(const TensorInfo& x, const InterpolateTarget& target) const {
    using enum Interpolation;
    image::require_option(kOp, options.interpolation, {kNearest, kLinear, kCubic});
    require(std::abs(options.cubic_a) <= 2, kOp, ": cubic_a is ", options.cubic_a,
            "; it must be from -2 to 2");
    require_built(kOp, "x", x.dtype);
    require(x.dtype != DType::kBool || options.interpolation == kNearest, kOp,
            ": x is bool, which only nearest interpolation takes");
    require(target.shape.rank() == x.shape.rank(), kOp, ": shape is ", target.shape,
            "; it must have as many axes as x, ", x);
    const TensorInfo y{x.dtype, target.shape};
    require_addressable(x.shape);
    if (y.elements() == 0) return y;
    require(x.elements() > 0, kOp, ": x is ", x, "; it has no elements to make ", y, " from");
    for (int axis = 0; axis < x.shape.rank(); ++axis) {
      const int64_t from = x.shape[axis];
      const int64_t to = y.shape[axis];
      if (image::keeps_axis(from, to, target.axes[axis], options)) continue;
      require(std::max(from, to) <= image::kMaxResizedSide, kOp, ": axis ", axis, " goes from ",
              from, " to ", to, "; a length that changes may be at most ", image::kMaxResizedSide);
      const double scale = target.axes[axis].scale;
      const double length = scale * static_cast<double>(from);
      require(scale == 0 || (length >= 0.25 && std::abs(length - static_cast<double>(to)) <= 1),
              kOp, ": the scale of axis ", axis, " is ", scale, ", which does not take ", from,
              " to ", to);
    }
    return y;
  }

  std::shared_ptr<const Plan> prepared(const TensorInfo& x, const Dims& order,
                                       const InterpolateTarget& target) const {
    return plans.get(Key{x, order, target}, [&] {
      return std::make_shared<Plan>(make_plan(context, x, target, order, options));
    });
  }

  Context context;
  InterpolateOptions options;
  ShapeCache<Key, Plan> plans{};
};

Interpolate::Interpolate(Context context, const InterpolateOptions& options)
    : state_(new State{std::move(context), options}) {}

Result<TensorInfo> Interpolate::validate(const TensorInfo& x,
                                         const InterpolateTarget& target) const {
  return attempt([&] { return state_->check(x, target); });
}

void Interpolate::run(const TensorView& x, const InterpolateTarget& target,
                      const MutableView& y) const {
  require_output(kOp, y, state_->check(x.info(), target));
  require_apart(kOp, x, y);
  if (y.elements() == 0) return;
  const Context& context = state_->context;
  const Dims order = memory_order(y);
  const auto plan = state_->prepared(x.info(), order, target);
  if (plan->steps.empty()) return ops::copy(context, x, y);

  if (!run_on_views(context, *plan, order, x, y)) run_on_dense_copies(context, *plan, order, x, y);
  if (state_->options.coordinate_mode == CoordinateMode::kTfCropAndResize) {
    fill_outside(context, *plan, state_->options.fill, y);
  }
}

std::string Interpolate::explain(const TensorView& x, const InterpolateTarget& target) const {
  const TensorInfo y = state_->check(x.info(), target);
  if (y.elements() == 0) return "none: the output is empty\n";
  const auto plan = state_->prepared(x.info(), memory_order(x), target);
  std::string lines;
  for (const Step& step : plan->steps) {
    lines += step.resizer ? step.resizer->explain(state_->context) : "none: scalar, in double\n";
  }
  return lines.empty() ? "none: a copy\n" : lines;
}

}  // namespace swath
