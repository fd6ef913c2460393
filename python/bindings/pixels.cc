// Operators on single samples, and statistics.
#include "swath/pixels.h"

#include <nanobind/stl/pair.h>

#include "casters.h"
#include "swath/statistics.h"

namespace swath::python {
namespace {

nb::tuple to_tuple(const Dims& index) {
  nb::list items;
  for (const int64_t item : index) items.append(item);
  return nb::tuple(items);
}

void bind_statistics(nb::module_& module) {
  module.def(
      "histogram",
      [](const TensorView& image, int64_t bins, std::optional<std::pair<double, double>> range,
         nb::handle out, ContextArgument context) {
        return run_operator(Histogram(context, {bins, range}), out, image);
      },
      "image"_a, "bins"_a = 256, "range"_a = nb::none(), nb::kw_only(), "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Counts samples in equal bins from `range[0]` up to, but without, `range[1]`: by default "
      "all\n"
      "of an integer type. An HWC image gives a row for each channel.");
  module.def(
      "equalize_histogram",
      [](const TensorView& image, nb::handle out, ContextArgument context) {
        return run_operator(EqualizeHistogram(context), out, image);
      },
      "image"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Spreads each channel's values evenly over uint8 or uint16.");
  module.def(
      "integral",
      [](const TensorView& image, std::optional<DType> dtype, bool squared, nb::handle out,
         ContextArgument context) {
        return run_operator(Integral(context, {dtype, squared}), out, image);
      },
      "image"_a, nb::kw_only(), "dtype"_a = nb::none(), "squared"_a = false, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "`result[y, x]` is `image[:y, :x].sum()`, by channel: int32 from uint8, otherwise float64.");
  module.def(
      "mean_stddev",
      [](const TensorView& image, ContextArgument context) {
        return without_gil([&] { return mean_stddev(context, image); });
      },
      "image"_a, nb::kw_only(), "context"_a = nb::none(),
      "`mean, deviation = mean_stddev(image)`: numbers for HW, and one for each channel for HWC.");
  module.def(
      "min_max",
      [](const TensorView& image, ContextArgument context) {
        const MinMax found = without_gil([&] { return min_max(context, image); });
        return nb::make_tuple(found.min, found.max, to_tuple(found.min_at), to_tuple(found.max_at));
      },
      "image"_a, nb::kw_only(), "context"_a = nb::none(),
      "`(min, max, min_at, max_at)`, where `image[min_at]` is the first minimum. NaN wins both.");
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
      "`value` where a sample is above `limit`, and 0 elsewhere. The other modes are\n"
      "\"binary_inverse\", \"truncate\", \"to_zero\" and \"to_zero_inverse\".");
  module.def(
      "look_up",
      [](const TensorView& image, const TensorView& table, nb::handle out,
         ContextArgument context) { return run_operator(LookUp(context, table), out, image); },
      "image"_a, "table"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "`table[image]` for uint8 or uint16. A 2-D table has a column for each channel.");
  module.def(
      "abs_diff",
      [](const TensorView& a, const TensorView& b, nb::handle out, ContextArgument context) {
        return run_operator(AbsDiff(context), out, a, b);
      },
      "a"_a, "b"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "`|a - b|`, without wrapping around.");
  module.def(
      "accumulate",
      [](const TensorView& image, const MutableView& accumulator, bool squared, int64_t shift,
         ContextArgument context) {
        without_gil([&] { accumulate(context, image, accumulator, {squared, shift}); });
      },
      "image"_a, "accumulator"_a, nb::kw_only(), "squared"_a = false, "shift"_a = 0,
      "context"_a = nb::none(),
      "Adds `image`, or its square, over `2**shift` to `accumulator`, in place. That is float32,\n"
      "or for uint8 also int16, which saturates.");
  module.def(
      "accumulate_weighted",
      [](const TensorView& image, const MutableView& accumulator, double alpha,
         ContextArgument context) {
        without_gil([&] { accumulate_weighted(context, image, accumulator, alpha); });
      },
      "image"_a, "accumulator"_a, "alpha"_a, nb::kw_only(), "context"_a = nb::none(),
      "Sets `accumulator` to `alpha * image + (1 - alpha) * accumulator`, in place.");
  bind_statistics(module);
}

}  // namespace swath::python
