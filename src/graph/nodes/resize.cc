// Resize, and Upsample, which it replaced in opset 10.
#include <cmath>

#include "base/views.h"
#include "graph/nodes/node.h"
#include "swath/interpolate.h"

namespace swath::graph {
namespace {

enum class AspectPolicy : uint8_t { kStretch, kNotLarger, kNotSmaller };

constexpr int kRegionInput = 1;
constexpr int kScalesInput = 2;
constexpr int kSizesInput = 3;

int64_t whole_length(double length) {
  require(length < 0x1p62, "an output length of ", length, " is too large");
  return static_cast<int64_t>(length);
}

// No axes at all stands for every one.
std::vector<int> resized_axes(const Dims& given, int rank) {
  std::vector<int> axes;
  for (const int64_t axis : given.rank() > 0 ? given : row_major_order(rank)) {
    const int normal = normalize_axis("resize", axis, rank);
    require(std::ranges::count(axes, normal) == 0, "axes is ", given, "; it repeats an axis");
    axes.push_back(normal);
  }
  return axes;
}

void require_count(std::string_view input, size_t count, size_t wanted) {
  require(count == wanted, input, " has ", count, " values; it must have ", wanted);
}

InterpolateTarget by_scales(const Shape& from, const std::vector<int>& axes,
                            const std::vector<double>& scales) {
  require_count("scales", scales.size(), axes.size());
  InterpolateTarget target{from};
  for (size_t i = 0; i < axes.size(); ++i) {
    require(scales[i] > 0, "scale ", i, " is ", scales[i], "; it must be positive");
    const double length = scales[i] * static_cast<double>(from[axes[i]]);
    // Rounded to the scale's own precision, so that 0.7 of 10 is 7, as its author meant.
    target.shape[axes[i]] = whole_length(length < 0x1p23 ? static_cast<float>(length) : length);
    target.axes[axes[i]].scale = scales[i];
  }
  return target;
}

InterpolateTarget by_sizes(const Shape& from, const std::vector<int>& axes,
                           const std::vector<int64_t>& sizes, AspectPolicy policy) {
  require_count("sizes", sizes.size(), axes.size());
  InterpolateTarget target{from};
  std::optional<double> scale;
  for (size_t i = 0; i < axes.size(); ++i) {
    require(sizes[i] >= 0, "size ", i, " is ", sizes[i], "; it cannot be negative");
    target.shape[axes[i]] = sizes[i];
    if (from[axes[i]] == 0) continue;
    const double own = static_cast<double>(sizes[i]) / static_cast<double>(from[axes[i]]);
    if (!scale || (own < *scale) == (policy == AspectPolicy::kNotLarger)) scale = own;
  }
  if (policy == AspectPolicy::kStretch || !scale) return target;
  for (const int axis : axes) {
    target.shape[axis] = whole_length(std::round(*scale * static_cast<double>(from[axis])));
    target.axes[axis].scale = *scale;
  }
  return target;
}

ResizeWork bind_interpolate(Binding& binding, const InterpolateOptions& options,
                            const InterpolateTarget& target) {
  const TensorInfo y =
      Interpolate(binding.context(), options).validate(binding.info(0), target).value();
  binding.output(0, y, memory_order(binding.input(0)));
  return {options, std::make_shared<const InterpolateTarget>(target)};
}

Binder upsample(NodeReader& node) {
  const InterpolateOptions options{.interpolation = node.choice("mode", {"nearest", "linear"}) == 0
                                                        ? Interpolation::kNearest
                                                        : Interpolation::kLinear,
                                   .coordinate_mode = CoordinateMode::kAsymmetric,
                                   .nearest_mode = NearestMode::kCeilIfShrinking};
  std::optional<std::vector<double>> scales;
  if (node.opset() < 9) {
    const std::vector<float> given = node.reals("scales");
    scales.emplace(given.begin(), given.end());
  }
  return [options, scales](Binding& binding) {
    const Shape& from = binding.info(0).shape;
    return bind_interpolate(
        binding, options,
        by_scales(from, resized_axes({}, from.rank()), scales ? *scales : binding.reals(1)));
  };
}

InterpolateOptions read_options(NodeReader& node) {
  using enum Interpolation;
  constexpr Interpolation kModes[] = {kNearest, kLinear, kCubic};
  return {.interpolation = kModes[node.choice("mode", {"nearest", "linear", "cubic"})],
          .coordinate_mode =
              parse<CoordinateMode>(node.string("coordinate_transformation_mode", "half_pixel")),
          .nearest_mode = static_cast<NearestMode>(node.choice(
              "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
          .antialias = node.flag("antialias"),
          .cubic_a = node.real("cubic_coeff_a", -0.75F),
          .exclude_outside = node.flag("exclude_outside"),
          .fill = node.real("extrapolation_value", 0)};
}

Binder resize(NodeReader& node) {
  if (node.opset() < 11) return upsample(node);
  const InterpolateOptions options = read_options(node);
  const Dims given_axes = node.dims("axes");
  const auto policy = static_cast<AspectPolicy>(
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
  return [=](Binding& binding) {
    // Exporters write an empty tensor for an input that they leave out.
    const auto has = [&](int i) { return binding.has_input(i) && binding.info(i).elements() > 0; };
    require(has(kScalesInput) != has(kSizesInput), "it needs either scales or sizes, and not both");
    const Shape& from = binding.info(0).shape;
    const std::vector<int> axes = resized_axes(given_axes, from.rank());
    InterpolateTarget target = has(kScalesInput)
                                   ? by_scales(from, axes, binding.reals(kScalesInput))
                                   : by_sizes(from, axes, binding.integers(kSizesInput), policy);
    if (options.coordinate_mode == CoordinateMode::kTfCropAndResize && has(kRegionInput)) {
      const std::vector<double> region = binding.reals(kRegionInput);
      require_count("roi", region.size(), 2 * axes.size());
      for (size_t i = 0; i < axes.size(); ++i) {
        target.axes[axes[i]].begin = region[i];
        target.axes[axes[i]].end = region[axes.size() + i];
      }
    }
    return bind_interpolate(binding, options, target);
  };
}

constexpr NodeType kTypes[] = {
    {"Resize", 10, 4, resize},
    {"Upsample", 7, 2, upsample},
};

}  // namespace

NodeTable resize_nodes() { return kTypes; }

}  // namespace swath::graph
