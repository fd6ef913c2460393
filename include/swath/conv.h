// Convolution and transposed convolution over one to three spatial axes.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/activation.h"
#include "swath/operator.h"
#include "swath/window.h"

namespace swath {

enum class ConvMethod : uint8_t {
  kAuto,
  kDirect,  ///< One output channel to a vector lane: for depthwise layers and narrow groups.
  kGemm,    ///< A matrix product that reads the input in place.
  /// Tiles of 4 x 4 or of 2 x 2 outputs, for 3 x 3 kernels without stride, dilation or groups.
  /// A NaN or infinity in the input may reach every output of the tiles around it.
  kWinograd4,
  kWinograd2,
  /// Products of spectra, for large kernels over one or two axes, without stride or groups. NaN and
  /// infinities spread as in Winograd's, over larger tiles.
  kFft,
};

constexpr Names<6> names_of(ConvMethod) {
  return {"method", {"auto", "direct", "gemm", "winograd4", "winograd2", "fft"}};
}

struct ConvOptions {
  PerAxis stride = 1;
  Padding padding = 0;
  PerAxis dilation = 1;
  int64_t groups = 1;
  Activation activation{};
  Layout layout = Layout::kNCHW;
  ConvMethod method = ConvMethod::kAuto;
};

/// `weights` is [outputs, inputs / groups, kernel...] in either layout, and is copied. Operands are
/// float32, float16 or bfloat16; sums are float32, and the result has the type of `x`.
class SWATH_API Conv {
 public:
  Conv(const Context& context, const TensorView& weights,
       const std::optional<TensorView>& bias = {}, const ConvOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  friend struct OperatorParts;
  struct State;
  std::shared_ptr<const State> state_;
};

SWATH_API Tensor conv(const Context& context, const TensorView& x, const TensorView& weights,
                      const std::optional<TensorView>& bias = {}, const ConvOptions& options = {});

struct ConvTransposeOptions {
  PerAxis stride = 1;
  /// Is cut from the output. The "same" modes make the output `input * stride` long.
  Padding padding = 0;
  /// Is added to the end of the output.
  PerAxis output_padding = 0;
  PerAxis dilation = 1;
  int64_t groups = 1;
  Activation activation{};
  Layout layout = Layout::kNCHW;
  ConvMethod method = ConvMethod::kAuto;
};

/// `weights` is [inputs, outputs / groups, kernel...]. The rest is as for `Conv`.
class SWATH_API ConvTranspose {
 public:
  ConvTranspose(const Context& context, const TensorView& weights,
                const std::optional<TensorView>& bias = {},
                const ConvTransposeOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

SWATH_API Tensor conv_transpose(const Context& context, const TensorView& x,
                                const TensorView& weights,
                                const std::optional<TensorView>& bias = {},
                                const ConvTransposeOptions& options = {});

}  // namespace swath
