// What a `WindowFilter` is made of, and the argument checks that the filters share.
#pragma once

#include <memory>
#include <vector>

#include "base/shape_cache.h"
#include "image/filter/filter_stages.h"
#include "kernels/filter/filter3x3.h"
#include "swath/filters.h"

namespace swath {

struct WindowFilter::State {
  State(Context context, const char* name, Size window, Border border, PerChannel fill);
  virtual ~State() = default;

  // Refuses an image type that the filter lacks.
  virtual DType output_type(DType image) const = 0;
  virtual image::RowPipeline prepare(DType image) const = 0;
  // If one kernel does the whole filter, so that it needs no pipeline.
  virtual std::optional<kernels::Filter3x3Family::Problem> as_3x3(DType) const { return {}; }

  const Context context;
  const char* const name;
  const Size window;
  const Border border;
  const PerChannel fill;
  ShapeCache<DType, image::RowPipeline> pipelines;
};

namespace image {

inline constexpr int64_t kMaxWindowSide = 1023;

// One number or two, each from `least` to `kMaxWindowSide`.
Size window_size(const char* op, const char* argument, const PerAxis& size, int64_t least = 1);

// The finite numbers of a kernel or mask that has `rank` axes, in row-major order.
std::vector<double> read_window(const char* op, const char* argument, const TensorView& values,
                                int rank);

// A tap for each number that is not zero.
Stage taps_of_window(const std::vector<double>& values, int64_t width);

}  // namespace image
}  // namespace swath
