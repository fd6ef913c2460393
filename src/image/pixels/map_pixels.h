// The driver of the operators that work on each sample alone.
#pragma once

#include "kernels/pixels/pixels.h"
#include "swath/image.h"

namespace swath::image {

// The images have one shape, and may share memory in any way. Give a lone input as both `a` and
// `b`.
void map_pixels(const Context& context, kernels::PixelOp op, const TensorView& a,
                const TensorView& b, const MutableView& out,
                const kernels::PixelParameters& parameters = {});

// `table` is dense, and has a column for each of `table_channels`, which is 1 or the image's.
void look_up_pixels(const Context& context, const TensorView& image, const void* table,
                    int64_t table_channels, const MutableView& out);

}  // namespace swath::image
