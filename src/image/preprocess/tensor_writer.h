// The last steps of `Preprocess`: from rows of 8-bit pixels to a network's input.
#pragma once

#include "kernels/color/color.h"
#include "swath/preprocess.h"

namespace swath::image {

class TensorWriter {
 public:
  // Refuses options that make no tensor.
  TensorWriter(const Context& context, Size size, const PreprocessOptions& options);

  const TensorInfo& info() const { return info_; }
  int64_t channels() const { return channels_; }
  // For each channel of the target.
  float gain(int64_t c) const { return scalings_[planes_ == 1 ? 0 : c].gains[c]; }
  float bias(int64_t c) const { return scalings_[planes_ == 1 ? 0 : c].biases[c]; }
  // Of a row that `write_row` takes, with the slack that its kernel may read.
  int64_t row_bytes() const { return size_.width * channels_ + kernels::LevelScaling::kPeriod; }

  // `spare` is as long as `pixels`, and `tensor` is dense.
  void write_row(const std::byte* pixels, std::byte* spare, int64_t y, std::byte* tensor) const;

 private:
  Size size_;
  int64_t channels_;
  int64_t planes_;
  TensorInfo info_;
  kernels::ChannelsFamily::Function channels_kernel_;
  kernels::ScaleLevelsFamily::Function scale_;
  kernels::LevelScaling scalings_[3];  // one for each plane
};

}  // namespace swath::image
