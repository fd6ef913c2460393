// How much each pixel is like a corner, from the sums of its gradients' products. The rows come one
// at a time, straight from the row pipeline's gradients.
#pragma once

#include "image/filter/filter_stages.h"
#include "kernels/features/features.h"

namespace swath::image {

inline constexpr int64_t kMaxCornerBlock = 31;

struct CornerSpec {
  // Refuses values that `op` lacks.
  void check(const char* op) const;

  int64_t block, size;
  // Harris's, or none for the smaller eigenvalue.
  std::optional<double> k;
};

// Prepared for one type of image, which is uint8 or float32.
class CornerResponse {
 public:
  CornerResponse(const Context& context, const CornerSpec& spec, DType image);

  int64_t band_count(const Context& context, const InputRows& image) const;
  int64_t scratch_bytes(const InputRows& image) const;
  const kernels::CornerFamily::Function& kernel() const { return kernel_; }

  // One thread's way down consecutive rows.
  class Band {
   public:
    Band(const CornerResponse& plan, const InputRows& image, int64_t first_row, std::byte* scratch);
    void advance(float* responses);

   private:
    const CornerResponse& plan_;
    const InputRows& image_;
    const WindowPlacement placement_;
    float* const sums_;
    int64_t next_row_, next_gradient_row_;
    RowBand gradients_;
  };

 private:
  WindowPlacement placement(const InputRows& image) const;

  int64_t size_;
  DType gradient_type_;
  kernels::CornerMeasure measure_;
  RowPipeline gradients_;
  kernels::CornerFamily::Function kernel_;
  PerChannel no_fill_;
};

// A response for each type of image.
class CornerResponses {
 public:
  CornerResponses(const Context& context, const image::CornerSpec& spec)
      : of_bytes_(context, spec, DType::kUInt8), of_floats_(context, spec, DType::kFloat32) {}

  const CornerResponse& of(DType image) const {
    return image == DType::kUInt8 ? of_bytes_ : of_floats_;
  }

 private:
  CornerResponse of_bytes_, of_floats_;
};

}  // namespace swath::image
