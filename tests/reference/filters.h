// Window filters, pyramids and Canny's edges, each straight from its definition.
#pragma once

#include "reference/array.h"
#include "swath/edges.h"
#include "swath/filters.h"

namespace swath::reference {

// What an image of type `dtype` holds for a real value: integers round, halves up, and saturate.
double stored_as(DType dtype, double value);

Array outer_product(const std::vector<double>& along_y, const std::vector<double>& along_x);
std::vector<double> gaussian_kernel(int64_t size, double sigma);
std::vector<double> sobel_kernel(int64_t order, int64_t size);

// The output's type is `options.dtype`, or else the image's.
Expected filter2d(const TensorView& image, const Array& kernel, const LinearOptions& options);

enum class Rank : uint8_t { kLeast, kMiddle, kGreatest };
Array rank_filter(const TensorView& image, const Array& mask, Rank rank,
                  const RankOptions& options);

Expected pyramid_down(const TensorView& image, Border border, const PerChannel& fill);
Expected pyramid_up(const TensorView& image, Size size);

Array canny(const TensorView& image, double low, double high, const CannyOptions& options);

}  // namespace swath::reference
