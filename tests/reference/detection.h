#pragma once

#include "reference/array.h"
#include "swath/detection.h"

namespace swath::reference {

// For boxes [B, N, 4] and scores [B, C, N].
Array non_max_suppression(const Array& boxes, const Array& scores,
                          const NonMaxSuppressionOptions& options);

// Both for NCHW.
Array roi_align(const Array& x, const Array& rois, int64_t height, int64_t width,
                const RoiAlignOptions& options);
Array roi_pool(const Array& x, const Array& rois, int64_t height, int64_t width,
               float spatial_scale);

}  // namespace swath::reference
