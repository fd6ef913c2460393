// What remap and the warps share around the sampler: checks, staging, tiles and threads.
#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "image/dense_rows.h"
#include "image/geometry/sampler.h"

namespace swath::image {

// Refuses an interpolation or border that the sampler lacks.
void require_remap_options(std::string_view op, const RemapOptions& options);

// The output, when `image` is remapped to `size`.
TensorInfo check_remap(std::string_view op, const TensorInfo& image, Size size,
                       const RemapOptions& options);

// A new output, which holds the fill if a transparent border will let that show.
Tensor new_output(const Context& context, const TensorInfo& info, const RemapOptions& options);

// One run from `image` into `out`. Both have been checked, and `out` has elements.
class TiledRemap {
 public:
  // Samples the pixels of `columns` in `row`, and writes them at `to`.
  using Span = FunctionRef<void(Sampler& sampler, int64_t row, Interval columns, std::byte* to)>;

  TiledRemap(const Context& context, const TensorView& image, const RemapOptions& options,
             Flow flow, const MutableView& out);

  const SamplerPlan& plan() const { return plan_; }

  // Covers the output, tile by tile.
  void run(Span span) const;

 private:
  const Context& context_;
  InputRows image_;
  OutputRows out_;
  SamplerPlan plan_;
};

}  // namespace swath::image
