#include "reference/features.h"

#include <cmath>
#include <numbers>

#include "base/border.h"
#include "reference/filters.h"

namespace swath::reference {
namespace {

// Of an HW or HWC image.
double reflected_sample(const Array& image, int64_t y, int64_t x, int64_t channel = 0) {
  const int64_t channels = image.shape.rank() == 3 ? image.shape[2] : 1;
  const int64_t row = border_index(y, image.shape[0], Border::kReflect101);
  const int64_t column = border_index(x, image.shape[1], Border::kReflect101);
  return image.values[(row * image.shape[1] + column) * channels + channel];
}

bool lies_in(const Array& image, int64_t y, int64_t x, int64_t margin = 0) {
  return y >= margin && y < image.shape[0] - margin && x >= margin && x < image.shape[1] - margin;
}

// Calls `visit(y, x)` for the others in the square that reaches `reach` around a pixel.
template <class Visitor>
void for_each_around(const Array& image, int64_t y, int64_t x, int64_t reach,
                     const Visitor& visit) {
  for (int64_t v = y - reach; v <= y + reach; ++v) {
    for (int64_t u = x - reach; u <= x + reach; ++u) {
      if (lies_in(image, v, u) && (v != y || u != x)) visit(v, u);
    }
  }
}

// The highest threshold at which a pixel is a corner, or less than zero.
double fast_score(const Array& image, int64_t y, int64_t x) {
  constexpr int kAcross[16] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
  double rises[16], best = 0;
  for (int i = 0; i < 16; ++i) {
    rises[i] = image[{y + kAcross[(i + 4) % 16], x + kAcross[i]}] - image[{y, x}];
  }
  for (int arc = 0; arc < 32; ++arc) {
    double least = 255;
    for (int i = 0; i < 9; ++i)
      least = std::min(least, (arc < 16 ? 1 : -1) * rises[(arc + i) % 16]);
    best = std::max(best, least);
  }
  return best - 1;
}

// The gradient's length and its angle in half turns, in a pixel's steepest channel. Float32 decides
// which that is.
std::array<double, 2> polar_gradient(const Array& image, int64_t y, int64_t x, bool gamma) {
  float dx = 0, dy = 0;
  for (int64_t c = 0; c < image.shape[2]; ++c) {
    const auto level = [&](int64_t v, int64_t u) {
      const auto sample = static_cast<float>(reflected_sample(image, v, u, c));
      return gamma ? std::sqrt(sample) : sample;
    };
    const float across = level(y, x + 1) - level(y, x - 1),
                down = level(y + 1, x) - level(y - 1, x);
    if (across * across + down * down > dx * dx + dy * dy) dx = across, dy = down;
  }
  return {std::hypot(double{dx}, double{dy}),
          std::atan2(double{dy}, double{dx}) / std::numbers::pi};
}

}  // namespace

Array fast_corners(const Array& image, int64_t threshold, bool suppress) {
  Array scores(image.shape, -1);
  for_each_index(image.shape, [&](const Dims& at) {
    const double score = lies_in(image, at[0], at[1], 3) ? fast_score(image, at[0], at[1]) : -1;
    if (score >= static_cast<double>(threshold)) scores[at] = score;
  });
  std::vector<double> rows;
  for_each_index(image.shape, [&](const Dims& at) {
    bool stays = scores[at] >= 0;
    for_each_around(image, at[0], at[1], stays && suppress ? 1 : 0, [&](int64_t y, int64_t x) {
      stays = stays && scores[at] > std::max(scores[{y, x}], 0.0);
    });
    if (!stays) return;
    rows.insert(rows.end(), {static_cast<double>(at[0]), static_cast<double>(at[1]), scores[at]});
  });
  return {{std::ssize(rows) / 3, 3}, rows};
}

Expected corner_response(const TensorView& image, int64_t block, int64_t size,
                         std::optional<double> k) {
  const bool is_bytes = image.dtype() == DType::kUInt8;
  const LinearOptions options{
      .dtype = DType::kFloat32,
      .scale = 1 / static_cast<double>((block << (size - 1)) * (is_bytes ? 255 : 1))};
  const std::vector<double> smooth = sobel_kernel(0, size), slope = sobel_kernel(1, size);
  const Expected dx = filter2d(image, outer_product(smooth, slope), options);
  const Expected dy = filter2d(image, outer_product(slope, smooth), options);
  Expected response(Array(image.shape()));
  for_each_index(image.shape(), [&](const Dims& at) {
    double xx = 0, xy = 0, yy = 0, error = 0;
    for (int64_t i = 0; i < block * block; ++i) {
      const auto near = [&](const Array& plane) {
        return reflected_sample(plane, at[0] + i / block - block / 2,
                                at[1] + i % block - block / 2);
      };
      const double x = near(dx.value), y = near(dy.value);
      xx += x * x, xy += x * y, yy += y * y;
      const double doubt = is_bytes ? 0 : near(dx.tolerance) + near(dy.tolerance);
      error += doubt * (2 * std::hypot(x, y) + doubt);
    }
    const double trace = xx + yy;
    error += static_cast<double>(2 * block + 6) * kFloatEpsilon * trace + 1e-20;
    response.value[at] =
        k ? xx * yy - xy * xy - *k * trace * trace : trace / 2 - std::hypot((xx - yy) / 2, xy);
    response.tolerance[at] = 2 * error * (k ? trace + error : 1);
  });
  return response;
}

Array good_features(const Array& response, int64_t count, double quality, double min_distance) {
  const double least = quality * *std::max_element(response.values.begin(), response.values.end());
  std::vector<std::tuple<double, double, double>> peaks;
  for_each_index(response.shape, [&](const Dims& at) {
    bool is_peak = response[at] > std::max(least, 0.0) && lies_in(response, at[0], at[1], 1);
    for_each_around(response, at[0], at[1], 1, [&](int64_t y, int64_t x) {
      is_peak = is_peak && response[at] >= response[{y, x}];
    });
    if (is_peak) peaks.emplace_back(response[at], at[0], at[1]);
  });
  std::sort(peaks.begin(), peaks.end(), std::greater());
  std::vector<double> kept;
  for (const auto& [strength, y, x] : peaks) {
    bool is_apart = std::ssize(kept) / 2 < count;
    for (size_t i = 0; i < kept.size(); i += 2) {
      is_apart = is_apart && std::hypot(kept[i] - y, kept[i + 1] - x) >= min_distance;
    }
    if (is_apart) kept.insert(kept.end(), {y, x});
  }
  return {{std::ssize(kept) / 2, 2}, kept};
}

Array suppress_non_maxima(const Array& response, int64_t size) {
  Array kept(response.shape);
  for_each_index(response.shape, [&](const Dims& at) {
    const double own = response[at];
    bool stays = !std::isnan(own);
    for_each_around(response, at[0], at[1], size / 2, [&](int64_t y, int64_t x) {
      const double other = response[{y, x, at[2]}];
      if (other > own || (other == own && std::pair(y, x) > std::pair(at[0], at[1]))) stays = false;
    });
    if (stays) kept[at] = own;
  });
  return kept;
}

std::array<double, 2> scharr_slopes(const Array& image, double y, double x) {
  const auto top = static_cast<int64_t>(y), left = static_cast<int64_t>(x);
  const double down = y - std::floor(y), across = x - std::floor(x);
  const auto blend = [&](int64_t v, int64_t u) {
    const auto row = [&](int64_t at) {
      return std::lerp(image[{at, left + u}], image[{at, left + u + 1}], across);
    };
    return std::lerp(row(top + v), row(top + v + 1), down);
  };
  std::array<double, 2> slopes{};
  for (const int64_t i : {-1, 0, 1}) {
    slopes[0] += (i == 0 ? 10 : 3) * (blend(1, i) - blend(-1, i));
    slopes[1] += (i == 0 ? 10 : 3) * (blend(i, 1) - blend(i, -1));
  }
  return slopes;
}

Expected hog(const Array& image, const HogOptions& options) {
  const int64_t cell = options.cell, block = options.block, bins = options.bins;
  const int64_t side = cell * block, length = block * block * bins;
  const auto blocks_along = [&](int axis) {
    return std::max<int64_t>(image.shape[axis] / cell - block + 1, 0);
  };
  Array blocks({blocks_along(0), blocks_along(1), block, block, bins});
  const auto weight = [&](int64_t pixel, int64_t index) {
    const auto place = static_cast<double>(pixel), centre = static_cast<double>(side) / 2;
    const double in_cells = (place + 0.5) / static_cast<double>(cell) - 0.5;
    return std::max(1 - std::abs(in_cells - static_cast<double>(index)), 0.0) *
           std::exp(-2 * std::pow((place - centre) / centre, 2));
  };
  Array weights({side, block});
  for_each_index(weights.shape, [&](const Dims& at) { weights[at] = weight(at[0], at[1]); });
  for_each_index({blocks_along(0), blocks_along(1)}, [&](const Dims& at) {
    const std::span votes(&blocks[{at[0], at[1], 0, 0, 0}], length);
    for (int64_t pixel = 0; pixel < side * side; ++pixel) {
      const int64_t y = pixel / side, x = pixel % side;
      const auto [strength, angle] =
          polar_gradient(image, at[0] * cell + y, at[1] * cell + x, options.gamma);
      const double place = (angle + 2) * static_cast<double>(bins) - 0.5;
      const auto lower = static_cast<int64_t>(place);
      const double upper_share = place - std::floor(place);
      for (int64_t i = 0; i < block * block; ++i) {
        const double vote = strength * weights.values[y * block + i / block] *
                            weights.values[x * block + i % block];
        votes[i * bins + lower % bins] += vote * (1 - upper_share);
        votes[i * bins + (lower + 1) % bins] += vote * upper_share;
      }
    }
    for (const auto& [margin, cap] :
         {std::pair(0.1 * static_cast<double>(length), 0.2), {1e-3, 1}}) {
      double squares = 0;
      for (const double vote : votes) squares += vote * vote;
      for (double& vote : votes) vote = std::min(vote / (std::sqrt(squares) + margin), cap);
    }
  });
  // An angle is good to a few rounding errors of a half turn, and the cap magnifies that fivefold.
  return {blocks, Array(blocks.shape, static_cast<double>(20 * bins + 4 * cell) * kFloatEpsilon)};
}

int64_t otsu_threshold(const Array& image) {
  std::vector<double> limits = image.values;
  std::sort(limits.begin(), limits.end());
  limits.erase(std::unique(limits.begin(), limits.end()), limits.end());
  double best = 0, least = INFINITY;
  // The best limit leaves the least variance within the two classes.
  for (size_t i = 0; i + 1 < limits.size(); ++i) {
    double sums[2] = {}, counts[2] = {}, squares = 0;
    for (const double value : image.values) {
      sums[value > limits[i] ? 1 : 0] += value;
      counts[value > limits[i] ? 1 : 0] += 1;
      squares += value * value;
    }
    const double within = squares - sums[0] * sums[0] / counts[0] - sums[1] * sums[1] / counts[1];
    if (within < least) least = within, best = limits[i];
  }
  return static_cast<int64_t>(best);
}

Expected adaptive_threshold(const TensorView& image, int64_t size, double offset,
                            const AdaptiveThresholdOptions& options) {
  const bool is_mean = options.method == AdaptiveMethod::kMean;
  const bool is_exact = is_mean || size <= 7;
  const std::vector<double> line =
      is_mean     ? std::vector(size, 1 / static_cast<double>(size))
      : size == 3 ? std::vector{1 / 4.0, 2 / 4.0, 1 / 4.0}
      : size == 5 ? std::vector{1 / 16.0, 4 / 16.0, 6 / 16.0, 4 / 16.0, 1 / 16.0}
                  : gaussian_kernel(size, 0.15 * static_cast<double>(size) + 0.35);
  const Array means = filter2d(image, outer_product(line, line),
                               {.dtype = DType::kFloat32, .border = Border::kReplicate})
                          .value;
  Expected result{Array(image)};
  for (int64_t i = 0; i < means.size(); ++i) {
    const double sample = result.value.values[i];
    const auto verdict = [&](double mean) {
      const bool is_set = options.mode == ThresholdMode::kBinary
                              ? sample > std::nearbyint(mean) - std::ceil(offset)
                              : sample <= std::nearbyint(mean) - std::floor(offset);
      return is_set ? options.value : 0;
    };
    const double mean = means.values[i], doubt = is_exact ? 0 : 1e-4;
    result.value.values[i] = verdict(mean);
    result.tolerance.values[i] = std::abs(verdict(mean + doubt) - verdict(mean - doubt));
  }
  return result;
}

Regions connected_components(const Array& image, int64_t connectivity) {
  Array labels(image.shape);
  int64_t count = 1;
  const int64_t rows = connectivity == 8 ? 2 : 1;
  for_each_index({ceil_div(image.shape[0], rows), image.shape[1], rows}, [&](const Dims& at) {
    std::vector<std::pair<int64_t, int64_t>> waiting;
    const auto reach = [&](int64_t y, int64_t x) {
      if (!lies_in(image, y, x) || image[{y, x}] == 0 || labels[{y, x}] != 0) return;
      labels[{y, x}] = static_cast<double>(count);
      waiting.emplace_back(y, x);
    };
    reach(at[0] * rows + at[2], at[1]);
    if (waiting.empty()) return;
    for (size_t next = 0; next < waiting.size(); ++next) {
      const int64_t y = waiting[next].first, x = waiting[next].second;
      for_each_around(image, y, x, 1, [&](int64_t v, int64_t u) {
        if (connectivity == 8 || v == y || u == x) reach(v, u);
      });
    }
    ++count;
  });
  Regions regions{labels, Array({count, 5}), Array({count, 2})};
  for_each_index(image.shape, [&](const Dims& at) {
    const auto label = static_cast<int64_t>(labels[at]);
    double* const stats = &regions.stats[{label, 0}];
    for (const int axis : {0, 1}) {
      const auto place = static_cast<double>(at[axis]);
      const double end = std::max(stats[axis] + stats[2 + axis], place + 1);
      stats[axis] = stats[4] == 0 ? place : std::min(stats[axis], place);
      stats[2 + axis] = end - stats[axis];
      regions.centroids[{label, axis}] += place;
    }
    ++stats[4];
  });
  for_each_index({count, 2}, [&](const Dims& at) {
    regions.centroids[at] /= regions.stats[{at[0], 4}];
  });
  return regions;
}

}  // namespace swath::reference
