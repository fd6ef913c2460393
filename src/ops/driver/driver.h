// The one driver, behind convolutions, each phase of a transposed one, and fully connected layers
// of every type: a method, and its tiling for one shape.
#pragma once

#include <memory>

#include "ops/driver/tiling.h"
#include "ops/window/bands.h"

namespace swath::ops {

// Gives the views five axes each. `addend` may be null, and is broadcast to `y`.
ConvOperands conv_operands(Layout layout, const TensorView& x, const TensorView* addend,
                           const MutableView& y, const QuantizedCall* quantized = nullptr,
                           const Prologue* prologue = nullptr);

// Arguments are trusted. Running takes no lock and allocates nothing.
class Driver {
 public:
  // For an empty output.
  explicit Driver(Context context) : context_(std::move(context)) {}
  // The operands' elements are not read.
  Driver(Context context, std::shared_ptr<const Method> method, const Window& window,
         ConvOperands operands);

  // The shapes are the constructor's. Other strides work too, but may be tiled afresh on each run.
  void run(ConvOperands operands) const;
  // The context has one thread.
  void run_band(const Context& context, const Band& band,
                const QuantizedCall* quantized = nullptr) const;
  std::string explain() const;

 private:
  // May reshape the operands to suit it.
  ConvProblem problem_of(Window window, ConvOperands& operands) const;

  Context context_;
  std::shared_ptr<const Method> method_;
  Window window_;
  std::optional<Tiling> tiling_;
};

}  // namespace swath::ops
