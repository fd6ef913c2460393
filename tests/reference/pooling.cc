#include "reference/pooling.h"

#include <cmath>

#include "base/dtypes.h"
#include "base/views.h"

namespace swath::reference {
namespace {

int64_t on_axis(const PerAxis& option, int axis) {
  return option.values[option.values.rank() == 1 ? 0 : axis];
}

double lowest_finite(DType dtype) {
  if (dtype == DType::kFloat16) return -65504;
  if (dtype == DType::kBFloat16) return -0x1.fep127;
  return dtype == DType::kFloat32 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023;
}

// The window over a tensor whose spatial axes start at `first`.
struct Geometry {
  Geometry(const Shape& input, const PoolOptions& o)
      : first(o.layout == Layout::kNCHW ? 2 : 1), output(input) {
    for (int a = 0; a < input.rank() - 2; ++a) {
      const int64_t length = input[first + a];
      kernel.push_back(o.kernel.values.rank() == 0 ? length : on_axis(o.kernel, a));
      stride.push_back(o.stride.values.rank() == 0 ? kernel[a] : on_axis(o.stride, a));
      const int64_t before = on_axis(o.padding.before, a);
      const int64_t slack = length + before + on_axis(o.padding.after, a) -
                            (kernel[a] - 1) * on_axis(o.dilation, a) - 1;
      const double steps = static_cast<double>(slack) / static_cast<double>(stride[a]);
      int64_t count = 1 + static_cast<int64_t>(o.ceil_mode ? std::ceil(steps) : std::floor(steps));
      if (o.ceil_mode && (count - 1) * stride[a] >= length + before) --count;
      output[first + a] = count;
    }
  }

  int first;
  Shape output;
  Dims kernel, stride;
};

// `at` is an element of `x`, and `tap` its number in the window.
int64_t index_of(const Array& x, const Dims& at, int64_t tap, IndexKind kind, int first) {
  if (kind == IndexKind::kKernel) return tap;
  if (kind == IndexKind::kSource) return x.offset(at) % product(x.shape, 1);
  const int channel_axis = first == 2 ? 1 : at.rank() - 1;
  int64_t index = kind == IndexKind::kTensor ? at[0] * x.shape[channel_axis] + at[channel_axis] : 0;
  for (int a = first; a < first + at.rank() - 2; ++a) index = index * x.shape[a] + at[a];
  return index;
}

struct Totals {
  double best = 0, sum = 0, magnitude = 0, squares = 0;
  int64_t best_tap = -1, real_taps = 0, padded_taps = 0;
  Dims best_at;
};

Totals total_window(const Array& x, const Geometry& g, const PoolOptions& o, const Dims& position) {
  Totals t;
  int64_t number = -1;
  for_each_index(g.kernel, [&](const Dims& tap) {
    ++number;
    Dims at = position;
    bool real = true;
    for (int a = 0; a < tap.rank(); ++a) {
      int64_t& i = at[g.first + a];
      i = i * g.stride[a] + tap[a] * on_axis(o.dilation, a) - on_axis(o.padding.before, a);
      if (i >= x.shape[g.first + a] + on_axis(o.padding.after, a)) return;
      real &= i >= 0 && i < x.shape[g.first + a];
    }
    ++t.padded_taps;
    if (!real) return;
    const double value = x[at] - o.input_quantization.zero_point;
    if (t.real_taps++ == 0 || value > t.best || (std::isnan(value) && !std::isnan(t.best))) {
      t.best = value;
      t.best_tap = number;
      t.best_at = at;
    }
    t.sum += value;
    t.magnitude += std::abs(value);
    t.squares += value * value;
  });
  return t;
}

}  // namespace

Pooled pool(PoolKind kind, const TensorView& view, const PoolOptions& o) {
  const Array x(view);
  const DType dtype = view.dtype();
  const Geometry g(x.shape, o);
  Pooled result{Array(g.output), Array(g.output)};
  for_each_index(g.output, [&](const Dims& position) {
    const Totals t = total_window(x, g, o, position);
    const auto count = static_cast<double>(o.count_include_pad ? t.padded_taps : t.real_taps);
    const double roundings =
        static_cast<double>(t.real_taps + 2) * (dtype == DType::kFloat64 ? 0x1p-52 : kFloatEpsilon);
    double value = o.finite ? std::max(t.best, lowest_finite(dtype)) : t.best;
    double error = 0;
    if (kind == PoolKind::kAvg) {
      value = t.sum / count;
      error = is_float(dtype) ? roundings * t.magnitude / count : 0;
    } else if (kind == PoolKind::kL2) {
      value = std::sqrt(t.squares / count);
      error = roundings * value;
    } else if (o.indices) {
      result.indices[position] =
          static_cast<double>(index_of(x, t.best_at, t.best_tap, *o.indices, g.first));
    }
    if (is_integer(dtype)) {
      // Exactly the nearest level, unless float32 arithmetic could tip a near tie.
      const Quantization to = o.output_quantization.value_or(o.input_quantization);
      const double scale = static_cast<double>(o.input_quantization.scale) / to.scale;
      if (scale != 1) error += 4 * kFloatEpsilon * std::abs(value);
      const double lowest = dtype == DType::kInt8 ? -128 : 0;
      const auto level = [&](double real) {
        return std::clamp(std::nearbyint(real * scale) + to.zero_point, lowest, lowest + 255);
      };
      const double low = level(value - error);
      const double high = level(value + error);
      value = (low + high) / 2;
      error = (high - low) / 2;
    }
    result.values.value[position] = value;
    result.values.tolerance[position] = error;
  });
  return result;
}

Array keep_maxima(const TensorView& view, const PoolOptions& options) {
  const Array x(view);
  const Geometry g(x.shape, options);
  Array kept(x.shape);
  for_each_index(g.output, [&](const Dims& position) {
    const Dims at = total_window(x, g, options, position).best_at;
    kept[at] = x[at];
  });
  return kept;
}

}  // namespace swath::reference
