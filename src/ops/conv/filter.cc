#include "ops/conv/filter.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/winograd/winograd.h"
#include "ops/checks.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

// A bias or scales as `ChannelTerms` holds them. Without `values`, all are zero.
Tensor padded_terms(std::string_view op, const Context& context, std::string_view name,
                    const std::optional<TensorView>& values, int64_t outputs) {
  constexpr int64_t kWidestVector = 16;
  if (values) {
    require_fits_float32(op, text("the type of the ", name), values->dtype());
    require(values->shape() == Shape{outputs}, op, ": the ", name, " has the shape ",
            values->shape(), "; it must be [", outputs, "]");
  }
  Tensor padded({DType::kFloat32, {outputs + kWidestVector}});
  std::memset(padded.data(), 0, padded.info().bytes());
  if (values) copy_here(context, *values, sliced(padded, 0, 0, outputs));
  return padded;
}

Filter make_filter(std::string_view op, const Context& context, const FloatConstants& constants,
                   const ConvOptions& options, const FilterUse& use, bool inputs_first) {
  const Shape& shape = constants.weights->info().shape;
  const Window window = kernel_window(shape, options);
  const int64_t first = shape[0] / options.groups;
  const int64_t outputs = inputs_first ? shape[1] : first,
                all_outputs = checked_mul(outputs, options.groups);
  ChannelTerms terms{padded_terms(op, context, "bias", constants.bias, all_outputs)};
  if (constants.scales) {
    terms.scales = padded_terms(op, context, "list of scales", constants.scales, all_outputs);
  }
  return {context,
          constants.weights,
          {inputs_first, options.groups, {window[0].kernel, window[1].kernel, window[2].kernel}},
          outputs,
          inputs_first ? first : shape[1],
          window,
          terms,
          options.activation,
          options.method,
          use};
}

// The float16 kernels take channels in pairs, and a scale must not overflow that type.
bool suits_float16(const Filter& filter, DType x) {
  constexpr float kLargest = 65504;
  if (x == DType::kBFloat16 || filter.inputs() == 0) return false;
  if (const auto& scales = filter.terms.scales) {
    const std::span values(scales->data<float>(), filter.outputs());
    if (std::ranges::any_of(values, [](float v) { return std::abs(v) > kLargest; })) return false;
  }
  return filter.is_depthwise() ? filter.groups() % 2 == 0
                               : filter.group_inputs % 2 == 0 && filter.group_outputs % 2 == 0;
}

// Each variant that a layer takes adds a form of its weights to a model's memory. So a large layer
// may take only two, and only under 3 x 3 taps. One is 4 x 4 tiles. The other is for small images:
// weights transformed on the fly if that kernel takes several tiles at once, and else 2 x 2 tiles.
bool is_worth_a_form(const Filter& filter, WinogradVariant variant, DType operands) {
  constexpr int64_t kMostKernels = 1 << 17;  // 8 MiB in 2 x 2 tiles
  if (filter.inputs() * filter.outputs() <= kMostKernels || operands != DType::kFloat32)
    return true;
  if (filter.taps() != 9) return false;
  if (variant.tile == 4 && !variant.on_the_fly) return true;
  const auto on_the_fly = kernels::select<kernels::WinogradFamily>(filter.context, {4, true});
  return variant.on_the_fly == (on_the_fly.function().tiles_per_group > 1);
}

struct MethodChoice {
  enum Kind : uint8_t { kDirect, kGemm, kWinograd, kFft };

  Kind kind;
  DType operands = DType::kFloat32;
  WinogradVariant variant{};
};

MethodChoice choose_method(const Filter& filter, const Window& window, int64_t batch, DType x) {
  using enum MethodChoice::Kind;
  const FilterUse& use = filter.use;
  const DType matrices = use.operands == DType::kBFloat16 ? use.operands : DType::kFloat32;
  const MethodChoice gemm{kGemm, matrices}, winograd2{kWinograd, matrices, {2}};
  if (filter.method == ConvMethod::kDirect) return {kDirect};
  if (filter.method == ConvMethod::kGemm) return gemm;
  if (filter.method == ConvMethod::kWinograd2) return winograd2;
  if (filter.method == ConvMethod::kFft) return {kFft};

  const CoreCosts costs = costs_of(filter.context);
  MethodChoice best = gemm;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](const MethodChoice& choice) {
    const MethodCost cost =
        choice.kind == kDirect ? estimate_direct(filter, window, choice.operands)
        : choice.kind == kFft  ? estimate_fft(filter, window)
        : choice.kind == kGemm ? estimate_gemm(filter, window, choice.operands)
                               : estimate_winograd(filter, window, choice.operands, choice.variant);
    double cycles = cost.with_waiting(costs);
    if (use.once) cycles += cost.packed_bytes * costs.pack_a_byte / real(batch * window[0].output);
    if (cycles < least) best = choice;
    least = std::min(least, cycles);
  };
  const bool is_auto = filter.method == ConvMethod::kAuto;
  const bool may_use_float16 =
      is_auto && use.operands == DType::kFloat16 && suits_float16(filter, x);
  // A depthwise layer waits for memory, so no wider vector of float32 makes up for half the bytes.
  if (may_use_float16 && filter.is_depthwise()) return {kDirect, DType::kFloat16};
  if (is_auto) consider(gemm);
  if (filter.groups() > 1) consider({kDirect});
  if (may_use_float16) consider({kGemm, DType::kFloat16});
  if (!is_auto || !use.low_memory) {
    // Tiles larger than 2 x 2 magnify rounding errors too much for bfloat16.
    for (const WinogradVariant variant : winograd_variants(filter)) {
      if (!is_worth_a_form(filter, variant, DType::kFloat32)) continue;
      consider({kWinograd, DType::kFloat32, variant});
    }
    if (is_auto && suits_winograd(window, filter.groups()) &&
        is_worth_a_form(filter, {2}, matrices)) {
      consider(winograd2);
    }
  }
  // Up to 5 x 5, the FFT gains too little to repay its large weights.
  if (is_auto && !use.low_memory && filter.taps() > 25 && suits_fft(window, filter.groups())) {
    consider({kFft});
  }
  return best;
}

}  // namespace

Filter conv_filter(std::string_view op, const Context& context, const FloatConstants& constants,
                   const ConvOptions& options, const FilterUse& use, bool inputs_first) {
  const auto& [dtype, shape] = constants.weights->info();
  require_fits_float32(op, "the type of the weights", dtype);
  check_filter(op, shape, options);
  check_method(op, shape, options);
  return make_filter(op, context, constants, options, use, inputs_first);
}

Filter matrix_filter(std::string_view op, const Context& context, const FloatConstants& constants,
                     const Activation& activation, const FilterUse& use, bool inputs_first) {
  const auto& [dtype, shape] = constants.weights->info();
  require_fits_float32(op, "the type of the weights", dtype);
  require(shape.rank() == 2, op, ": the weights have the shape ", shape, "; they need two axes");
  check_empty_weights(op, shape);
  return make_filter(op, context, constants, {.activation = activation}, use, inputs_first);
}

ChannelTerms ChannelTerms::as(const Context& context, DType dtype) const {
  if (dtype == bias.dtype()) return *this;
  const auto converted = [&](const Tensor& values) {
    Tensor result({dtype, values.shape()});
    copy_here(context, values, result);
    return result;
  };
  return {converted(bias), scales ? std::optional(converted(*scales)) : std::nullopt};
}

PackedFormat Filter::format(std::string_view name, DType operands,
                            std::initializer_list<int64_t> tile) const {
  PackedFormat format{name, operands, {view.inputs_first, view.groups}};
  for (const auto& values : {view.taps, view.first_tap, view.tap_step}) {
    format.details.insert(format.details.end(), values.begin(), values.end());
  }
  format.details.insert(format.details.end(), tile);
  return format;
}

Driver Filter::prepare(const Window& whole, const ConvOperands& operands) const {
  if (operands.y.elements() == 0) return Driver(context);
  const MethodChoice choice =
      choose_method(*this, whole, operands.y.shape()[0], operands.x.dtype());
  return {context,
          choice.kind == MethodChoice::kDirect ? make_direct(*this, choice.operands)
          : choice.kind == MethodChoice::kFft  ? make_fft(*this, whole)
          : choice.kind == MethodChoice::kGemm
              ? make_gemm(*this, whole, choice.operands)
              : make_winograd(*this, choice.operands, choice.variant),
          whole, operands};
}

std::optional<BandStage> Filter::band_stage(const Window& whole, int64_t batch, DType x,
                                            DType y) const {
  const int64_t count = outputs() * group_inputs * taps();
  if (count == 0) return {};
  const MethodChoice choice = choose_method(*this, whole, batch, x);
  if (choice.kind >= MethodChoice::kWinograd) return {};
  return BandStage{whole, y, outputs(), count * size_of(choice.operands)};
}

}  // namespace swath::ops
