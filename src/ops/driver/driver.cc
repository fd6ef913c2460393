#include "ops/driver/driver.h"

#include "ops/driver/prologue.h"

namespace swath::ops {
namespace {

// Makes `axis` of every operand part of its width, if their strides allow that.
bool merge_into_width(ConvOperands& operands, int axis) {
  if (operands.y.shape()[axis] == 1) return true;
  TensorView* views[] = {&operands.x, &operands.y, operands.addend ? &*operands.addend : nullptr};
  const std::span present(views, operands.addend ? 3 : 2);
  const int64_t width = operands.y.shape()[4];
  for (const TensorView* view : present) {
    if (width > 1 && view->strides()[axis] != width * view->strides()[4]) return false;
  }
  for (TensorView* view : present) {
    Shape shape = view->shape();
    Strides strides = view->strides();
    if (width == 1) strides[4] = strides[axis];
    shape[4] *= std::exchange(shape[axis], 1);
    view->reframe(shape, strides);
  }
  return true;
}

// A pointwise convolution does not care where rows end, and one long row is cut most evenly.
void flatten(Window& window, ConvOperands& operands, bool separate_images) {
  if (merge_into_width(operands, 3) && merge_into_width(operands, 2) && !separate_images) {
    merge_into_width(operands, 0);
  }
  for (int i = 0; i < 3; ++i) window[i].input = window[i].output = operands.y.shape()[2 + i];
}

bool is_planar(const TensorView& view) { return !has_pixels_of(view.dtype(), view); }

}  // namespace

ConvOperands conv_operands(Layout layout, const TensorView& x, const TensorView* addend,
                           const MutableView& y, const QuantizedCall* quantized,
                           const Prologue* prologue) {
  ConvOperands operands{as_ncdhw(x, layout), {}, as_ncdhw(y, layout), quantized, prologue};
  if (addend != nullptr) operands.addend = as_ncdhw(broadcast_to(*addend, y.shape()), layout);
  return operands;
}

Driver::Driver(Context context, std::shared_ptr<const Method> method, const Window& window,
               ConvOperands operands)
    : context_(std::move(context)), method_(std::move(method)), window_(window) {
  const ConvProblem problem = problem_of(window, operands);
  tiling_.emplace(context_, *method_, problem, method_->blocking(problem.window, problem.planar));
}

ConvProblem Driver::problem_of(Window window, ConvOperands& operands) const {
  const MethodNeeds needs = method_->needs();
  if (operands.x.elements() == 0) {
    static constexpr float kNeverRead = 0;
    operands.x = {&kNeverRead, {needs.x, operands.x.shape()}, {0, 1, 0, 0, 0}};
  }
  const Prologue* prologue = operands.prologue;
  if (is_pointwise(window)) {
    flatten(window, operands,
            needs.separate_images || (prologue != nullptr && prologue->image_stride != 0));
  }
  return {window,
          operands.y.shape()[0],
          !has_pixels_of(needs.x, operands.x),
          !has_pixels_of(needs.y, operands.y),
          prologue != nullptr,
          is_planar(operands.x) || is_planar(operands.y)};
}

void Driver::run(ConvOperands operands) const {
  if (!tiling_) return;
  const ConvProblem problem = problem_of(window_, operands);
  if (problem == tiling_->problem()) return tiling_->run(context_, operands);
  Tiling(context_, *method_, problem, method_->blocking(problem.window, problem.planar))
      .run(context_, operands);
}

void Driver::run_band(const Context& context, const Band& band,
                      const QuantizedCall* quantized) const {
  if (!tiling_) return;
  ConvOperands operands{band.x, band.addend, band.y, quantized};
  const ConvProblem problem = problem_of(band.window, operands);
  Tiling(context, *method_, problem, tiling_->blocking()).run(context, operands);
}

std::string Driver::explain() const {
  return method_ ? method_->explain() : "nothing to compute\n";
}

}  // namespace swath::ops
