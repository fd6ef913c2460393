// Weights, the choice of a method for them, and what has been prepared so far. Convolutions, each
// phase of a transposed one, and fully connected layers are all this.
#pragma once

#include <mutex>

#include "base/shape_cache.h"
#include "ops/conv/tiling.h"
#include "ops/window/bands.h"

namespace swath::ops {

// How weights will be used, which decides how much preparing them is worth.
struct FilterUse {
  ConvMethod method = ConvMethod::kAuto;
  // Packed weights should be no larger than the plain ones.
  bool low_memory = false;
  // They serve one call, which pays for the packing.
  bool once = false;
  // What it may compute in, where that is faster. See `has_half_gemm`.
  DType operands = DType::kFloat32;
};

// Refuses weights or a bias that is not float32 or a 16-bit float.
void check_filter_types(std::string_view op, const Tensor& weights,
                        const std::optional<Tensor>& bias);

// Refuses an addend that cannot be added to an output like `y`.
void check_addend(std::string_view op, const TensorInfo& addend, const TensorInfo& y);

// For weights that outlive their filter.
inline Tensor borrow(const TensorView& view) {
  return {MutableView(const_cast<void*>(view.data()), view.info(), view.strides()), nullptr};
}
inline std::optional<Tensor> borrow(const std::optional<TensorView>& view) {
  return view ? std::optional(borrow(*view)) : std::nullopt;
}
inline std::optional<Tensor> copy_of(const std::optional<TensorView>& view) {
  return view ? std::optional(Tensor::copy_of(*view)) : std::nullopt;
}

class PairedFilter;

// Arguments are trusted. Safe from many threads.
class Filter {
 public:
  Filter(FilterSpec spec, const FilterUse& use) : spec_(std::move(spec)), use_(use) {}

  const FilterSpec& spec() const { return spec_; }
  const FilterUse& use() const { return use_; }
  void run(const Window& window, ConvOperands operands) const;
  std::string explain(const Window& window, int64_t batch) const;

  // For bands.h. Nothing, if the result would depend on where bands start.
  std::optional<BandStage> band_stage(const Window& window, int64_t batch) const;

 private:
  enum Choice : uint8_t { kDirect, kGemm, kWinograd2, kWinograd4, kLateWinograd4, kPaired };

  Choice choose(const Window& window, int64_t batch) const;
  DType gemm_operands() const;
  // These pack the weights, if that has not been done. The first is null unless it is the choice.
  const PairedFilter* paired(const Window& window, int64_t batch) const;
  const Method& method(const Window& window, int64_t batch) const;

  FilterSpec spec_;
  FilterUse use_;
  mutable std::mutex mutex_;
  mutable std::array<std::unique_ptr<Method>, kPaired> methods_;
  mutable std::shared_ptr<const PairedFilter> paired_;
  ShapeCache<ConvProblem, Tiling> tilings_;
};

}  // namespace swath::ops
