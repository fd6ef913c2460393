// Cuts a convolution into tiles for the caches and the threads. A tile of an operand that is not
// float32 with adjacent channels is copied to or from that form while it is in cache.
#pragma once

#include "base/memory.h"
#include "ops/conv/method.h"

namespace swath::ops {

// Each has five axes: N, C, D, H, W.
struct ConvOperands {
  TensorView x;
  std::optional<TensorView> addend;
  MutableView y;
};

// Whether a method can use this operand where it is.
inline bool has_float_pixels(const TensorView& view) {
  return view.dtype() == DType::kFloat32 && (view.strides()[1] == 1 || view.shape()[1] <= 1);
}

template <class T, class View>
Pixels<T> pixels_of(const View& view, int64_t image, int64_t channel = 0) {
  const Strides& strides = view.strides();
  return {static_cast<T*>(view.data()) + image * strides[0] + channel * strides[1],
          {strides[2], strides[3], strides[4]}};
}

// All that a tiling depends on.
struct ConvProblem {
  bool operator==(const ConvProblem&) const = default;

  Window window;
  int64_t batch;
  bool stages_x, stages_y;
  // Whether either has its channels apart.
  bool planar;
};

class Tiling {
 public:
  Tiling(const Context& context, const Method& method, const ConvProblem& problem);

  void run(const Context& context, const ConvOperands& operands) const;

 private:
  struct Place;

  void cut(const Context& context);
  Place place_of(int64_t index) const;
  void run_tile(const Context& context, const ConvOperands& operands, const Place& place,
                std::byte* scratch) const;
  void stage_input(const Context& context, const TensorView& x, const Place& place, ConvTile& tile,
                   float* to) const;

  const Method& method_;
  ConvProblem problem_;
  Blocking blocking_;
  int64_t row_parts_ = 1, column_parts_ = 1, unit_parts_ = 1;
  // Where tiles overlap so much that copying the whole input once is cheaper.
  bool converts_whole_x_ = false;
  ScratchLayout::Slot<float> staged_x_, staged_y_;
  ScratchLayout::Slot<std::byte> method_scratch_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace swath::ops
