#include "opencl/ops/operands.h"

#include <bit>

#include "kernels/activation/activation.h"

namespace swath::opencl {
namespace {

// Leaves room for the few strides that a tile reaches past its input.
constexpr int64_t kLongestWindowAxis = int64_t{1} << 27;

Dims dims_from(const Dims& dims, int first) {
  return Dims(std::span(dims.begin() + first, dims.end()));
}

Argument window_argument(const ops::Window& window, int64_t ops::WindowAxis::*field,
                         int64_t image) {
  return int4({window[2].*field, window[1].*field, window[0].*field, image});
}

}  // namespace

Program program_of(const Commands& commands, std::string_view file) {
  Program program(file);
  if (commands.limits().has_float16) program.define("HAS_FLOAT16", 1);
  return program;
}

std::string_view working_type(const Limits& limits, DType dtype) {
  // In the order of `DType`.
  constexpr std::string_view kNames[] = {"float", "float", "",     "",      "char",
                                         "short", "int",   "long", "uchar", "ushort",
                                         "uint",  "ulong", "uchar"};
  const std::string_view name = kNames[static_cast<size_t>(dtype)];
  require(!name.empty(), "the device has no kernel for ", dtype);
  require(size_of(dtype) < 8 || limits.has_int64, "the device has no 64-bit integers");
  return name;
}

View as_bits(const View& view) {
  const int width = std::countr_zero(static_cast<uint64_t>(size_of(view.dtype())));
  const auto bits = static_cast<DType>(static_cast<int>(DType::kUInt8) + width);
  return {view.slot(), {bits, view.shape()}, view.strides(), view.byte_offset()};
}

void require_floats(const View& view) {
  require(view.dtype() == DType::kFloat32 || view.dtype() == DType::kFloat16,
          "the device's kernel takes float32 and float16, not ", view.dtype());
}

void require_countable(const View& view) {
  constexpr int64_t kMostElements = int64_t{1} << 30;
  require(view.elements() <= kMostElements, "a tensor is ", view.info(),
          ", but the device's kernels count up to ", kMostElements, " elements");
}

void define_tensor(Program& program, const Limits& limits, std::string_view name, DType dtype) {
  const bool is_half = dtype == DType::kFloat16;
  program.define(text(name, "_T"), is_half ? "half" : working_type(limits, dtype));
  program.define(text(name, "_ACCESS"), is_half && !limits.has_float16 ? "packed" : "plain");
}

void define_activation(Program& program, const Activation& activation) {
  const ActivationKind kind =
      kernels::is_clamp(activation.kind) ? ActivationKind::kClip : activation.kind;
  program.define("ACTIVATE", text("activate_", kind));
}

Loop::Loop(std::vector<View> views, const Dims& axes)
    : views_(std::move(views)), strides_(views_.size()) {
  const View& first = views_.front();
  const Dims order = memory_order(first);
  for (int i = order.rank() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    if (first.shape()[axis] == 1 || std::count(axes.begin(), axes.end(), axis) == 0) continue;
    bool merges = lengths_.rank() > 0;
    for (size_t v = 0; merges && v < views_.size(); ++v) {
      merges = views_[v].strides()[axis] == strides_[v].back() * lengths_.back();
    }
    if (merges) {
      lengths_[lengths_.rank() - 1] *= first.shape()[axis];
      continue;
    }
    lengths_.push_back(first.shape()[axis]);
    for (size_t v = 0; v < views_.size(); ++v) strides_[v].push_back(views_[v].strides()[axis]);
  }
  if (lengths_.rank() > 0) return;
  lengths_ = {1};
  std::ranges::fill(strides_, Strides{0});
}

Loop Loop::along(std::vector<View> views, int axis) {
  const Dims others = other_axes(views.front().rank(), {axis});
  Loop loop(std::move(views), others);
  loop.lengths_ = with_axis(loop.lengths_, 0, loop.views_.front().shape()[axis]);
  for (size_t v = 0; v < loop.views_.size(); ++v) {
    loop.strides_[v] = with_axis(loop.strides_[v], 0, loop.views_[v].strides()[axis]);
  }
  return loop;
}

Dims Loop::other_axes(int rank, const Dims& axes) {
  Dims others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::count(axes.begin(), axes.end(), axis) == 0) others.push_back(axis);
  }
  return others;
}

Arguments Loop::arguments() const {
  Arguments all{length(), lengths(1)};
  for (int v = 0; v < std::ssize(views_); ++v) all.add({views_[v], step(v), strides(v, 1)});
  return all;
}

Argument Loop::lengths(int first) const { return int8(dims_from(lengths_, first)); }
Argument Loop::strides(int view, int first) const { return int8(dims_from(strides_[view], first)); }

Argument pixel_strides(const View& view) {
  return int4(permuted(broadcast_strides(view, view.shape()), {4, 3, 2, 0}));
}

Argument pixel_lengths(const View& view) { return int4(permuted(view.shape(), {4, 3, 2, 0})); }

WindowArguments::WindowArguments(const ops::Window& window)
    : taps(window_argument(window, &ops::WindowAxis::kernel, 1)),
      stride(window_argument(window, &ops::WindowAxis::stride, 1)),
      dilation(window_argument(window, &ops::WindowAxis::dilation, 0)),
      padding(window_argument(window, &ops::WindowAxis::pad_before, 0)) {
  for (const ops::WindowAxis& axis : window) {
    require(std::max({axis.input + axis.pad_before + axis.pad_after, axis.stride, axis.extent()}) <=
                kLongestWindowAxis,
            "the window reaches further than the device's kernels can count");
  }
}

}  // namespace swath::opencl
