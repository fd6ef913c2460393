// Operators on single samples, and statistics.
#include "swath/pixels.h"

#include <nanobind/stl/pair.h>

#include "casters.h"
#include "swath/statistics.h"

namespace swath::python {
namespace {

void bind_statistics(nb::module_& module) {
  module.def(
      "histogram",
      [](const TensorView& image, int64_t bins, std::optional<std::pair<double, double>> range,
         nb::handle out, ContextArgument context) {
        return run_operator(Histogram(context, {bins, range}), out, image);
      },
      "image"_a, "bins"_a = 256, "range"_a = nb::none(), nb::kw_only(), "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Counts the samples of a uint8, uint16, int16 or float32 image in equal bins, from\n"
      "`range[0]` up to but not including `range[1]`. The range defaults to all of an\n"
      "integer type, and must be given for float32. Returns int64 [bins] for an HW image,\n"
      "and [channels, bins] for an HWC one.");
  module.def(
      "equalize_histogram",
      [](const TensorView& image, nb::handle out, ContextArgument context) {
        return run_operator(EqualizeHistogram(context), out, image);
      },
      "image"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Spreads the values of each channel of a uint8 or uint16 image evenly over the\n"
      "type's range. A channel with only one value stays as it is.");
  module.def(
      "integral",
      [](const TensorView& image, std::optional<DType> dtype, bool squared, nb::handle out,
         ContextArgument context) {
        return run_operator(Integral(context, {dtype, squared}), out, image);
      },
      "image"_a, nb::kw_only(), "dtype"_a = nb::none(), "squared"_a = false, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Returns the integral image of a uint8, uint16 or float32 image, which has one more\n"
      "row and column: `result[y, x]` is the sum of `image[:y, :x]` in each channel. With\n"
      "`squared`, the squares are summed. `dtype` is float64, except that plain sums of\n"
      "uint8 default to int32.");
  module.def(
      "mean_stddev",
      [](const TensorView& image, ContextArgument context) {
        return without_gil([&] { return mean_stddev(context, image); });
      },
      "image"_a, nb::kw_only(), "context"_a = nb::none(),
      "Returns the mean and the population's standard deviation of a uint8, uint16, int16\n"
      "or float32 image, as one float64 array. Its shape is [2] for an HW image and\n"
      "[2, channels] for an HWC one, so it unpacks as `mean, deviation`.");
  module.def(
      "min_max",
      [](const TensorView& image, ContextArgument context) {
        const MinMax found = without_gil([&] { return min_max(context, image); });
        return nb::make_tuple(found.min, found.max, to_tuple(found.min_at), to_tuple(found.max_at));
      },
      "image"_a, nb::kw_only(), "context"_a = nb::none(),
      "Returns `(min, max, min_at, max_at)` over all channels of a uint8, uint16, int16 or\n"
      "float32 image, where `image[min_at]` is the first minimum and `image[max_at]` the\n"
      "first maximum. If a sample is NaN, both are the first NaN.");
}

}  // namespace

void bind_pixels(nb::module_& module) {
  module.def(
      "threshold",
      [](const TensorView& image, double limit, ThresholdMode mode, std::optional<double> value,
         nb::handle out, ContextArgument context) {
        return run_operator(Threshold(context, limit, {mode, value}), out, image);
      },
      "image"_a, "limit"_a, nb::kw_only(), "mode"_a = "binary", "value"_a = nb::none(),
      "out"_a = nb::none(), "context"_a = nb::none(),
      "Compares each sample of a uint8, uint16, int16 or float32 image with `limit`. The\n"
      "`mode` `binary` gives `value` above the limit and 0 elsewhere, and `binary_inverse`\n"
      "gives the opposite; `value` defaults to an integer type's highest, or 1 for\n"
      "float32. `truncate` lowers the samples above the limit to the limit. `to_zero`\n"
      "keeps only those samples, and `to_zero_inverse` only the others.");
  module.def(
      "look_up",
      [](const TensorView& image, const TensorView& table, nb::handle out,
         ContextArgument context) { return run_operator(LookUp(context, table), out, image); },
      "image"_a, "table"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Returns `table[image]`, where the table has 256 rows for a uint8 image or 65536 for\n"
      "a uint16 one. A 2-D table has a column for each channel. The result has the table's\n"
      "type, which may be any of up to four bytes.");
  module.def(
      "abs_diff",
      [](const TensorView& a, const TensorView& b, nb::handle out, ContextArgument context) {
        return run_operator(AbsDiff(context), out, a, b);
      },
      "a"_a, "b"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Returns `abs(a - b)`, without wrapping around, for two images of one shape and\n"
      "type. The type is uint8, uint16, float32 or int16, which saturates.");
  module.def(
      "accumulate",
      [](const TensorView& image, const MutableView& accumulator, bool squared, int64_t shift,
         ContextArgument context) {
        without_gil([&] { accumulate(context, image, accumulator, {squared, shift}); });
      },
      "image"_a, "accumulator"_a, nb::kw_only(), "squared"_a = false, "shift"_a = 0,
      "context"_a = nb::none(),
      "Adds a uint8, uint16 or float32 image, or with `squared` its square, to\n"
      "`accumulator` in place, after dividing it by `2**shift`. The accumulator is\n"
      "float32, or for a uint8 image may also be int16, which saturates.");
  module.def(
      "accumulate_weighted",
      [](const TensorView& image, const MutableView& accumulator, double alpha,
         ContextArgument context) {
        without_gil([&] { accumulate_weighted(context, image, accumulator, alpha); });
      },
      "image"_a, "accumulator"_a, "alpha"_a, nb::kw_only(), "context"_a = nb::none(),
      "Updates a running average in place: `accumulator` becomes\n"
      "`alpha * image + (1 - alpha) * accumulator`. The image is uint8, uint16 or float32,\n"
      "and the accumulator is float32 or of the image's type.");
  bind_statistics(module);
}

}  // namespace swath::python
