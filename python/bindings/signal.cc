#include "swath/signal.h"

#include "casters.h"

namespace swath::python {

void bind_signal(nb::module_& module) {
  module.def(
      "fft",
      [](const TensorView& x, int64_t axis, std::optional<int64_t> length, bool inverse,
         bool onesided, nb::handle out, ContextArgument context) {
        return run_operator(Fft(context, {axis, length, inverse, onesided}), out, x);
      },
      "x"_a, "axis"_a = -2, nb::kw_only(), "length"_a = nb::none(), "inverse"_a = false,
      "onesided"_a = false, "out"_a = nb::none(), "context"_a = nb::none(),
      "Returns the discrete Fourier transform of a float array along `axis`, or with\n"
      "`inverse` the inverse transform, which divides by the length. The last axis has\n"
      "length 1 for real numbers and 2 for complex ones. The signal is cut, or padded with\n"
      "zeros, to `length`. With `onesided`, the signal is real and its spectrum has only\n"
      "the first `length // 2 + 1` frequencies.");

  module.def(
      "stft",
      [](const TensorView& x, int64_t frame_length, int64_t frame_step,
         const std::optional<TensorView>& window, bool onesided, nb::handle out,
         ContextArgument context) {
        return run_operator(Stft(context, frame_length, frame_step, {window, onesided}), out, x);
      },
      "x"_a, "frame_length"_a, "frame_step"_a, nb::kw_only(), "window"_a = nb::none(),
      "onesided"_a = true, "out"_a = nb::none(), "context"_a = nb::none(),
      "Returns the short-time Fourier transform, from [..., samples, 1 or 2] to\n"
      "[..., frames, frequencies, 2], where the last axis holds real and imaginary parts.\n"
      "Frames start `frame_step` apart and are multiplied by `window`, and the signal is\n"
      "not padded. `onesided` needs a real signal, and keeps the first\n"
      "`frame_length // 2 + 1` frequencies.");
}

}  // namespace swath::python
