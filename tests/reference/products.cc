#include "reference/products.h"

#include <cmath>

#include "reference/activation.h"

namespace swath::reference {
namespace {

// Rounding errors in a sum of `terms` grow like a random walk. This is many deviations of that,
// relative to the sum of the terms' magnitudes.
double sum_error(int64_t terms) { return (4 + 2 * std::sqrt(terms)) * kFloatEpsilon; }

double largest_magnitude(const Array& array) {
  double largest = 0;
  for (const double value : array.values) largest = std::max(largest, std::abs(value));
  return largest;
}

Shape spatial(const Shape& shape) { return Shape(std::span(shape.begin() + 2, shape.end())); }

int64_t count(const Shape& shape) { return TensorInfo{DType::kUInt8, shape}.elements(); }

// Nine taps, or else one line or a square of 3, 5 or 7 without a stride.
bool has_winograd_window(const Shape& kernel, const ConvOptions& options) {
  const int64_t side = *std::max_element(kernel.begin(), kernel.end()), taps = count(kernel);
  return taps == 9 ||
         ((side == 3 || side == 5 || side == 7) && (taps == side || taps == side * side) &&
          std::ranges::all_of(options.stride.values, [](int64_t s) { return s == 1; }));
}

// A convolution joins each position of its `near` side with positions of its `far` side. The plain
// one sums into the near side, and the transposed one into the far side.
Expected convolve(const Array& x, const Array& weights, const std::optional<Array>& bias,
                  const ConvOptions& options, const Shape& output, bool transposed) {
  const Shape& near = transposed ? x.shape : output;
  const Shape& far = transposed ? output : x.shape;
  const Shape kernel = spatial(weights.shape);
  const int64_t near_pixels = count(spatial(near));
  const int64_t far_pixels = count(spatial(far));
  const int64_t taps = count(kernel);
  const int64_t far_per_group = weights.shape[1];
  Array sums(output);
  Array magnitudes(output);
  int64_t near_pixel = 0;
  for_each_index(spatial(near), [&](const Dims& position) {
    int64_t tap = -1;
    for_each_index(kernel, [&](const Dims& offset) {
      ++tap;
      int64_t far_pixel = 0;
      for (int i = 0; i < kernel.rank(); ++i) {
        const int64_t at = position[i] * options.stride.values[i] +
                           offset[i] * options.dilation.values[i] -
                           options.padding.before.values[i];
        if (at < 0 || at >= far[2 + i]) return;
        far_pixel = far_pixel * far[2 + i] + at;
      }
      for (int64_t n = 0; n < near[0]; ++n) {
        for (int64_t a = 0; a < near[1]; ++a) {
          const int64_t first = a / (near[1] / options.groups) * far_per_group;
          for (int64_t b = 0; b < far_per_group; ++b) {
            const int64_t near_at = (n * near[1] + a) * near_pixels + near_pixel;
            const int64_t far_at = (n * far[1] + first + b) * far_pixels + far_pixel;
            const double term = weights.values[(a * far_per_group + b) * taps + tap] *
                                x.values[transposed ? near_at : far_at];
            sums.values[transposed ? far_at : near_at] += term;
            magnitudes.values[transposed ? far_at : near_at] += std::abs(term);
          }
        }
      }
    });
    ++near_pixel;
  });

  const int64_t terms = taps * x.shape[1] / options.groups;
  // Winograd's transforms mix all of a tile's inputs and weights, with factors of up to eight. So
  // does the FFT, with smaller ones.
  const bool may_mix =
      (has_winograd_window(kernel, options) || options.method == ConvMethod::kFft) &&
      options.method != ConvMethod::kGemm && options.method != ConvMethod::kDirect &&
      options.groups == 1;
  const double mixed =
      may_mix ? 8 * std::sqrt(terms) * largest_magnitude(x) * largest_magnitude(weights) : 0;
  for (int64_t i = 0; i < sums.size(); ++i) {
    const double start = bias ? bias->values[i / count(spatial(output)) % output[1]] : 0;
    sums.values[i] += start;
    magnitudes.values[i] = (magnitudes.values[i] + std::abs(start) + mixed) * sum_error(terms);
  }
  return activate({sums, magnitudes}, options.activation);
}

}  // namespace

Expected conv(const Array& x, const Array& weights, const std::optional<Array>& bias,
              const ConvOptions& options, const Shape& output) {
  return convolve(x, weights, bias, options, output, false);
}

Expected conv_transpose(const Array& x, const Array& weights, const std::optional<Array>& bias,
                        const ConvOptions& options, const Shape& output) {
  return convolve(x, weights, bias, options, output, true);
}

Expected matmul(const Array& a, const Array& b) {
  const int rank = std::max(a.shape.rank(), b.shape.rank());
  Shape corners = Shape::filled(rank, 1);
  for (const Shape* shape : {&a.shape, &b.shape}) {
    for (int i = 0; i < shape->rank() - 2; ++i) {
      if ((*shape)[i] != 1) corners[rank - shape->rank() + i] = (*shape)[i];
    }
  }
  Shape shape = corners;
  const int64_t rows = shape[rank - 2] = a.shape[a.shape.rank() - 2];
  const int64_t columns = shape[rank - 1] = b.shape.back();
  const int64_t depth = a.shape.back();
  const auto first_of = [&](const Array& operand, const Dims& corner) {
    Dims index = operand.shape;
    for (int i = 0; i < index.rank(); ++i) {
      index[i] = operand.shape[i] == 1 ? 0 : corner[rank - index.rank() + i];
    }
    return operand.offset(index);
  };
  Expected y{Array(shape)};
  for_each_index(corners, [&](const Dims& corner) {
    const int64_t left = first_of(a, corner);
    const int64_t right = first_of(b, corner);
    const int64_t result = y.value.offset(corner);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t j = 0; j < columns; ++j) {
          const double term = a.values[left + i * depth + k] * b.values[right + k * columns + j];
          y.value.values[result + i * columns + j] += term;
          y.tolerance.values[result + i * columns + j] += std::abs(term);
        }
      }
    }
  });
  for (double& magnitude : y.tolerance.values) magnitude *= sum_error(depth);
  return y;
}

Expected add(Expected x, const Array& addend, double alpha, double beta) {
  for_each_index(x.value.shape, [&](const Dims& index) {
    const double term = beta * addend.broadcast_at(index);
    x.value[index] = alpha * x.value[index] + term;
    // A kernel may start its sum with the term, and so round it at every step.
    x.tolerance[index] = std::abs(alpha) * x.tolerance[index] + std::abs(term) * sum_error(256);
  });
  return x;
}

Expected attention(const Array& q, const Array& k, const Array& v, const Array& mask,
                   const AttentionOptions& options) {
  const int64_t keys = k.shape[2];
  const int64_t depth = q.shape[3];
  const double scale = options.scale.value_or(1 / std::sqrt(depth));
  const double score_error =
      sum_error(depth) * std::abs(scale) * depth * largest_magnitude(q) * largest_magnitude(k);
  const Shape shape{q.shape[0], q.shape[1], q.shape[2], v.shape[3]};
  Array y(shape);
  for_each_index({shape[0], shape[1], shape[2]}, [&](const Dims& at) {
    const Dims first{k.shape[0] == 1 ? 0 : at[0], at[1] / (q.shape[1] / k.shape[1]), 0, 0};
    const int64_t query = q.offset({at[0], at[1], at[2], 0});
    const int64_t first_key = k.offset(first);
    std::vector<double> weights;
    double total = 0;
    for (int64_t j = 0; j < (options.causal ? std::min(keys, at[2] + 1) : keys); ++j) {
      double score = 0;
      for (int64_t d = 0; d < depth; ++d) {
        score += scale * q.values[query + d] * k.values[first_key + j * depth + d];
      }
      if (options.softcap != 0) score = options.softcap * std::tanh(score / options.softcap);
      total += weights.emplace_back(std::exp(score + mask.broadcast_at({at[0], at[1], at[2], j})));
    }
    const int64_t result = y.offset({at[0], at[1], at[2], 0});
    const int64_t first_value = v.offset(first);
    for (int64_t j = 0; j < std::ssize(weights) && total > 0; ++j) {
      for (int64_t d = 0; d < shape[3]; ++d) {
        y.values[result + d] += weights[j] / total * v.values[first_value + j * shape[3] + d];
      }
    }
  });
  return {y, Array(shape, (2 * score_error + 4 * sum_error(keys)) * largest_magnitude(v))};
}

}  // namespace swath::reference
