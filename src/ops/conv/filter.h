// Float weights, what follows their sums, and the choice of a method for them. Convolutions, each
// phase of a transposed one, and fully connected layers are all this.
#pragma once

#include <span>

#include "ops/conv/geometry.h"
#include "ops/driver/driver.h"
#include "ops/weights/weights.h"

namespace swath::ops {

struct FloatConstants {
  std::shared_ptr<const Weights> weights;
  // One for each output channel. A layer copies them.
  std::optional<TensorView> bias{}, scales{};
};

// How weights will be used, which decides how much preparing them is worth.
struct FilterUse {
  // Packed weights should be no larger than the plain ones.
  bool low_memory = false;
  // They serve one call, which pays for the packing.
  bool once = false;
  // What it may compute in, where that is faster. See `has_gemm`.
  DType operands = DType::kFloat32;
};

// How a filter sees its tensor: with the six axes of `split_groups`, and outputs before inputs.
struct FilterView {
  template <class View>
  View of(const View& tensor) const {
    View view = split_groups(tensor, groups);
    if (inputs_first) view = transposed(view, {0, 2, 1, 3, 4, 5});
    for (int i = 0; i < 3; ++i) view = sliced(view, 3 + i, first_tap[i], taps[i], tap_step[i]);
    return view;
  }

  bool inputs_first = false;
  int64_t groups = 1;
  std::array<int64_t, 3> taps{1, 1, 1}, first_tap{}, tap_step{1, 1, 1};
};

// A bias, and perhaps scales. Each is followed by a vector of zeros, for kernels to read on into.
struct ChannelTerms {
  ChannelTerms as(const Context& context, DType dtype) const;
  const void* bias_at(int64_t channel) const { return at(bias, channel); }
  const void* scales_at(int64_t channel) const { return scales ? at(*scales, channel) : nullptr; }
  static const void* at(const Tensor& values, int64_t channel) {
    return static_cast<const std::byte*>(values.data()) + channel * size_of(values.dtype());
  }

  Tensor bias;
  std::optional<Tensor> scales;
};

// Arguments are trusted.
struct Filter {
  int64_t groups() const { return view.groups; }
  bool is_depthwise() const { return group_outputs == 1 && group_inputs == 1; }
  int64_t outputs() const { return groups() * group_outputs; }
  int64_t inputs() const { return groups() * group_inputs; }
  int64_t taps() const { return view.taps[0] * view.taps[1] * view.taps[2]; }
  // `tile` is whatever of its kernel a method's packing depends on.
  PackedFormat format(std::string_view name, DType operands,
                      std::initializer_list<int64_t> tile) const;

  // Chooses a method from the shapes alone, and packs the weights for it if nobody has.
  Driver prepare(const Window& whole, const ConvOperands& operands) const;
  // As `FloatLayer::band_stage`.
  std::optional<BandStage> band_stage(const Window& whole, int64_t batch, DType x, DType y) const;

  Context context;
  std::shared_ptr<const Weights> weights;
  FilterView view;
  int64_t group_outputs, group_inputs;
  // Its kernel, stride and dilation.
  Window window;
  ChannelTerms terms;
  Activation activation;
  ConvMethod method;
  FilterUse use;
};

// Both check all that can be checked without an input.
Filter conv_filter(std::string_view op, const Context& context, const FloatConstants& constants,
                   const ConvOptions& options, const FilterUse& use, bool inputs_first);
Filter matrix_filter(std::string_view op, const Context& context, const FloatConstants& constants,
                     const Activation& activation, const FilterUse& use, bool inputs_first);

struct WinogradVariant {
  // Outputs along an axis of one tile.
  int tile;
  // The weights are transformed on every run, so a quarter as many are read.
  bool on_the_fly = false;
};

// Those that suit the filter's window in float32, apart from 2 x 2 tiles under 3 x 3 taps.
std::span<const WinogradVariant> winograd_variants(const Filter& filter);

// The methods, each of which is in a file of its own.
MethodCost estimate_direct(const Filter& filter, const Window& window, DType operands);
MethodCost estimate_gemm(const Filter& filter, const Window& window, DType operands);
MethodCost estimate_winograd(const Filter& filter, const Window& window, DType operands,
                             WinogradVariant variant);
MethodCost estimate_fft(const Filter& filter, const Window& window);

std::shared_ptr<const Method> make_direct(const Filter& filter, DType operands);
std::shared_ptr<const Method> make_gemm(const Filter& filter, const Window& window, DType operands);
std::shared_ptr<const Method> make_winograd(const Filter& filter, DType operands,
                                            WinogradVariant variant);
std::shared_ptr<const Method> make_fft(const Filter& filter, const Window& window);

}  // namespace swath::ops
