// Where a frame lands in the output of `Preprocess`.
#pragma once

#include <array>

#include "base/arithmetic.h"
#include "swath/preprocess.h"

namespace swath::image {

// Along one axis, the source becomes `resized` long, and its pixel 0 lands at `start` of the
// output.
struct Placement {
  int64_t resized, start, output;

  Interval covered() const {
    return {std::max<int64_t>(start, 0), std::min(start + resized, output)};
  }
  Interval kept() const { return {covered().begin - start, covered().end - start}; }
};

// Down, and then across.
std::array<Placement, 2> place_frame(Size source, Size output, const PreprocessOptions& options);

}  // namespace swath::image
