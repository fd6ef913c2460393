#include "reference/pixels.h"

#include <cmath>

#include "reference/filters.h"

namespace swath::reference {
namespace {

constexpr double kDoubleEpsilon = 0x1p-53;

int64_t channels_of(const Array& image) { return image.shape.rank() == 3 ? image.shape[2] : 1; }

}  // namespace

Array each_pair(const Array& a, const Array& b, FunctionRef<double(double, double)> formula) {
  Array out(a.shape);
  for (int64_t i = 0; i < a.size(); ++i) out.values[i] = formula(a.values[i], b.values[i]);
  return out;
}

Array threshold(const TensorView& image, double limit, ThresholdMode mode, double value) {
  Array out(image);
  const double cap = image.dtype() == DType::kFloat32 ? limit : std::floor(limit);
  for (double& x : out.values) {
    const double if_above[] = {value, 0, cap, x, 0};
    const double otherwise[] = {0, value, x, 0, x};
    x = stored_as(image.dtype(), (x > limit ? if_above : otherwise)[static_cast<int>(mode)]);
  }
  return out;
}

Array look_up(const Array& image, const Array& table) {
  const int64_t columns = table.size() / table.shape[0];
  Array out(image.shape);
  for (int64_t i = 0; i < image.size(); ++i) {
    out.values[i] = table.values[static_cast<int64_t>(image.values[i]) * columns + i % columns];
  }
  return out;
}

Array histogram(const Array& image, int64_t bins, double low, double high) {
  const int64_t channels = channels_of(image);
  Array counts(image.shape.rank() == 3 ? Shape{channels, bins} : Shape{bins});
  for (int64_t i = 0; i < image.size(); ++i) {
    const double x = image.values[i];
    if (!(x >= low && x < high)) continue;
    ++counts.values[i % channels * bins +
                    static_cast<int64_t>((x - low) * static_cast<double>(bins) / (high - low))];
  }
  return counts;
}

Expected equalize_histogram(const Array& image, int64_t levels) {
  const int64_t channels = channels_of(image);
  const Array counts = histogram(image, levels, 0, static_cast<double>(levels));
  Expected out{Array(image.shape)};
  for (int64_t c = 0; c < channels; ++c) {
    std::vector<double> up_to(levels);
    double total = 0, darkest = 0;
    for (int64_t level = 0; level < levels; ++level) {
      up_to[level] = total += counts.values[c * levels + level];
      if (darkest == 0) darkest = total;
    }
    for (int64_t i = c; i < image.size(); i += channels) {
      const double x = image.values[i];
      const double share = (up_to[static_cast<int64_t>(x)] - darkest) / (total - darkest);
      out.value.values[i] = total == darkest ? x : share * static_cast<double>(levels - 1);
      out.tolerance.values[i] = 0.5 + 3 * kFloatEpsilon * out.value.values[i];
    }
  }
  return out;
}

Expected integral(const Array& image, bool squared) {
  const int64_t height = image.shape[0], width = image.shape[1], channels = channels_of(image);
  Shape shape = image.shape;
  ++shape[0];
  ++shape[1];
  Expected out{Array(shape)};
  const int64_t pitch = (width + 1) * channels;
  for (int64_t c = 0; c < channels; ++c) {
    double error = 0;  // stays zero for whole numbers, whose sums are exact
    for (int64_t y = 0; y < height; ++y) {
      double along_row = 0;
      for (int64_t x = 0; x < width; ++x) {
        const double sample = image.values[(y * width + x) * channels + c];
        const double term = squared ? sample * sample : sample;
        if (term != std::floor(term))
          error += 2 * static_cast<double>(height + width) * kDoubleEpsilon * std::abs(term);
        along_row += term;
        const int64_t at = (y + 1) * pitch + (x + 1) * channels + c;
        out.value.values[at] = out.value.values[at - pitch] + along_row;
        out.tolerance.values[at] = error;
      }
    }
  }
  return out;
}

Expected mean_stddev(const Array& image) {
  const int64_t channels = channels_of(image);
  const auto pixels = static_cast<double>(image.shape[0] * image.shape[1]);
  Expected out{Array(image.shape.rank() == 3 ? Shape{2, channels} : Shape{2})};
  for (int64_t c = 0; c < channels; ++c) {
    double sum = 0, squares = 0;
    for (int64_t i = c; i < image.size(); i += channels) sum += image.values[i];
    const double mean = sum / pixels;
    for (int64_t i = c; i < image.size(); i += channels)
      squares += (image.values[i] - mean) * (image.values[i] - mean);
    const double deviation = std::sqrt(squares / pixels);
    out.value.values[c] = mean;
    out.value.values[channels + c] = deviation;
    out.tolerance.values[c] = out.tolerance.values[channels + c] =
        1e-11 * (std::abs(mean) + deviation);
  }
  return out;
}

}  // namespace swath::reference
