// The float layers behind `Conv`, `ConvTranspose` and `FullyConnected`, and a graph's nodes. Each
// computes y = activation(scales * sums + bias + addend), in three stages:
//
//   the layer   describes it. It is cheap, packs nothing, and refuses bad constants and inputs
//   `prepare`   chooses a method for one shape, gets its packed weights, and cuts it into tiles
//   `run`       takes no lock, weighs no costs and allocates nothing
#pragma once

#include "ops/conv/filter.h"
#include "ops/driver/cached_layer.h"

namespace swath::ops {

// It keeps alive all that it needs, and may outlive its layer.
class PreparedFloatLayer {
 public:
  virtual ~PreparedFloatLayer() = default;

  // The types and shapes are those given to `prepare`, and nothing is checked. Other strides work,
  // but may be tiled afresh. `addend` may be `y` itself.
  virtual void run(const TensorView& x, const TensorView* addend, const MutableView& y) const = 0;
  virtual std::string explain() const = 0;
  // The layer's own `band_stage`, with the function that runs it.
  virtual std::optional<BandStage> band_stage() const { return {}; }
};

class FloatLayer {
 public:
  using Prepared = PreparedFloatLayer;

  virtual ~FloatLayer() = default;

  // The output, in the type of `x`.
  virtual TensorInfo check(const TensorInfo& x) const = 0;
  // What a `BandChain` needs to know, without the function that runs it. Nothing, if the result
  // would depend on where bands start.
  virtual std::optional<BandStage> band_stage(const TensorInfo& /*x*/, DType /*y*/) const {
    return {};
  }
  // The views' elements are not read. `addend` may be null, and is broadcast to `y`. Both may have
  // another float type than `x`.
  virtual std::shared_ptr<const Prepared> prepare(const TensorView& x, const TensorView* addend,
                                                  const TensorView& y) const = 0;

 protected:
  // For `prepare`.
  void check_operands(std::string_view op, const TensorView& x, const TensorView* addend,
                      const TensorView& y) const;
};

class PreparedConvolution final : public PreparedFloatLayer {
 public:
  PreparedConvolution(Driver driver, Layout layout, std::optional<BandStage> stage)
      : driver_(std::move(driver)), layout_(layout), stage_(std::move(stage)) {}

  void run(const TensorView& x, const TensorView* addend, const MutableView& y) const override {
    run_after(nullptr, x, addend, y);
  }
  void run_after(const Prologue* prologue, const TensorView& x, const TensorView* addend,
                 const MutableView& y) const;
  std::string explain() const override { return driver_.explain(); }
  std::optional<BandStage> band_stage() const override;

 private:
  Driver driver_;
  Layout layout_;
  std::optional<BandStage> stage_;
};

class Convolution final : public FloatLayer {
 public:
  Convolution(const Context& context, const FloatConstants& constants, const ConvOptions& options,
              FilterUse use = {});

  TensorInfo check(const TensorInfo& x) const override { return {x.dtype, resolve(x).output}; }
  std::optional<BandStage> band_stage(const TensorInfo& x, DType y) const override;
  std::shared_ptr<const Prepared> prepare(const TensorView& x, const TensorView* addend,
                                          const TensorView& y) const override {
    return prepare_after(nullptr, x, addend, y);
  }
  // For runs with a prologue like this one, if it is not null. Its numbers are not read.
  std::shared_ptr<const PreparedConvolution> prepare_after(const Prologue* prologue,
                                                           const TensorView& x,
                                                           const TensorView* addend,
                                                           const TensorView& y) const;

  ConvGeometry resolve(const TensorInfo& x) const;
  const Filter& filter() const { return filter_; }
  Layout layout() const { return options_.layout; }

 private:
  ConvOptions options_;
  Filter filter_;
};

// Outputs that are a stride apart use the same taps of the kernel, so each such phase is a plain
// convolution with stride one, and no work is spent on inserted zeros. Phases with too few channels
// to fill a vector are stacked instead (see phases.h). It takes no addend.
class TransposedConvolution final : public FloatLayer {
 public:
  // `size`, unless it is empty, is the spatial shape of the output.
  TransposedConvolution(const Context& context, const FloatConstants& constants,
                        const ConvTransposeOptions& options, FilterUse use = {},
                        const Dims& size = {});

  TensorInfo check(const TensorInfo& x) const override { return {x.dtype, resolve(x).output}; }
  std::shared_ptr<const Prepared> prepare(const TensorView& x, const TensorView* addend,
                                          const TensorView& y) const override;

 private:
  ConvGeometry resolve(const TensorInfo& x) const;

  ConvOptions options_;
  PerAxis output_padding_;
  Dims size_;
  // With all the taps.
  Filter whole_;
};

// A pointwise convolution over the last axis.
class Linear final : public FloatLayer {
 public:
  // The weights are [outputs, inputs], or the reverse with `inputs_first`.
  Linear(const Context& context, const FloatConstants& constants, const Activation& activation,
         const FilterUse& use = {}, bool inputs_first = false);

  TensorInfo check(const TensorInfo& x) const override;
  std::shared_ptr<const Prepared> prepare(const TensorView& x, const TensorView* addend,
                                          const TensorView& y) const override;

 private:
  Filter filter_;
};

// Refuses an addend that cannot be added to an output like `y`.
void check_addend(std::string_view op, const TensorInfo& addend, const TensorInfo& y);

// What a public operator does with its layer.
template <class Layer>
struct CheckedLayer : CachedLayer<Layer> {
  using CachedLayer<Layer>::CachedLayer;

  TensorInfo check(const TensorInfo& x) const { return this->layer().check(x); }
  void run(std::string_view op, const TensorView& x, const TensorView* addend,
           const MutableView& y) const {
    const TensorInfo expected = check(x.info());
    if (addend != nullptr) check_addend(op, addend->info(), expected);
    require_output(op, y, expected);
    require_apart(op, x, y);
    if (addend != nullptr) require_apart_or_same(op, *addend, y);
    this->prepared(x, addend, y)->run(x, addend, y);
  }
  std::string explain(const TensorInfo& x) const {
    const TensorInfo y = check(x);
    return this->prepared(without_data(x), nullptr, without_data(y))->explain();
  }
};

// For a function that uses its weights once.
Tensor run_once(const FloatLayer& layer, const TensorView& x);

}  // namespace swath::ops
