#include "reference/filters.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace swath::reference {
namespace {

// Walks back into the image one step at a time. -1 stands for the fill.
int64_t inside(int64_t i, int64_t length, Border border) {
  while (i < 0 || i >= length) {
    if (border == Border::kConstant) return -1;
    if (border == Border::kReplicate || length == 1) return i < 0 ? 0 : length - 1;
    if (border == Border::kWrap)
      i += i < 0 ? length : -length;
    else if (border == Border::kReflect)
      i = i < 0 ? -i - 1 : 2 * length - 1 - i;
    else
      i = i < 0 ? -i : 2 * length - 2 - i;
  }
  return i;
}

// Calls `visit(element, samples)` with each element's window, in row-major order.
void for_each_window(const TensorView& image, const Shape& window, Border border,
                     const PerChannel& fill,
                     FunctionRef<void(int64_t, const std::vector<double>&)> visit) {
  const Array x(image);
  const int64_t height = x.shape[0], width = x.shape[1];
  const int64_t channels = image.rank() == 3 ? x.shape[2] : 1;
  std::vector<double> samples(window[0] * window[1]);
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t c = i % channels, left = i / channels % width - window[1] / 2,
                  top = i / channels / width - window[0] / 2;
    const double outside = stored_as(image.dtype(), fill[c]);
    for (int64_t dy = 0; dy < window[0]; ++dy) {
      const int64_t row = inside(top + dy, height, border);
      for (int64_t dx = 0; dx < window[1]; ++dx) {
        const int64_t column = inside(left + dx, width, border);
        samples[dy * window[1] + dx] =
            row < 0 || column < 0 ? outside : x.values[(row * width + column) * channels + c];
      }
    }
    visit(i, samples);
  }
}

bool is_whole(double value) { return value == std::floor(value); }

// The top left corner of `size`, after keeping every `step`th row and column.
Expected subsampled(const Expected& full, Size size, int64_t step) {
  Shape shape = full.value.shape;
  shape[0] = size.height;
  shape[1] = size.width;
  Expected part{Array(shape)};
  for_each_index(shape, [&](const Dims& index) {
    Dims source = index;
    source[0] *= step;
    source[1] *= step;
    part.value[index] = full.value[source];
    part.tolerance[index] = full.tolerance[source];
  });
  return part;
}

Array binomial_kernel(double gain) {
  std::vector<double> line{1, 4, 6, 4, 1};
  for (double& weight : line) weight *= gain / 16;
  return outer_product(line, line);
}

}  // namespace

double stored_as(DType dtype, double value) {
  if (dtype == DType::kFloat32) return static_cast<float>(value);
  if (std::isnan(value)) return 0;
  const double least = dtype == DType::kInt16 ? -32768 : 0;
  return std::clamp(std::floor(value + 0.5), least, least + (dtype == DType::kUInt8 ? 255 : 65535));
}

Array outer_product(const std::vector<double>& along_y, const std::vector<double>& along_x) {
  std::vector<double> values;
  for (const double y : along_y) {
    for (const double x : along_x) values.push_back(y * x);
  }
  return {{std::ssize(along_y), std::ssize(along_x)}, values};
}

std::vector<double> gaussian_kernel(int64_t size, double sigma) {
  std::vector<double> weights;
  double total = 0;
  for (int64_t i = -size / 2; i <= size / 2; ++i) {
    total += weights.emplace_back(std::exp(-static_cast<double>(i * i) / (2 * sigma * sigma)));
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

std::vector<double> sobel_kernel(int64_t order, int64_t size) {
  const std::vector<std::vector<double>> by_size_and_order[] = {
      {{1}, {-1, 0, 1}, {1, -2, 1}},
      {{1, 2, 1}, {-1, 0, 1}, {1, -2, 1}},
      {{1, 4, 6, 4, 1}, {-1, -2, 0, 2, 1}, {1, 0, -2, 0, 1}},
      {{1, 6, 15, 20, 15, 6, 1}, {-1, -4, -5, 0, 5, 4, 1}, {1, 2, -1, -4, -1, 2, 1}}};
  return by_size_and_order[size / 2].at(order);
}

Expected filter2d(const TensorView& image, const Array& kernel, const LinearOptions& options) {
  const DType to = options.dtype.value_or(image.dtype());
  const bool in_256ths = image.dtype() != DType::kFloat32 && options.scale == 1 &&
                         is_whole(options.delta) &&
                         std::all_of(kernel.values.begin(), kernel.values.end(),
                                     [](double w) { return is_whole(w * 256); });
  Expected expected{Array(image.shape())};
  for_each_window(image, kernel.shape, options.border, options.fill,
                  [&](int64_t i, const std::vector<double>& samples) {
                    double sum = options.delta, magnitude = std::abs(options.delta) + 1;
                    for (size_t t = 0; t < samples.size(); ++t) {
                      sum += options.scale * kernel.values[t] * samples[t];
                      magnitude += std::abs(options.scale * kernel.values[t] * samples[t]);
                    }
                    // Float32 holds small sums of 256ths exactly, so then even ties must round as
                    // promised.
                    const double error =
                        in_256ths && magnitude < 32768
                            ? 0
                            : static_cast<double>(samples.size() + 6) * kFloatEpsilon * magnitude;
                    const bool rounds = to != DType::kFloat32;
                    expected.value.values[i] = rounds ? stored_as(to, sum) : sum;
                    expected.tolerance.values[i] =
                        rounds ? stored_as(to, sum + error) - stored_as(to, sum - error) : error;
                  });
  return expected;
}

Array rank_filter(const TensorView& image, const Array& mask, Rank rank,
                  const RankOptions& options) {
  Array out(image.shape());
  std::vector<double> numbers;
  for_each_window(image, mask.shape, options.border, options.fill,
                  [&](int64_t i, const std::vector<double>& samples) {
                    numbers.clear();
                    size_t count = 0;
                    for (size_t t = 0; t < samples.size(); ++t) {
                      if (mask.values[t] == 0) continue;
                      ++count;
                      if (!std::isnan(samples[t])) numbers.push_back(samples[t]);
                    }
                    // NaN comes after every number, and also wins a minimum.
                    const size_t place = rank == Rank::kMiddle ? count / 2
                                         : rank == Rank::kLeast && numbers.size() == count
                                             ? 0
                                             : count - 1;
                    out.values[i] = NAN;
                    if (place >= numbers.size()) return;
                    std::nth_element(numbers.begin(), numbers.begin() + static_cast<int64_t>(place),
                                     numbers.end());
                    out.values[i] = numbers[place];
                  });
  return out;
}

Expected pyramid_down(const TensorView& image, Border border, const PerChannel& fill) {
  const Expected blurred = filter2d(image, binomial_kernel(1), {.border = border, .fill = fill});
  return subsampled(blurred, {(image.shape()[0] + 1) / 2, (image.shape()[1] + 1) / 2}, 2);
}

Expected pyramid_up(const TensorView& image, Size size) {
  const Array x(image);
  Shape doubled = x.shape;
  doubled[0] *= 2;
  doubled[1] *= 2;
  Array spread(doubled);
  for_each_index(x.shape, [&](const Dims& index) {
    Dims target = index;
    target[0] *= 2;
    target[1] *= 2;
    spread[target] = x[index];
  });
  return subsampled(filter2d(spread.to_tensor(image.dtype()), binomial_kernel(2), {}), size, 1);
}

Array canny(const TensorView& image, double low, double high, const CannyOptions& options) {
  const int64_t height = image.shape()[0], width = image.shape()[1];
  const double scale = options.size == 7 ? 1 / 16.0 : 1;
  const LinearOptions linear{DType::kInt16, scale, 0, options.border, options.fill};
  const auto smooth = sobel_kernel(0, options.size), slope = sobel_kernel(1, options.size);
  const auto dx = filter2d(image, outer_product(smooth, slope), linear).value.values;
  const auto dy = filter2d(image, outer_product(slope, smooth), linear).value.values;
  const auto is_inside = [&](int64_t y, int64_t x) {
    return y >= 0 && y < height && x >= 0 && x < width;
  };
  const auto length = [&](int64_t y, int64_t x) {
    if (!is_inside(y, x)) return 0.0;
    const double a = dx[y * width + x], b = dy[y * width + x];
    return (options.norm == GradientNorm::kL1 ? std::abs(a) + std::abs(b)
                                              : std::sqrt(a * a + b * b)) /
           scale;
  };
  const auto is_ridge = [&](int64_t y, int64_t x) {
    const double a = dx[y * width + x], b = dy[y * width + x], here = length(y, x);
    const double tangent =
        std::round((std::numbers::sqrt2 - 1) * 32768) / 32768;  // of 22.5 degrees
    if (std::abs(b) < std::abs(a) * tangent)
      return here > length(y, x - 1) && here >= length(y, x + 1);
    if (std::abs(b) > std::abs(a) * (tangent + 2))
      return here > length(y - 1, x) && here >= length(y + 1, x);
    const int64_t side = a * b < 0 ? -1 : 1;
    return here > length(y - 1, x - side) && here > length(y + 1, x + side);
  };

  Array edges(image.shape());
  std::vector<int64_t> found;
  const auto accept = [&](int64_t y, int64_t x, double limit) {
    if (!is_inside(y, x) || edges.values[y * width + x] != 0 || length(y, x) <= limit ||
        !is_ridge(y, x))
      return;
    edges.values[y * width + x] = 255;
    found.push_back(y * width + x);
  };
  for (int64_t i = 0; i < height * width; ++i) accept(i / width, i % width, high);
  for (size_t next = 0; next < found.size(); ++next) {
    for (int64_t n = 0; n < 9; ++n)
      accept(found[next] / width + n / 3 - 1, found[next] % width + n % 3 - 1, low);
  }
  return edges;
}

}  // namespace swath::reference
