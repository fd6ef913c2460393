// A prepared remap, a part of a row at a time, for operators that make no full-size image.
#pragma once

#include <memory>

#include "image/geometry/sampler.h"

namespace swath::image {

class CompiledMaps;

// Lives on one thread, for a task or so, and refers to `remap` and to the memory of `image`. The
// image is one that `remap.validate` accepts, with dense rows and at least one channel.
class RemapRows {
 public:
  RemapRows(const Remap& remap, const TensorView& image);

  // Writes the pixels of `columns` in the output's `row` side by side at `to`.
  void run(int64_t row, Interval columns, void* to);

 private:
  const Remap::State& state_;
  SamplerPlan plan_;
  std::shared_ptr<const CompiledMaps> compiled_;
  Scratch scratch_;
  Sampler sampler_;
};

}  // namespace swath::image
