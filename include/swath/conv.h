/// @file
/// Convolution and transposed convolution over one to three spatial axes.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/activation.h"
#include "swath/operator.h"
#include "swath/window.h"

namespace swath {

/// How a convolution is computed. Float results differ between methods by rounding.
enum class ConvMethod : uint8_t {
  kAuto,    ///< The cheapest method by a cost model, which looks only at the shapes and the CPU.
  kDirect,  ///< One output channel to a vector lane: for depthwise layers and narrow groups.
  kGemm,    ///< A matrix product that reads the input in place.
  /// Winograd's method on tiles of 4 x 4 outputs, for 3 x 3 kernels without stride, dilation or
  /// groups. A NaN or infinity in the input may reach every output of the tiles around it.
  kWinograd4,
  /// Winograd's method on tiles of 2 x 2 outputs, with the same limits as `kWinograd4`.
  kWinograd2,
  /// Products of spectra, for large kernels over one or two axes, without stride or groups. NaN and
  /// infinities spread as in Winograd's method, over larger tiles.
  kFft,
};

constexpr Names<6> names_of(ConvMethod) {
  return {"method", {"auto", "direct", "gemm", "winograd4", "winograd2", "fft"}};
}

/// Options for `Conv` and `QuantizedConv`.
struct ConvOptions {
  /// The distance between one window and the next.
  PerAxis stride = 1;
  /// The zeros that are taken to lie around the input.
  Padding padding = 0;
  /// The distance between a window's elements.
  PerAxis dilation = 1;
  /// How many groups the channels are split into. One for each input makes the layer depthwise.
  int64_t groups = 1;
  /// The function that is applied after the bias is added.
  Activation activation{};
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
  /// How to compute the layer. A method that does not suit it is refused.
  ConvMethod method = ConvMethod::kAuto;
};

/// A convolution over one to three spatial axes. Operands are float32, float16 or bfloat16. Sums
/// are float32, and the result has the type of `x`.
class SWATH_API Conv {
 public:
  /// Copies `weights`, which is `[outputs, inputs / groups, kernel...]` in either layout, and
  /// `bias`, which is `[outputs]`.
  Conv(const Context& context, const TensorView& weights,
       const std::optional<TensorView>& bias = {}, const ConvOptions& options = {});

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Convolves `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  friend struct OperatorParts;
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `Conv` once, into a new tensor.
SWATH_API Tensor conv(const Context& context, const TensorView& x, const TensorView& weights,
                      const std::optional<TensorView>& bias = {}, const ConvOptions& options = {});

/// Options for `ConvTranspose`.
struct ConvTransposeOptions {
  /// The distance in the output between the windows of neighbouring inputs.
  PerAxis stride = 1;
  /// How much is cut from the output's edges. The "same" modes make the output `input * stride`
  /// long.
  Padding padding = 0;
  /// How much is added to the end of each spatial axis of the output.
  PerAxis output_padding = 0;
  /// The distance between a window's elements.
  PerAxis dilation = 1;
  /// How many groups the channels are split into.
  int64_t groups = 1;
  /// The function that is applied after the bias is added.
  Activation activation{};
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
  /// How to compute the layer. A method that does not suit it is refused.
  ConvMethod method = ConvMethod::kAuto;
};

/// A transposed convolution over one to three spatial axes. Operands are float32, float16 or
/// bfloat16. Sums are float32, and the result has the type of `x`.
class SWATH_API ConvTranspose {
 public:
  /// Copies `weights`, which is `[inputs, outputs / groups, kernel...]` in either layout, and
  /// `bias`, which is `[outputs]`.
  ConvTranspose(const Context& context, const TensorView& weights,
                const std::optional<TensorView>& bias = {},
                const ConvTransposeOptions& options = {});

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Computes the transposed convolution of `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `ConvTranspose` once, into a new tensor.
SWATH_API Tensor conv_transpose(const Context& context, const TensorView& x,
                                const TensorView& weights,
                                const std::optional<TensorView>& bias = {},
                                const ConvTransposeOptions& options = {});

}  // namespace swath
