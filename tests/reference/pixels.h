// Operators on single samples, and an image's statistics.
#pragma once

#include "reference/array.h"
#include "swath/pixels.h"

namespace swath::reference {

// `formula(a, b)` for each pair of samples.
Array each_pair(const Array& a, const Array& b, FunctionRef<double(double, double)> formula);

Array threshold(const TensorView& image, double limit, ThresholdMode mode, double value);
Array look_up(const Array& image, const Array& table);

Array histogram(const Array& image, int64_t bins, double low, double high);
Expected equalize_histogram(const Array& image, int64_t levels);
Expected integral(const Array& image, bool squared);
Expected mean_stddev(const Array& image);

}  // namespace swath::reference
