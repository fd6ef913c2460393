#include "ops/conv/filter.h"

#include <cstring>
#include <limits>

#include "ops/conv/geometry.h"
#include "ops/conv/paired_filter.h"
#include "ops/gemm/split.h"
#include "ops/movement/copy.h"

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
void flatten(Window& window, ConvOperands& operands) {
  for (const int axis : {3, 2, 0}) {
    if (!merge_into_width(operands, axis)) break;
  }
  for (int i = 0; i < 3; ++i) window[i].input = window[i].output = operands.y.shape()[2 + i];
}

bool is_planar(const TensorView& view) { return view.shape()[1] > 1 && view.strides()[1] != 1; }

// May reshape the operands to suit it.
ConvProblem problem_of(Window window, ConvOperands& operands) {
  if (is_pointwise(window)) flatten(window, operands);
  return {window, operands.y.shape()[0], !has_float_pixels(operands.x),
          !has_float_pixels(operands.y), is_planar(operands.x) || is_planar(operands.y)};
}

}  // namespace

void check_filter_types(std::string_view op, const Tensor& weights,
                        const std::optional<Tensor>& bias) {
  const auto floats = {DType::kFloat32, DType::kFloat16, DType::kBFloat16};
  require_dtype(op, "the type of the weights", weights.dtype(), floats);
  if (bias) require_dtype(op, "the type of the bias", bias->dtype(), floats);
}

void check_addend(std::string_view op, const TensorInfo& addend, const TensorInfo& y) {
  require(addend.dtype == y.dtype && broadcast_shapes(op, addend.shape, y.shape) == y.shape, op,
          ": the addend is ", addend, "; it must broadcast to ", y);
}

Tensor padded_bias(const FilterSpec& filter, int64_t group_stride) {
  Tensor padded({DType::kFloat32, {filter.groups(), group_stride}});
  std::memset(padded.data(), 0, padded.info().bytes());
  if (filter.bias) {
    const int64_t stride = filter.bias->strides()[0];
    const Shape shape{filter.groups(), filter.group_outputs()};
    copy_here(filter.context, reframed(*filter.bias, shape, {shape[1] * stride, stride}),
              sliced(padded, 1, 0, shape[1]));
  }
  return padded;
}

DType Filter::gemm_operands() const {
  if (spec_.paired) return DType::kFloat16;
  return use_.operands == DType::kBFloat16 ? DType::kBFloat16 : DType::kFloat32;
}

Filter::Choice Filter::choose(const Window& window, int64_t batch) const {
  if (use_.method == ConvMethod::kDirect) return kDirect;
  if (use_.method == ConvMethod::kGemm) return kGemm;
  if (use_.method == ConvMethod::kWinograd2) return kWinograd2;
  constexpr double kCyclesToPackAByte = 1;
  Choice best = kGemm;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](Choice choice, const MethodCost& cost) {
    double cycles = with_waiting(cost.cycles, cost.packed_bytes);
    if (use_.once) {
      cycles += cost.packed_bytes * kCyclesToPackAByte / real(batch * window[0].output);
    }
    if (cycles < least) best = choice;
    least = std::min(least, cycles);
  };
  const bool is_free = use_.method == ConvMethod::kAuto;
  if (is_free) consider(kGemm, estimate_gemm(spec_, window, gemm_operands()));
  if (spec_.groups() > 1) consider(kDirect, estimate_direct(spec_, window));
  if (is_free && use_.operands == DType::kFloat16 && PairedFilter::suits(spec_)) {
    const MethodCost cost = spec_.is_depthwise() ? estimate_direct(spec_, window)
                                                 : estimate_gemm(spec_, window, DType::kFloat32);
    consider(kPaired, {cost.cycles / 2, cost.packed_bytes / 2});
  }
  if (!is_free || (!use_.low_memory && suits_winograd(window, spec_.groups()))) {
    // Tiles of 4 x 4 magnify rounding errors too much for bfloat16.
    consider(kWinograd4, estimate_winograd(spec_, window, 4, false, DType::kFloat32));
    consider(kLateWinograd4, estimate_winograd(spec_, window, 4, true, DType::kFloat32));
    if (is_free) consider(kWinograd2, estimate_winograd(spec_, window, 2, false, gemm_operands()));
  }
  return best;
}

const PairedFilter* Filter::paired(const Window& window, int64_t batch) const {
  if (use_.operands != DType::kFloat16 || choose(window, batch) != kPaired) return nullptr;
  const std::lock_guard lock(mutex_);
  if (paired_ == nullptr) paired_ = std::make_shared<const PairedFilter>(spec_);
  return paired_.get();
}

const Method& Filter::method(const Window& window, int64_t batch) const {
  const Choice chosen = choose(window, batch);
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Method>& method = methods_.at(chosen);
  if (method == nullptr) {
    method = chosen == kDirect ? make_direct(spec_)
             : chosen == kGemm ? make_gemm(spec_, gemm_operands())
             : chosen == kWinograd2
                 ? make_winograd(spec_, 2, false, gemm_operands())
                 : make_winograd(spec_, 4, chosen == kLateWinograd4, DType::kFloat32);
  }
  return *method;
}

void Filter::run(const Window& window, ConvOperands operands) const {
  if (operands.y.elements() == 0) return;
  const int64_t batch = operands.y.shape()[0];
  if (const PairedFilter* halves = paired(window, batch)) return halves->run(window, operands);
  if (operands.x.elements() == 0) {
    static constexpr float kNeverRead = 0;
    operands.x = {&kNeverRead, {DType::kFloat32, operands.x.shape()}, {0, 1, 0, 0, 0}};
  }

  const ConvProblem problem = problem_of(window, operands);
  const auto tiling = tilings_.get(problem, [&] {
    return std::make_shared<const Tiling>(spec_.context, method(window, batch), problem);
  });
  tiling->run(spec_.context, operands);
}

std::optional<BandStage> Filter::band_stage(const Window& window, int64_t batch) const {
  // The tensors of a chain all have one type, which those of a float16 network do not.
  if (use_.operands == DType::kFloat16) return {};
  if (spec_.weights.elements() == 0 || choose(window, batch) > kGemm) return {};
  const auto run = [&method = method(window, batch)](const Context& context, const Band& band) {
    ConvOperands operands{band.x, band.addend, band.y};
    Tiling(context, method, problem_of(band.window, operands)).run(context, operands);
  };
  return BandStage{window, spec_.outputs(), spec_.weights.elements(), run};
}

std::string Filter::explain(const Window& window, int64_t batch) const {
  if (spec_.outputs() == 0) return "nothing to compute\n";
  batch = std::max<int64_t>(batch, 1);
  const PairedFilter* halves = paired(window, batch);
  return halves != nullptr ? halves->explain(window) : method(window, batch).explain();
}

}  // namespace swath::ops
