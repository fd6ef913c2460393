// Builds the stages of filters, and chooses the arithmetic of the linear ones.
#pragma once

#include <span>
#include <vector>

#include "image/filter/row_pipeline.h"

namespace swath::image {

enum class Axis : bool { kY, kX };

// Consecutive taps into `ring`, leaving out zero weights.
Stage weighted_line(int ring, Axis axis, std::span<const double> weights);

// A line down the image's columns, and then one along the rows of its sums.
std::vector<Stage> separable_stages(std::span<const double> along_y,
                                    std::span<const double> along_x);

// Stages that combine a whole rectangle in a number of taps that grows with the logarithm of its
// sides. `may_repeat` is for a minimum or maximum, where counting a sample twice does no harm.
std::vector<Stage> rectangle_stages(Size size, bool may_repeat);

// The same for a sum. Columns of uint8 take one stage, whose cost does not grow with their height.
std::vector<Stage> box_stages(Size size, DType image);

// The smoothed derivative's weights, as whole numbers.
std::vector<double> sobel_weights(int64_t order, int64_t size);

// For an odd size. They add up to one, and a sigma of zero follows from the size.
std::vector<double> gaussian_weights(int64_t size, double sigma);

// Both of Sobel's first derivatives.
std::vector<Stage> gradient_stages(int64_t size);
inline constexpr int kDxStage = 2;
inline constexpr int kDyStage = 3;

// What the output stages make of their sums: `sum * scale / divisor + delta`.
struct Scaling {
  double scale = 1;
  double divisor = 1;
  double delta = 0;
  // Float32 that will become an integer needs the same bits on every CPU.
  bool is_rounded_later = false;
};

// Sums in 16 bits, exactly, where the image and the weights allow that: in every stage, or else in
// the first. The other sums are in float32.
RowPipeline linear_pipeline(const Context& context, DType from, DType to, std::vector<Stage> stages,
                            const Scaling& scaling = {});

}  // namespace swath::image
