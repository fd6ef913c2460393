// The operators behind `Conv`, `ConvTranspose` and `FullyConnected`. They share their weights with
// whoever gives them, and a graph's nodes use them directly. `check` throws where `validate` would
// return a reason.
#pragma once

#include <deque>

#include "ops/conv/filter.h"
#include "ops/conv/geometry.h"

namespace swath::ops {

// Everything that can be checked without an input. Returns true, for `attempt`.
bool check_conv_constants(std::string_view op, const Tensor& weights,
                          const std::optional<Tensor>& bias, const ConvOptions& options,
                          bool transposed = false);

class Convolution {
 public:
  Convolution(const Context& context, Tensor weights, std::optional<Tensor> bias,
              const ConvOptions& options, FilterUse use = {});

  ConvGeometry resolve(const TensorInfo& x) const;
  TensorInfo check(const TensorInfo& x) const { return {x.dtype, resolve(x).output}; }
  void run(const TensorView& x, const MutableView& y) const { run(x, nullptr, y); }
  // `addend` is broadcast to `y`, and added before the activation. It may be `y` itself. Where the
  // filter may compute in float16, each operand may have any float type.
  void run(const TensorView& x, const TensorView* addend, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;
  // Once `resolve` has accepted an input.
  const Filter& filter() const { return *filter_; }

 private:
  Tensor weights_;
  std::optional<Tensor> bias_;
  ConvOptions options_;
  std::optional<Filter> filter_;
};

// Outputs that are a stride apart use the same taps of the kernel, so each such phase is a plain
// convolution with stride one, and no work is spent on inserted zeros.
class TransposedConvolution {
 public:
  // `size`, unless it is empty, is the spatial shape of the output.
  TransposedConvolution(const Context& context, Tensor weights, std::optional<Tensor> bias,
                        const ConvTransposeOptions& options, FilterUse use = {},
                        const Dims& size = {});

  TensorInfo check(const TensorInfo& x) const { return {x.dtype, resolve(x).output}; }
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  struct Phase {
    Phase(const std::array<int64_t, 3>& taps, FilterSpec spec, const FilterUse& use)
        : first_taps(taps), filter(std::move(spec), use) {}

    std::array<int64_t, 3> first_taps;
    Filter filter;
  };

  ConvGeometry resolve(const TensorInfo& x) const;
  void fill_with_bias(const Activation& activation, const MutableView& y) const;

  Context context_;
  Tensor weights_;
  std::optional<Tensor> bias_;
  ConvOptions options_;
  PerAxis output_padding_;
  Dims size_;
  bool is_valid_;
  std::deque<Phase> phases_;
};

// A pointwise convolution over the last axis.
class Linear {
 public:
  // `weights` is [outputs, inputs].
  Linear(const Context& context, Tensor weights, std::optional<Tensor> bias,
         const Activation& activation, const FilterUse& use = {});

  TensorInfo check(const TensorInfo& x) const;
  // `addend` is as for `Convolution`.
  void run(const TensorView& x, const TensorView* addend, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  bool check_constants() const;

  Tensor weights_;
  std::optional<Tensor> bias_;
  std::optional<Filter> filter_;
};

}  // namespace swath::ops
