/// @file
/// Corners in an image with one channel, and the local maxima of a response.
#pragma once

#include <memory>

#include "swath/filters.h"

namespace swath {

/// The corners that `FastCorners` found.
struct Corners {
  /// Int32 `[n, 2]`: each corner's place, as (y, x).
  Tensor places;
  /// Int32 `[n]`: the highest threshold that would find each corner.
  Tensor scores;
};

/// Options for `FastCorners`.
struct FastOptions {
  /// Keeps only the corners that score higher than their eight neighbours.
  bool suppress = true;
};

/// Finds FAST corners in a uint8 image: pixels where 9 in a row, of the 16 on a circle of radius 3,
/// are all brighter or all darker than the centre by more than `threshold`. Corners come in
/// row-major order. A corner's score is the highest threshold that would find it.
class SWATH_API FastCorners {
 public:
  /// Makes a detector. Throws unless `threshold` is from 0 to 255.
  FastCorners(Context context, int64_t threshold, const FastOptions& options = {});

  /// Returns the type and shape of the most `places` that an image like this could give, or the
  /// reason why it is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Returns how many corners there are, and writes as many as fit into int32 `places` `[rows, 2]`
  /// and `scores` `[rows]`.
  int64_t run(const TensorView& image, const MutableView& places, const MutableView& scores) const;
  /// Returns all the corners, in new tensors.
  Corners operator()(const TensorView& image) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Options for `HarrisResponse`.
struct HarrisOptions {
  /// The side of the square over which the gradients' products are summed, up to 31.
  int64_t block = 3;
  /// The size of the Sobel filter: 3, 5 or 7.
  int64_t size = 3;
  /// The weight of the squared trace, from -1 to 1.
  double k = 0.04;
};

/// Computes `det(M) - k * trace(M)^2` as float32, where `M` sums the gradient's outer product over
/// a block. The image is uint8 or float32. The scale is OpenCV's, and the border is reflect101.
class SWATH_API HarrisResponse {
 public:
  /// Makes the operator. Throws if an option is out of range.
  explicit HarrisResponse(Context context, const HarrisOptions& options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Writes each pixel's response into `out`, which may share memory with `image`.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Options for `GoodFeatures`.
struct GoodFeaturesOptions {
  /// A corner's response must be above this fraction of the image's greatest.
  double quality = 0.01;
  /// A corner is dropped if one that was kept is nearer than this, in pixels.
  double min_distance = 1;
  /// The side of the square over which the gradients' products are summed, up to 31.
  int64_t block = 3;
  /// Takes Harris's response with this `k`, in place of the smaller eigenvalue.
  std::optional<double> k{};
};

/// Finds Shi and Tomasi's corners in a uint8 or float32 image, strongest first, as int32 rows of
/// (y, x).
class SWATH_API GoodFeatures {
 public:
  /// Makes a detector that finds at most `count` corners. Throws if an argument is out of range.
  GoodFeatures(Context context, int64_t count, const GoodFeaturesOptions& options = {});

  /// Returns the type and shape of `places`, with room for the most corners that an image like this
  /// could give, or the reason why it is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Writes the `n` corners into the first rows of `places`, and returns `n`. `places` must have
  /// the shape that `validate` gives.
  int64_t run(const TensorView& image, const MutableView& places) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Keeps each sample of uint8, uint16 or float32 that is the greatest in the square around it, and
/// makes the others zero. Of equals, the last in row-major order is the greatest, and NaN is the
/// least.
struct SWATH_API SuppressNonMaxima : WindowFilter {
  /// Makes the filter for a square whose side, `size`, is odd.
  explicit SuppressNonMaxima(Context context, int64_t size = 3);
};

/// Runs a `FastCorners` once, into new tensors.
inline Corners fast_corners(const Context& context, const TensorView& image, int64_t threshold,
                            const FastOptions& options = {}) {
  return FastCorners(context, threshold, options)(image);
}

/// Runs a `HarrisResponse` once, into a new tensor.
inline Tensor harris_response(const Context& context, const TensorView& image,
                              const HarrisOptions& options = {}) {
  return evaluate(HarrisResponse(context, options), image);
}

/// Runs a `GoodFeatures` once, and returns an int32 `[n, 2]` tensor of the corners that it found.
SWATH_API Tensor good_features(const Context& context, const TensorView& image, int64_t count,
                               const GoodFeaturesOptions& options = {});

/// Runs a `SuppressNonMaxima` once, into a new tensor.
inline Tensor suppress_non_maxima(const Context& context, const TensorView& response,
                                  int64_t size = 3) {
  return SuppressNonMaxima(context, size)(response);
}

}  // namespace swath
