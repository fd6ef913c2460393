// Corners, optical flow, oriented gradients and regions, each straight from its definition.
#pragma once

#include <array>
#include <optional>

#include "reference/array.h"
#include "swath/corners.h"
#include "swath/hog.h"
#include "swath/regions.h"

namespace swath::reference {

// Rows of y, x and score.
Array fast_corners(const Array& image, int64_t threshold, bool suppress);

// Without a `k`, the smaller eigenvalue.
Expected corner_response(const TensorView& image, int64_t block, int64_t size,
                         std::optional<double> k);

// Picks from a response.
Array good_features(const Array& response, int64_t count, double quality, double min_distance);

// The response is HWC.
Array suppress_non_maxima(const Array& response, int64_t size);

// Scharr's two slopes, y first, blended between whole places.
std::array<double, 2> scharr_slopes(const Array& image, double y, double x);

// The image is HWC.
Expected hog(const Array& image, const HogOptions& options);

int64_t otsu_threshold(const Array& image);

// Either answer passes where the mean is too near a half for float32 to round it surely.
Expected adaptive_threshold(const TensorView& image, int64_t size, double offset,
                            const AdaptiveThresholdOptions& options);

struct Regions {
  Array labels, stats, centroids;
};
Regions connected_components(const Array& image, int64_t connectivity);

}  // namespace swath::reference
