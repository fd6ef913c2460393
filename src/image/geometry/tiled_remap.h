// What remap and the warps share around the sampler: checks, staging, tiles and threads.
#pragma once

#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "image/geometry/sampler.h"
#include "ops/movement/copy.h"

namespace swath::image {

// Refuses an interpolation or border that the sampler lacks.
void check_options(std::string_view op, const RemapOptions& options);

// The output, when `image` is resampled to `size`.
TensorInfo check_resampling(std::string_view op, const TensorInfo& image, Size size,
                            const RemapOptions& options);

// A new output, which holds the fill if a transparent border will let that show.
Tensor new_output(const Context& context, const TensorInfo& info, const RemapOptions& options);

// One run from `image` into `out`. Both have been checked, and `out` has elements.
class Resampling {
 public:
  // Samples the pixels of `columns` in `row`, and writes them at `to`.
  using Span = FunctionRef<void(Sampler& sampler, int64_t row, Interval columns, std::byte* to)>;

  Resampling(const Context& context, const TensorView& image, const RemapOptions& options,
             Flow flow, const MutableView& out);

  const SamplerPlan& plan() const { return plan_; }

  // Covers the output, tile by tile.
  void run(Span span) const;

 private:
  const Context& context_;
  // Only for views whose rows are not dense.
  std::optional<ops::DenseInput> staged_image_;
  std::optional<ops::DenseOutput> staged_out_;
  TensorView image_;
  MutableView out_;
  SamplerPlan plan_;
};

}  // namespace swath::image
