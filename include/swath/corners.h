// Corners in an image with one channel, and the local maxima of a response.
#pragma once

#include <memory>

#include "swath/filters.h"

namespace swath {

struct Corners {
  /// Int32 `[n, 2]`, as (y, x).
  Tensor places;
  /// Int32 `[n]`.
  Tensor scores;
};

struct FastOptions {
  /// Keeps only the corners that score higher than their eight neighbours.
  bool suppress = true;
};

/// The pixels of a uint8 image where 9 in a row, of the 16 on a circle of radius 3, are all
/// brighter or all darker than the centre by more than `threshold`. They come in row-major order. A
/// corner's score is the highest threshold that would find it.
class SWATH_API FastCorners {
 public:
  FastCorners(Context context, int64_t threshold, const FastOptions& options = {});

  /// Describes the most places that an image like this could give.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Returns how many corners there are, and writes as many as the outputs have rows for.
  int64_t run(const TensorView& image, const MutableView& places, const MutableView& scores) const;
  /// Runs into new tensors.
  Corners operator()(const TensorView& image) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct HarrisOptions {
  /// The side of the square over which the gradients' products are summed, up to 31.
  int64_t block = 3;
  /// Of the Sobel filter: 3, 5 or 7.
  int64_t size = 3;
  double k = 0.04;
};

/// `det(M) - k * trace(M)^2` as float32, where `M` sums the gradient's outer product over a block.
/// The image is uint8 or float32. The scale is OpenCV's, and the border is reflect101.
class SWATH_API HarrisResponse {
 public:
  explicit HarrisResponse(Context context, const HarrisOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct GoodFeaturesOptions {
  /// A corner's response must be above this share of the image's greatest.
  double quality = 0.01;
  /// A corner is dropped if one that was kept is nearer than this.
  double min_distance = 1;
  /// As in `HarrisOptions`.
  int64_t block = 3;
  /// Takes Harris's response with this `k`, in place of the smaller eigenvalue.
  std::optional<double> k{};
};

/// Shi and Tomasi's corners in a uint8 or float32 image, strongest first: at most `count` int32
/// rows of (y, x).
class SWATH_API GoodFeatures {
 public:
  GoodFeatures(Context context, int64_t count, const GoodFeaturesOptions& options = {});

  /// Describes the largest output that an image like this could give.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Fills the first `n` rows of that output, and returns `n`.
  int64_t run(const TensorView& image, const MutableView& places) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Keeps each sample of uint8, uint16 or float32 that is the greatest in the square around it, and
/// makes the others zero. Of equals, the last in row-major order is the greatest, and NaN is the
/// least. `size` is odd.
struct SWATH_API SuppressNonMaxima : WindowFilter {
  explicit SuppressNonMaxima(Context context, int64_t size = 3);
};

inline Corners fast_corners(const Context& context, const TensorView& image, int64_t threshold,
                            const FastOptions& options = {}) {
  return FastCorners(context, threshold, options)(image);
}

inline Tensor harris_response(const Context& context, const TensorView& image,
                              const HarrisOptions& options = {}) {
  return evaluate(HarrisResponse(context, options), image);
}

SWATH_API Tensor good_features(const Context& context, const TensorView& image, int64_t count,
                               const GoodFeaturesOptions& options = {});

inline Tensor suppress_non_maxima(const Context& context, const TensorView& response,
                                  int64_t size = 3) {
  return SuppressNonMaxima(context, size)(response);
}

}  // namespace swath
