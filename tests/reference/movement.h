// Each reference says, for one output element, which input element it is.
#pragma once

#include <vector>

#include "reference/array.h"
#include "swath/indexing.h"
#include "swath/movement.h"
#include "swath/shuffle.h"

namespace swath::reference {

// Axes count from 0 here, and images are NCHW.
Array concat(const std::vector<Array>& parts, int axis);
Array slice(const Array& x, int axis, int64_t start, int64_t stop, int64_t step);
Array transpose(const Array& x, const Dims& order);
Array pad(const Array& x, const PadOptions& options);
Array tile(const Array& x, const Dims& repeats);
Array channel_shuffle(const Array& x, int64_t groups);
Array space_to_depth(const Array& x, int64_t block, DepthOrder order);
Array space_to_batch(const Array& x, int64_t block_height, int64_t block_width);
Array gather(const Array& x, const Array& indices, int axis, Indexing indexing);
Array scatter(const Array& x, const Array& indices, const Array& updates,
              const ScatterOptions& options, bool integers);

}  // namespace swath::reference
