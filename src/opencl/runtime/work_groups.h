// Chooses the size of a launch's work groups.
#pragma once

#include "base/function_ref.h"
#include "opencl/runtime/queue.h"

namespace swath::opencl {

// Work items along each axis.
using Range = std::array<int64_t, 3>;

// `wanted`, whose lengths are powers of two, halved until the device and the kernel allow it.
Range within_limits(const Limits& limits, const Kernel& kernel, Range wanted);

// For a kernel whose items work alone. It is the tuned size if there is one for `problem`, which
// stands for the kernel's arguments. Otherwise a device that tunes asks `seconds_with`, and any
// other goes by its limits.
Range choose_group(Queue& queue, const Kernel& kernel, const Range& range, std::string_view problem,
                   FunctionRef<double(const Range& group)> seconds_with);

}  // namespace swath::opencl
