// Cuts a convolution into tiles for the caches and the threads. A tile of an operand that lacks the
// method's type, or adjacent channels, is copied to or from that form while it is in cache.
#pragma once

#include <optional>

#include "ops/driver/method.h"
#include "swath/context.h"

namespace swath::ops {

struct Prologue;

// Each view has five axes: N, C, D, H, W.
struct ConvOperands {
  TensorView x;
  std::optional<TensorView> addend;
  MutableView y;
  // Is handed on to a quantized method.
  const QuantizedCall* quantized = nullptr;
  // For a float32 `x`.
  const Prologue* prologue = nullptr;
};

// Whether a method that takes this type can use the operand where it is.
inline bool has_pixels_of(DType dtype, const TensorView& view) {
  return view.dtype() == dtype && (view.strides()[1] == 1 || view.shape()[1] <= 1);
}

// All that a tiling depends on.
struct ConvProblem {
  bool operator==(const ConvProblem&) const = default;

  Window window;
  int64_t batch;
  // Whether the operand must be copied from or to the method's form.
  bool stages_x, stages_y;
  bool has_prologue;
  // Whether `x` or `y` has its channels apart.
  bool planar;
};

class Tiling {
 public:
  // On one thread this weighs no costs.
  Tiling(const Context& context, const Method& method, const ConvProblem& problem,
         const Blocking& blocking);

  const ConvProblem& problem() const { return problem_; }
  const Blocking& blocking() const { return blocking_; }
  void run(const Context& context, const ConvOperands& operands) const;

 private:
  struct Place;

  void cut(const Context& context);
  Place place_of(int64_t index) const;
  void run_tile(const Context& context, const ConvOperands& operands, const Place& place,
                std::byte* scratch) const;
  void stage_input(const Context& context, const ConvOperands& operands, const Place& place,
                   ConvTile& tile, std::byte* to) const;

  const Method* method_;
  MethodNeeds needs_;
  ConvProblem problem_;
  Blocking blocking_;
  int64_t row_parts_ = 1, column_parts_ = 1, unit_parts_ = 1;
  // An input that needs staging is copied whole only if tiles would copy much of it twice.
  bool copies_x_by_tile_ = false, copies_whole_x_ = false;
  ScratchLayout::Slot<std::byte> staged_x_, staged_y_, method_scratch_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace swath::ops
